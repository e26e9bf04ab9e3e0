#include "compiler/embed/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "compiler/embed/bundle.h"
#include "runtime/output/array_file.h"

namespace nnm::embed {
namespace {

std::vector<std::string> texts_of(const char* const* texts, size_t count, const char* name) {
  std::vector<std::string> result;
  for (const char* text : required(texts, count, name)) result.emplace_back(&required(text, name));
  return result;
}

void take_options(Recipe& recipe, const nnm_model_options& given) {
  CompileOptions& options = recipe.options;
  options.embedding = {!given.only_exposed, texts_of(given.exposed, given.exposed_count, "exposed"),
                       texts_of(given.functions, given.function_count, "functions")};
  if (given.checkpoint != nullptr && *given.checkpoint != '\0') options.embedding.checkpoints = {given.checkpoint};
  if (given.precision == NNM_F32) options.plan.precision = plan::Precision::F32;
  options.plan.is_for_device = given.device == NNM_CUDA;
  if (given.code == NNM_COMPILED) options.execution = codegen::Execution::Compile;
  if (given.code == NNM_INTERPRETED) options.execution = codegen::Execution::Interpret;
}

/// The model stands beside the built file, and looks for its data there.
Recipe recipe_of(const Built& built) {
  const Bundle& bundle = built.bundle;
  for (const auto& [feature, is_present] : processor_features())
    if (!is_present && std::ranges::count(bundle.features, feature) > 0)
      throw Failure(NNM_RUN_ERROR,
                    Diagnostic{.kind = "wrong-processor",
                               .message = fmt::format("the model was built for {}, and this processor lacks {}",
                                                      bundle.processor, feature),
                               .advice = "build it for an older one, as with `--cpu x86-64-v2`"});
  Recipe recipe{built.folder / bundle.name, bundle.text, {.settings = bundle.settings, .embedding = bundle.embedding}};
  for (const auto& [path, text] : bundle.embedding.imports)
    recipe.options.embedding.imports[(built.folder / path).lexically_normal()] = text;
  if (bundle.is_single) recipe.options.plan.precision = plan::Precision::F32;
  recipe.options.plan.is_for_device = !bundle.ptx.empty();
  return recipe;
}

std::unique_ptr<Compilation> begin(const Recipe& recipe) {
  if (recipe.text) return std::make_unique<Compilation>(recipe.name, *recipe.text, recipe.options);
  return std::make_unique<Compilation>(std::filesystem::path(recipe.name), recipe.options);
}

Failure errors_of(const Compilation& compilation) {
  const std::vector<Diagnostic> errors = compilation.errors();
  const auto is_about_settings = [&](const Diagnostic& error) { return compilation.is_about_settings(error); };
  return {std::ranges::all_of(errors, is_about_settings) ? NNM_USAGE_ERROR : NNM_MODEL_ERROR, errors,
          compilation.sources()};
}

nnm_item item_of(nnm_kind kind, const std::string& name, const char* text = "") {
  return {kind, name.c_str(), text, ""};
}

nnm_item holding(const nnm_item& item, const runtime::Operand* value) {
  if (value == nullptr) return item;
  return {item.kind, item.name, item.text, value->unit.name.c_str(), type_of(value->type), value->rank};
}

void list_outputs(nnm_model& model, const runtime::Program& program) {
  const auto add = [&](const std::string& name) {
    model.items.push_back(item_of(NNM_OUTPUT, model.file_names.emplace_back(runtime::file_stem(name) + ".csv")));
  };
  for (const runtime::RecordingInfo& recording : program.recordings) add(recording.name);
  for (const runtime::WriteInfo& write : program.writes) {
    std::string name;
    for (const runtime::TextPiece& piece : write.name) name += piece.text;
    if (std::ranges::none_of(write.name, [](const runtime::TextPiece& piece) { return piece.value.has_value(); }))
      add(name);
  }
}

void list_items(nnm_model& model) {
  const Compilation& compilation = model.compiled->compilation();
  std::vector<nnm_item>& items = model.items;
  for (const auto& [name, value] : compilation.program().parameters)
    items.push_back(holding(item_of(NNM_PARAMETER, name), &value));
  for (const model::Group& group : compilation.model().groups)
    if (group.patch() == nullptr)
      items.push_back(item_of(group.population() != nullptr ? NNM_POPULATION : NNM_CONNECTION, group.name,
                              group.model_name.c_str()));
  const auto& [variables, procedures, functions, texts] = compilation.interface();
  for (const auto& variable : variables) items.push_back(describe(compilation, variable));
  for (const auto& procedure : procedures)
    items.push_back(holding(item_of(NNM_PROCEDURE, procedure.name, procedure.signature.c_str()),
                            result_of(compilation, procedure.number)));
  for (const auto& function : functions)
    items.push_back(item_of(NNM_FUNCTION, function.name, function.signature.c_str()));
  list_outputs(model, compilation.program());
  std::vector<FileId> files = compilation.other_files();
  files.insert(files.begin(), 0);
  for (const FileId file : files)
    items.push_back(item_of(NNM_SOURCE, compilation.sources().name(file), compilation.sources().text(file).data()));
}

Recipe::Array array_in_si(const nnm_setting& setting, const std::string& unit) {
  Recipe::Array array{.shape = shape_of(*setting.array, fmt::format("the array for `{}`", setting.name))};
  array.values.resize(setting.array->count);
  Sources sources;
  Diagnostics errors;
  const auto named = sema::read_unit(sources, unit, errors);
  if (!named) throw Failure(NNM_USAGE_ERROR, errors.sorted(), sources);
  Scale(named->unit).to_si({setting.array->values, setting.array->count}, array.values.data());
  return array;
}

}  // namespace

void Recipe::add_settings(const nnm_setting* settings, size_t count) {
  for (const nnm_setting& setting : required(settings, count, "settings")) {
    const std::string name = setting.name != nullptr ? setting.name : "";
    if (setting.text != nullptr) {
      options.settings.push_back(name.empty() ? setting.text : name + "=" + setting.text);
      continue;
    }
    const std::string unit = sema::without_blanks(setting.unit != nullptr ? setting.unit : "");
    if ((name + unit).find_first_of("=\r\n") != std::string::npos)
      throw misuse("bad-setting", fmt::format("`{}` and `{}` are not a name and a unit", name, unit));
    sema::Override::Numbers numbers{setting.value, 0, static_cast<uint32_t>(unit.size())};
    if (setting.array != nullptr) {
      const auto& array = arrays[boost::trim_copy(name)] = std::make_shared<Array>(array_in_si(setting, unit));
      numbers.rank = static_cast<int>(array->shape.size());
    }
    options.numbers[options.settings.size()] = numbers;
    options.settings.push_back(fmt::format(
        "{}={}{}{}", name, numbers.rank > 0 ? "[...]" : fmt::to_string(setting.value), unit.empty() ? "" : " ", unit));
  }
}

Compiled::Compiled(Recipe recipe, std::shared_ptr<const Compiled> base)
    : recipe_(std::move(recipe)), base_(std::move(base)), compilation_(begin(recipe_)) {
  if (!compilation_->lower()) throw errors_of(*compilation_);
  compilation_->start_code(base_ ? &base_->compilation() : nullptr);
  definitions_ = std::make_unique<Definitions>(*compilation_);
  recipe_.text = compilation_->text();
  for (const FileId file : compilation_->other_files())
    recipe_.options.embedding.imports.emplace(compilation_->sources().name(file), compilation_->sources().text(file));
}

Recipe make_recipe(const char* path, const char* text, const nnm_model_options* options) {
  const nnm_model_options given = options != nullptr ? *options : nnm_model_options{};
  const Built* built = built_model();
  if (built == nullptr && path == nullptr)
    throw misuse("not-built", "this library holds no model", "link with one that `nnmc build` made");
  if (built != nullptr && path != nullptr)
    throw misuse("no-compiler", "this library was built for one model, and compiles no other", "call `nnm_load_built`");
  Recipe recipe = built != nullptr ? recipe_of(*built) : Recipe{path};
  if (built == nullptr) take_options(recipe, given);
  if (built == nullptr && text != nullptr) recipe.text = text;
  recipe.add_settings(given.settings, given.setting_count);
  return recipe;
}

nnm_model* make_model(Recipe recipe) {
  auto made = std::make_unique<nnm_model>(std::make_shared<Compiled>(std::move(recipe)));
  list_items(*made);
  return made.release();
}

const runtime::Operand* result_of(const Compilation& compilation, uint32_t procedure) {
  const auto& result = compilation.lowered().entries.at(procedure).result;
  return result ? &*result : nullptr;
}

nnm_item describe(const Compilation& compilation, const sema::Interface::Variable& variable) {
  nnm_item item = holding(item_of(NNM_VARIABLE, variable.path), result_of(compilation, variable.read));
  item.type = variable.type == model::Type::Real ? NNM_REAL : variable.type == model::Type::Int ? NNM_INT : NNM_BOOL;
  item.is_writable = variable.write.has_value();
  return item;
}

const char* lend(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

}  // namespace nnm::embed

using namespace nnm;
using namespace nnm::embed;

const char* nnm_version(void) { return NNM_VERSION; }

nnm_status nnm_open(uint32_t interface_version, const char* path, const char* text, const nnm_model_options* options,
                    nnm_model** model) {
  return guard_in_standard_mode([&] {
    required(model, "model") = nullptr;
    if (interface_version != NNM_INTERFACE_VERSION)
      throw misuse(
          "version-mismatch",
          fmt::format("the program was compiled for version {} of the interface, but the library has version {}",
                      interface_version, NNM_INTERFACE_VERSION),
          "compile it with this library's nnm.h");
    *model = make_model(make_recipe(path, text, options));
  });
}

void nnm_destroy_model(nnm_model* model) { delete model; }

const nnm_item* nnm_items(const nnm_model* model, size_t* count) {
  if (count != nullptr) *count = model != nullptr ? model->items.size() : 0;
  return model != nullptr ? model->items.data() : nullptr;
}

nnm_status nnm_emit(const char* path, const nnm_model_options* options, nnm_stage stage, const char** text) {
  return guard_in_standard_mode([&] {
    required(text, "text") = "";
    static_assert(NNM_STAGE_PTX == static_cast<int>(Stage::Ptx));
    Recipe recipe = make_recipe(&required(path, "path"), nullptr, options);
    recipe.options.plan.is_for_device |= stage == NNM_STAGE_PTX;
    const auto compilation = begin(recipe);
    const auto reach = stage == NNM_STAGE_AST     ? &Compilation::parse
                       : stage == NNM_STAGE_MODEL ? &Compilation::elaborate
                                                  : &Compilation::lower;
    if (!std::invoke(reach, *compilation)) throw errors_of(*compilation);
    *text = lend(compilation->print(static_cast<Stage>(stage)));
  });
}
