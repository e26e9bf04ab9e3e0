#include "compiler/sema/survey.h"

#include "compiler/sema/cell.h"

namespace nnm::sema {

std::optional<std::string_view> Survey::prefix_in(const ast::Name& use) const {
  if (use.span != name_.span || !use.text.ends_with(name_.text)) return std::nullopt;
  const std::string_view prefix(use.text.data(), use.text.size() - name_.text.size());
  return prefix.empty() || prefix.ends_with('.') ? std::optional(prefix) : std::nullopt;
}

void Survey::see_scope(Scope& scope, const ast::Name& use) {
  const auto prefix = prefix_in(use);
  if (!prefix || !alternatives.empty()) return;
  for (const std::string& name : scope.visible_names())
    if (name.starts_with(*prefix))
      attempt([&] { alternatives.emplace(name.substr(prefix->size()), scope.find({name})->span); });
}

void Survey::see_symbol(const Symbol& symbol, const ast::Name& use) {
  const bool is_declared_here = symbol.span == name_.span && (use.text == name_.text || use.text.empty());
  if (!prefix_in(use) && !is_declared_here) return;
  if (symbol.span != Span{}) declaration = symbol.span;
  if (!symbol.value) return;
  if (const auto* quantity = std::get_if<Quantity>(&*symbol.value)) measures_.push_back(quantity->measure);
  if (const auto* function = std::get_if<const Builtin*>(&*symbol.value))
    builtin = fmt::format("{}({})", (*function)->name, fmt::join((*function)->parameters, ", "));
  // A name from the library has no span of its own.
  const auto take_closure = [&](const auto& value) {
    if constexpr (requires { value.node; }) declaration = value.node->name.span;
  };
  if (!declaration) std::visit(take_closure, *symbol.value);
}

void Survey::see_expression(Scope& scope, const ast::Expr& expr, const Value& value) {
  const auto* member = expr.as<ast::Member>();
  const ast::Name* name = member != nullptr ? &member->name : expr.as<ast::Name>();
  // Some names, such as `t`, have no symbol.
  if (const auto* quantity = std::get_if<Quantity>(&value); quantity != nullptr && name != nullptr && prefix_in(*name))
    measures_.push_back(quantity->measure);

  // Neurons, and places in a cell, have members beside those of the model.
  Context& context = scope.context;
  const bool is_before_dot = expr.span.file == name_.span.file && expr.span.end + 1 == name_.span.begin &&
                             context.sources.text(expr.span.file)[expr.span.end] == '.';
  const auto* neurons = std::get_if<Neurons>(&value);
  if (!is_before_dot || neurons == nullptr) return;
  if (!neurons->location) alternatives.try_emplace("spikes");
  if (!neurons->location || !neurons->location->part.empty()) return;
  const CellFacts& cell = *cell_of(context, neurons->group);
  see_members(name_, cell.local->names_here());
  for (const Inserted& channel : cell.channels) alternatives.try_emplace(channel.name);
}

void Survey::see_members(const ast::Name& missing, const std::vector<std::string>& names) {
  if (!prefix_in(missing)) return;
  for (const std::string& name : names) alternatives.try_emplace(name);
}

void Survey::finish(const Context& context) {
  for (const Measure& measure : measures_) units.insert(context.unit_now(measure).name);
}

}  // namespace nnm::sema
