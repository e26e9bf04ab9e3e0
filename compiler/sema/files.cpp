#include "compiler/sema/files.h"

#include <algorithm>
#include <numbers>

#include "compiler/sema/builtins.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/host_text.h"
#include "compiler/sema/items.h"
#include "compiler/sema/library.h"
#include "compiler/sema/limits.h"
#include "compiler/sema/open_parameters.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/unroll.h"
#include "compiler/sema/variables.h"
#include "compiler/syntax/nmodl/translate.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/read_file.h"

namespace nnm::sema {

using Binding = ast::Binding::Kind;

namespace {

Scope& declare_builtins(Context& context) {
  Scope& scope = context.keep_scope(nullptr, {});
  for (const auto* table : {&maths_builtins(), &array_builtins(), &random_builtins()})
    for (const Builtin& builtin : *table) scope.define({std::string(builtin.name)}, &builtin);
  scope.define({"pi"}, Quantity{context.real(std::numbers::pi)});
  scope.define({"true"}, Quantity{context.model.expressions.boolean(true)});
  scope.define({"false"}, Quantity{context.model.expressions.boolean(false)});
  scope.define({"Replay"}, Replay{});
  return scope;
}

bool is_fixed(Context& context, const Value& value) {
  if (const auto* quantity = std::get_if<Quantity>(&value)) return is_setting(context, quantity->expr);
  if (const auto* bundle = std::get_if<Bundle>(&value); bundle != nullptr && bundle->whole)
    return is_setting(context, *bundle->whole);
  const Neurons* neurons = neurons_of(value);
  return neurons == nullptr ||
         std::ranges::all_of(neurons->picks, [&](const auto& pick) { return is_setting(context, pick.subscript); });
}

Value resolve_global_state(Scope& scope, const ast::Binding& binding) {
  Context& context = scope.context;
  const ast::Name& name = binding.label.name;
  const Operand value = evaluate_operand(scope, *binding.value);
  require_setting(context, value, "the first value of a global");
  const Quantity state = add_variable(context, name, model::Variable::Role::State, signature_of(scope, binding, value),
                                      context.model[value.expr].rank);
  scope.add(name.span, model::Assign{state.expr, check_stored_value(context, {state, name.span}, value)});
  return state;
}

}  // namespace

Files::Files(Context& context, std::span<const Override> overrides, const Embedding& embedding)
    : context_(context), overrides_(overrides), embedding_(embedding) {
  context.builtins = &declare_builtins(context);
  library_ = &context.keep_scope(context.builtins, {});
  for (const LibraryFile& entry : library_files())
    library_->declare({std::string(entry.name)}, [this, &entry] {
      Scope* file = parse_and_declare(context_.sources.add(std::string(entry.path), std::string(entry.text)));
      if (file == nullptr) throw Reported();
      return look_up(*file, {std::string(entry.name)});
    });
}

Scope* Files::parse_and_declare(FileId file) {
  auto items = syntax::parse_file(context_.sources, file, context_.diagnostics);
  return items ? &declare(file, trees_.emplace_back(std::move(*items)), false) : nullptr;
}

Scope& Files::declare(FileId file, const ast::Block& items, bool is_main) {
  Scope& scope = context_.keep_scope(library_, {.block = &context_.model.settings});
  std::error_code ignored;
  imported_[std::filesystem::weakly_canonical(context_.sources.name(file), ignored)] = &scope;
  for (const ast::Item& item : items)
    if (!has_indexed_label(item)) attempt([&] { declare_item(scope, scope, item, is_main); });
  return scope;
}

Symbol& Files::declare_label(Scope& file, Scope& scope, const ast::Label& label, const ast::Item& item) {
  const auto* binding = item.as<ast::Binding>();
  const bool is_local =
      binding != nullptr && label.indices.empty() && (binding->kind == Binding::Let || binding->kind == Binding::Var);
  Scope* home = is_local ? &scope : &file;
  if (!label.indices.empty()) {
    Symbol* known = file.find_here(label.name.text);
    if (known == nullptr || !known->value || !std::holds_alternative<Family>(*known->value))
      known = &file.define(label.name, Family{label.name.text, &context_.keep_scope(nullptr, {})});
    home = std::get<Family>(known->value.value()).members;
  }
  return *(symbols_[{&scope, &item}] = &home->declare(label_name(scope, label), nullptr));
}

void Files::declare_item(Scope& file, Scope& scope, const ast::Item& item, bool is_main) {
  if (const auto* function = item.as<ast::Function>()) scope.define(function->name, Function{function, &scope});
  if (const auto* definition = item.as<ast::Definition>())
    scope.define(definition->name, Definition{definition, &scope});
  if (const auto* procedure = item.as<ast::Procedure>()) scope.define(procedure->name, Procedure{{procedure, &scope}});
  if (const auto* command = as_command(item, ast::Command::Kind::Import)) {
    // Names that the file might have declared are not reported as unknown.
    if (!attempt([&] { scope.import(import(scope, item.span.file, *command->arguments[0])); }))
      scope.may_lack_names = true;
  }
  if (const auto* binding = item.as<ast::Binding>(); binding != nullptr && (is_main || binding->kind != Binding::Var)) {
    if (binding->kind == Binding::Param) plain_name(context_, binding->label);
    Symbol& symbol = declare_label(file, scope, binding->label, item);
    symbol.resolve = [&, this] { return resolve_binding(scope, item, symbol); };
    if (binding->kind == Binding::Param) parameters_.emplace_back(&file, binding);
  }
  if (!is_main) return;
  if (const auto* population = item.as<ast::Population>())
    declare_label(file, scope, population->label, item).resolve = [&scope, population] {
      return declare_population(scope, label_name(scope, population->label), *population);
    };
  if (const auto* connect = item.as<ast::Connect>(); connect != nullptr && connect->label)
    declare_label(file, scope, *connect->label, item).resolve = [&scope, connect, &item] {
      return check_connection(scope, *connect, item.head);
    };
}

void Files::unfold(Scope& file, Scope& scope, const ast::Item& item, std::vector<Entry>& entries) {
  if (!encloses_declarations(item)) {
    if (has_indexed_label(item)) declare_item(file, scope, item, true);
    entries.push_back({&scope, &item, symbols_[{&scope, &item}]});
    return;
  }
  const bool is_sound = attempt([&] {
    unroll(scope, item, [&](Scope& inside, const ast::Block& body) {
      for (const ast::Item& inner : body)
        if (!has_indexed_label(inner)) attempt([&] { declare_item(file, inside, inner, true); });
      for (const ast::Item& inner : body) attempt([&] { unfold(file, inside, inner, entries); });
    });
  });
  if (!is_sound) file.may_lack_names = true;
}

std::vector<Files::Entry> Files::outline(Scope& file, const ast::Block& items) {
  std::vector<Entry> entries;
  for (const ast::Item& item : items) attempt([&] { unfold(file, file, item, entries); });
  return entries;
}

std::optional<FileId> Files::open(bool is_nmodl, const std::filesystem::path& path, Span mention) {
  if (const auto bundled = embedding_.imports.find(path); bundled != embedding_.imports.end())
    return context_.sources.add(path, bundled->second);
  return syntax::read_file(context_.sources, path, mention, context_.diagnostics,
                           is_nmodl ? syntax::Encoding::Utf8OrLatin1 : syntax::Encoding::Utf8);
}

std::optional<FileId> Files::translated(FileId mechanism) {
  auto text =
      nmodl::translate(context_.sources, mechanism, std::bind_front(&Files::open, this, true), context_.diagnostics);
  if (!text) return std::nullopt;
  return context_.sources.add(context_.sources.name(mechanism) + " (as NNM)", std::move(*text));
}

Scope& Files::import(Scope& importer, FileId file, const ast::Expr& path_expr) {
  const Nesting nesting(context_.depth);
  if (context_.depth > deepest_import)
    throw Reported(
        context_.error(path_expr.span, "too-complex", "imports can be nested at most {} deep", deepest_import));
  const std::string written = evaluate_string(importer, path_expr).text;
  const auto path = (std::filesystem::path(context_.sources.name(file)).parent_path() / written).lexically_normal();
  std::error_code ignored;
  const auto [entry, is_new] = imported_.emplace(std::filesystem::weakly_canonical(path, ignored), nullptr);
  const bool is_nmodl = nmodl::is_mechanism_file(path);
  std::optional<FileId> added = is_new ? open(is_nmodl, path, path_expr.span) : std::nullopt;
  if (added && is_nmodl) added = translated(*added);
  if (added) entry->second = parse_and_declare(*added);
  if (entry->second == nullptr) throw Reported();
  return *entry->second;
}

Value Files::resolve_binding(Scope& file, const ast::Item& item, Symbol& symbol) {
  const auto& binding = std::get<ast::Binding>(item.node);
  const ast::Name name = label_name(file, binding.label);
  if (binding.kind == Binding::Input) refuse_item(context_, item, "at the top level");
  Scope scope(&file, {.stream = name.text, .block = &context_.model.settings});
  if (binding.kind == Binding::Param) return resolve_parameter(scope, binding);
  if (binding.kind == Binding::State) return resolve_global_state(scope, binding);
  scope.place.kind = Place::Kind::Statement;
  scope.place.block = &statements_[&symbol];
  if (binding.kind == Binding::Var) {
    symbol.made_by_statement = item.span;
    return check_local(scope, binding);
  }
  Value value = evaluate_let(scope, binding);
  if (is_fixed(context_, value)) return freeze_as_setting(context_, name, std::move(value));
  symbol.made_by_statement = item.span;
  return freeze(scope, name, std::move(value));
}

Value Files::resolve_parameter(Scope& scope, const ast::Binding& binding) {
  const ast::Name& name = binding.label.name;
  const auto given = std::find_if(overrides_.rbegin(), overrides_.rend(),
                                  [&](const Override& each) { return each.name == name.text; });
  const bool is_given = given != overrides_.rend();
  if (!binding.value && !is_given)
    throw Reported(context_.error(name.span, "missing-value", "the parameter `{}` has no value", name.text)
                       .help(fmt::format("give it a default, or run with `--set {}=...`", name.text)));
  std::optional<Operand> value;
  if (binding.value) {
    const Value first = evaluate(scope, *binding.value);
    if (std::holds_alternative<String>(first)) {
      if (!is_given) return first;
      if (given->numbers)
        throw Reported(context_.error(given->value, "wrong-kind", "`{}` needs text, not numbers", name.text));
      const std::string_view text = context_.sources.text(given->value);
      const bool is_quoted = text.size() > 1 && text.starts_with('"') && text.ends_with('"');
      return String{std::string(is_quoted ? text.substr(1, text.size() - 2) : text), name.span.file};
    }
    value = as_operand(context_, first, binding.value->span);
  }
  Signature signature = signature_of(scope, binding, value);
  const bool is_open = is_given && given->numbers && given->numbers->is_open;
  if (is_given) {
    const Operand replacement = given->numbers && !is_open
                                    ? given_value(scope, *given)
                                    : evaluate_operand(scope, *parse_host_text(context_, given->value));
    require_measure(context_, replacement, {context_.quote(name.span), signature.measure, name.span});
    if (signature.measure.spelling.empty()) signature.measure.spelling = replacement.measure.spelling;
    value = replacement;
  }
  if (!value) throw Reported();
  require_setting(context_, *value, "a parameter");
  const model::ExprId typed = as_type(context_, *value, signature.type, context_.quote(name.span));
  const model::ExprId read =
      add_setting(context_, name, {is_open ? open_value(context_, *given, typed) : typed, signature.measure});
  context_.model.parameters.push_back(context_.model[read].variable());
  return Quantity{read, signature.measure, false, name.span};
}

std::map<std::string, std::string> Files::finish_parameters() {
  std::map<std::string, std::string> texts;
  std::vector<std::string> names;
  // Resolving one may load a file, and so add more.
  while (names.size() < parameters_.size()) {
    const auto [scope, binding] = parameters_[names.size()];
    names.push_back(binding->label.name.text);
    attempt([&, scope = scope, binding = binding] {
      const Value value = look_up(*scope, binding->label.name);
      if (const auto* string = std::get_if<String>(&value)) texts.emplace(names.back(), string->text);
    });
  }
  for (const Override& given : overrides_)
    if (std::ranges::find(names, given.name) == names.end())
      context_.error(given.name_span, "unknown-parameter", "the model has no parameter `{}`", given.name)
          .help(names.empty() ? "only a `param` at the top level of the file can be set"
                              : fmt::format("it has `{}`", fmt::join(names, "`, `")))
          .help(did_you_mean(given.name, names));
  return texts;
}

}  // namespace nnm::sema
