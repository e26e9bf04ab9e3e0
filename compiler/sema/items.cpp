#include "compiler/sema/items.h"

#include <algorithm>

#include "compiler/sema/expressions.h"

namespace nnm::sema {
namespace {

using Kind = ast::Command::Kind;

template <class... Nodes>
bool is_any(const ast::Item& item) {
  return (std::holds_alternative<Nodes>(item.node) || ...);
}

bool is_command(const ast::Item& item, std::initializer_list<Kind> kinds) {
  return std::ranges::any_of(kinds, [&](Kind kind) { return as_command(item, kind) != nullptr; });
}

std::string_view home_of(const ast::Item& item) {
  if (is_any<ast::Spike, ast::Compartment, ast::Membrane, ast::Insert>(item)) return "directly in a `neuron`";
  if (is_any<ast::Gate, ast::Scheme, ast::Current>(item)) return "directly in a `channel`";
  if (is_any<ast::Placement>(item)) return "after an `insert` or a `membrane`, or in the block of a `connect`";
  if (is_any<ast::Equation, ast::Handler>(item) || is_command(item, {Kind::Method}))
    return "directly in a `neuron`, a `synapse` or a `plasticity` rule";
  if (is_any<ast::Send>(item)) return "in a `synapse`";
  if (is_command(item, {Kind::With})) return "in the block of a `connect` or a `population`";
  if (is_command(item, {Kind::Update})) return "in the block of a `population`";
  if (is_command(item, {Kind::Minimize})) return "in a `learn` block";
  if (is_command(item, {Kind::Return})) return "in a `proc`";
  if (is_any<ast::Hold>(item) || is_command(item, {Kind::Refractory})) return "in the block of a `spike`";
  if (is_command(item, {Kind::By, Kind::Where, Kind::Via})) return "in the block of a `connect`";
  if (is_command(item, {Kind::Break, Kind::Continue})) return "in a loop";
  if (is_any<ast::Assignment, ast::If, ast::For, ast::While, ast::Evaluate>(item))
    return "in a handler such as `on step`, or among the file's statements";
  if (is_any<ast::Run, ast::Report, ast::Record, ast::Learn>(item) ||
      is_command(item, {Kind::Print, Kind::Assert, Kind::Write, Kind::Save, Kind::Restore, Kind::Reset, Kind::Enable,
                        Kind::Disable}))
    return "among the file's statements";
  if (const auto* binding = item.as<ast::Binding>()) {
    if (binding->kind == ast::Binding::Kind::Input) return "directly in a `neuron`";
    if (binding->kind == ast::Binding::Kind::Var) return "in a handler, or among the file's statements";
    return "directly in a `neuron`, or at the top level of the file";
  }
  return "at the top level of the file";
}

}  // namespace

void refuse_item(Context& context, const ast::Item& item, std::string_view where) {
  std::string what = context.quote(item.head);
  if (is_any<ast::Equation>(item)) what = "an equation";
  if (is_any<ast::Assignment>(item)) what = "an assignment";
  if (is_any<ast::Evaluate>(item)) what = "an expression";
  Diagnostic& error = context.error(item.head, "misplaced", "{} cannot stand {}", what, where);
  error.help(fmt::format("it belongs {}", home_of(item)));
  if (is_any<ast::Assignment>(item) && where.starts_with("in a "))
    error.help("declare it with `param`, `state` or `let`, or put the assignment in `on step { }`");
  throw Reported(error);
}

const ast::Command* as_command(const ast::Item& item, Kind kind) {
  const auto* command = item.as<ast::Command>();
  return command != nullptr && command->kind == kind ? command : nullptr;
}

const ast::Expr& callee_of(const ast::Expr& use) {
  const auto* call = use.as<ast::Call>();
  return call != nullptr ? *call->callee : use;
}

std::span<const ast::Argument> arguments_of(const ast::Expr& use) {
  const auto* call = use.as<ast::Call>();
  return call != nullptr ? std::span(call->arguments) : std::span<const ast::Argument>();
}

void require_first(Context& context, const ast::Item*& first, const ast::Item& item) {
  if (first != nullptr)
    throw Reported(context.error(item.head, "given-twice", "{} is given twice", context.quote(item.head))
                       .note(first->head, "it is first given here"));
  first = &item;
}

ast::Name label_name(Scope& scope, const ast::Label& label) { return with_indices(scope, label.name, label.indices); }

ast::Name with_indices(Scope& scope, const ast::Name& name, std::span<const ast::ExprPtr> indices) {
  if (indices.empty()) return name;
  Context& context = scope.context;
  std::vector<int64_t> values;
  for (const ast::ExprPtr& index : indices) {
    const Operand operand = evaluate_operand(scope, *index);
    const auto value = known_value(context, as_whole(context, operand, "an index"));
    if (!value)
      throw Reported(
          context.error(index->span, "not-constant", "which `{}` this is must be known before the run", name.text)
              .help("use numbers, parameters, and the variable of a `for` over a fixed range"));
    values.push_back(static_cast<int64_t>(*value));
  }
  return {fmt::format("{}[{}]", name.text, fmt::join(values, ", ")), name.span};
}

const ast::Name& plain_name(Context& context, const ast::Label& label) {
  if (!label.indices.empty())
    throw Reported(context.error(label.indices.front()->span, "misplaced", "this name cannot have indices")
                       .help("for many values, use an array"));
  return label.name;
}

}  // namespace nnm::sema
