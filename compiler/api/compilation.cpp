#include "compiler/api/compilation.h"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "compiler/api/deep_stack.h"
#include "compiler/kernel/optimise.h"
#include "compiler/model/print.h"
#include "compiler/sema/elaborate.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/read_file.h"

namespace nnm {

Compilation::Compilation(const std::filesystem::path& file, CompileOptions options) : options_(std::move(options)) {
  syntax::read_file(sources_, file, std::nullopt, diagnostics_);
}

Compilation::Compilation(std::string name, std::string text, CompileOptions options) : options_(std::move(options)) {
  sources_.add(std::move(name), std::move(text));
}

bool Compilation::parse() {
  if (!tree_ && diagnostics_.empty()) tree_ = syntax::parse_file(sources_, FileId{0}, diagnostics_);
  return diagnostics_.empty();
}

bool Compilation::elaborate() {
  if (!parse() || model_) return diagnostics_.empty();
  std::vector<sema::Override> overrides;
  for (const std::string& setting : options_.settings) {
    const FileId file = setting_files_.emplace_back(sources_.add("--set", setting));
    const std::string_view text = sources_.text(file);
    const auto end = static_cast<uint32_t>(text.size());
    const auto sign = static_cast<uint32_t>(std::min(text.find('='), text.size()));
    if (sign == end)
      diagnostics_.error(Span{file, 0, end}, "bad-setting", "a setting needs a name and a value")
          .help("write `name=value`");
    else
      overrides.push_back(
          {boost::trim_copy(std::string(text.substr(0, sign))), {file, 0, sign}, {file, sign + 1, end}});
  }
  on_deep_stack([&] { model_ = sema::elaborate(sources_, FileId{0}, tree_.value(), overrides, diagnostics_); });
  return diagnostics_.empty();
}

bool Compilation::lower() {
  if (!elaborate() || lowered_) return diagnostics_.empty();
  on_deep_stack([&] {
    plan_ = plan::make_plan(model_.value(), options_.plan, diagnostics_);
    if (plan_) lowered_ = lower::lower(model_.value(), *plan_);
  });
  return diagnostics_.empty();
}

std::string Compilation::print(Stage stage) {
  if (stage == Stage::Ast) return syntax::print(tree_.value());
  if (stage == Stage::Model) return model::print(model());
  std::vector<kernel::Kernel> kernels;
  for (const auto& routine : lowered_.value().routines) kernel::optimise(kernels.emplace_back(routine.kernel));
  if (stage != Stage::Kernel)
    return codegen::listing(kernels, stage == Stage::Llvm ? codegen::Listing::Llvm : codegen::Listing::Assembly,
                            options_.target);
  std::string text;
  for (const kernel::Kernel& each : kernels) text += kernel::print(each);
  return text;
}

std::unique_ptr<runtime::Simulation> Compilation::instantiate(runtime::Options options) {
  if (!engine_) {
    std::vector<codegen::Routine> routines;
    for (const auto& routine : lowered_.value().routines) routines.push_back({routine.kernel, routine.repeats});
    engine_ = std::make_unique<codegen::Engine>(std::move(routines), options_.execution, options_.target);
  }
  return std::make_unique<runtime::Simulation>(program(), engine_->callables(), std::move(options));
}

void Compilation::wait_for_code() const { engine_->wait(); }

std::vector<FileId> Compilation::other_files() const {
  std::vector<FileId> files;
  for (FileId file = 1; file < sources_.size(); ++file)
    if (std::ranges::find(setting_files_, file) == setting_files_.end()) files.push_back(file);
  return files;
}

bool Compilation::is_about_settings(const Diagnostic& error) const {
  return error.span && std::ranges::find(setting_files_, error.span->file) != setting_files_.end();
}

Diagnostic Compilation::locate(const runtime::Error& error) const {
  Diagnostic diagnostic{.kind = error.kind, .message = error.what(), .advice = error.advice};
  if (error.site && lowered_.value().sites.at(*error.site) != Span{}) diagnostic.span = lowered_->sites[*error.site];
  return diagnostic;
}

}  // namespace nnm
