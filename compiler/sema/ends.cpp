// The two ends of a connection.
#include <algorithm>

#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;
using Role = model::Variable::Role;

Target check_target(Scope& scope, const ast::Expr& target) {
  Context& context = scope.context;
  const auto* member = target.as<ast::Member>();
  const Value owner = evaluate(scope, member != nullptr ? *member->object : target);
  const auto* neurons = std::get_if<Neurons>(&owner);
  if (neurons == nullptr)
    throw Reported(context.error(target.span, "wrong-kind", "a connection ends at a variable of some neurons"));
  if (member == nullptr) return {*neurons};
  return {*neurons, as_operand(context, own_member(context, neurons->group, member->name), member->name.span)};
}

Operand require_variable(Context& context, const Target& target, Span span) {
  if (target.variable) return *target.variable;
  throw Reported(context.error(span, "wrong-kind", "a connection ends at a variable of some neurons")
                     .help(fmt::format("say what a spike adds to, as in `{}.v`", context.sources.text(span))));
}

Operand default_weight(Context& context, const Operand& receiver, Span connection) {
  if (context.dimensions.settle(receiver.measure.dimension).empty()) return {{context.real(1)}, connection};
  throw Reported(context.error(connection, "missing-value", "this connection needs a weight")
                     .help(fmt::format("give it one, as in `w = 1 {}`", context.unit_now(receiver.measure).name)));
}

void require_receiver(Context& context, const Operand& variable, bool of_spikes) {
  const model::Expr& own = context.model[variable.expr];
  const auto has_role = [&](Role role) {
    return own.op == Op::Own && own.type == Type::Real && context.model[own.variable()].role == role;
  };
  if (of_spikes ? has_role(Role::State) && variable.is_assignable : has_role(Role::Input)) return;
  Diagnostic& error =
      context.error(variable.span, "not-assignable", "{}, and {} is not one",
                    of_spikes ? "spikes can only add to a real `state`" : "a continuous connection adds to an `input`",
                    context.quote(variable.span));
  if (variable.declared) error.note(*variable.declared, "it is declared here");
  if (of_spikes && has_role(Role::Input))
    error.help("to send a value all the time, start from one, as in `connect a.r -> b.h`");
  throw Reported(error);
}

model::Selection select(Scope& file, const Neurons& neurons, Span span) {
  Context& context = file.context;
  const Operand indices{{indices_of(context, neurons)}, span};
  require_setting(context, indices, "the end of a connection");
  if (std::ranges::any_of(neurons.picks, [&](const auto& pick) { return context.model[pick.subscript].rank > 0; }))
    throw Reported(context.error(span, "wrong-kind", "the end of a connection must be a population or a slice of one")
                       .help("to connect listed neurons, use `by pairs(pre_indices, post_indices)`"));
  const auto keep = [&](const char* name, ExprId value) { return add_setting(context, {name, span}, {value}); };
  const ExprId one = context.integer(1);
  if (context.model[indices.expr].rank == 0)
    return {neurons.group, keep("start", indices.expr), keep("count", one), keep("stride", one), true};
  model::Selection selection{.population = neurons.group, .count = keep("count", extent(context, indices.expr, 0))};
  selection.is_contiguous = std::ranges::all_of(
      neurons.picks, [&](const auto& pick) { return context.model[pick.subscript].operands[2] == one; });
  const auto element_or = [&](int64_t position, ExprId otherwise) {
    const ExprId place = context.integer(position);
    return context.apply(Op::Select, {context.apply(Op::Less, {place, selection.count}),
                                      subscript(context, indices.expr, {&place, 1}, context.site(span)), otherwise});
  };
  selection.start = keep("start", element_or(0, context.integer(0)));
  const ExprId second = element_or(1, context.apply(Op::Add, {selection.start, one}));
  selection.stride = keep("stride", context.apply(Op::Subtract, {second, selection.start}));
  Scope settings(&file, {.block = &context.model.settings});
  add_requirement(settings, context.apply(Op::LessEqual, {one, selection.stride}), span, "bad-slice",
                  "the neurons at the end of a connection must be in ascending order");
  return selection;
}

ExprId position_in(Context& context, const model::Selection& selection, Op leaf, Span span) {
  const ExprId offset = context.apply(Op::Subtract, {context.node(leaf, Type::Int, 0), selection.start});
  return selection.is_contiguous
             ? offset
             : context.node(Op::FloorDivide, Type::Int, 0, {offset, selection.stride}, context.site(span));
}

ExprId element_of(Context& context, const Operand& array, std::span<const ExprId> shape, std::span<const ExprId> at,
                  const std::string& owner) {
  require_rank(context, array, static_cast<int>(shape.size()), "the values of this connection");
  if (context.model[array.expr].rank == 0) return array.expr;
  const model::SiteId site = context.site(array.span, fmt::format("`{}`", owner));
  return subscript(context, fill(context, array.expr, shape, site), at, site);
}

}  // namespace nnm::sema
