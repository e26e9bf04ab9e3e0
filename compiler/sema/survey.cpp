#include "compiler/sema/survey.h"

#include "compiler/sema/cell.h"

namespace nnm::sema {
namespace {

/// What a place in a cell has, beside the members of the neuron.
std::vector<std::string> local_members(Context& context, const Value& value) {
  const auto* neurons = std::get_if<Neurons>(&value);
  if (neurons == nullptr || !neurons->location || !neurons->location->part.empty()) return {};
  const CellFacts& cell = *cell_of(context, neurons->group);
  std::vector<std::string> names = cell.local->names_here();
  for (const Inserted& channel : cell.channels) names.push_back(channel.name);
  return names;
}

}  // namespace

void Survey::see_symbol(const Symbol& symbol, const ast::Name& use) {
  if (name_.text.empty()) return;
  // The compiler's own look-ups borrow the spans of other names. An ion's properties are named as "ca.inside".
  const bool is_use = use.span == name_.span && (use.text == name_.text || use.text.ends_with("." + name_.text));
  if (!is_use && (symbol.span != name_.span || use.text != name_.text)) return;
  if (symbol.span != Span{}) declaration = symbol.span;
  if (!symbol.value) return;
  if (const auto* quantity = std::get_if<Quantity>(&*symbol.value)) of_name_.push_back(quantity->measure);
  if (const auto* function = std::get_if<const Builtin*>(&*symbol.value))
    builtin = fmt::format("{}({})", (*function)->name, fmt::join((*function)->parameters, ", "));
  // A name from the library has no span until its file has been read.
  const auto take_closure = [&](const auto& value) {
    if constexpr (requires { value.node; }) declaration = value.node->name.span;
  };
  if (!declaration) std::visit(take_closure, *symbol.value);
}

void Survey::see_expression(Scope& scope, const ast::Expr& expr, const Value& value) {
  if (subject_ == nullptr) return;
  if (const auto* member = subject_->as<ast::Member>(); member != nullptr && &expr == member->object.get())
    see_members(member->name, local_members(scope.context, value));
  if (&expr != subject_) return;
  if (const auto* quantity = std::get_if<Quantity>(&value)) of_subject_.push_back(quantity->measure);
  if (visible.empty()) std::ranges::move(scope.visible_names(), std::inserter(visible, visible.end()));
}

void Survey::see_members(const ast::Name& missing, const std::vector<std::string>& names) {
  if (missing.span == name_.span) members.insert(names.begin(), names.end());
}

void Survey::finish(const Context& context) {
  for (const Measure& measure : of_name_.empty() ? of_subject_ : of_name_) units.insert(context.unit_now(measure).name);
}

}  // namespace nnm::sema
