// A spike's condition has no slope, so the function `surrogate` gives it one.

#include "compiler/model/traverse.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/learn.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;

namespace {

/// A number whose gradient stands for that of a condition's truth.
ExprId soften(Scope& file, ExprId condition, Span span) {
  Context& context = file.context;
  const model::Expr& expr = context.model[condition];
  const auto soft = [&](size_t operand) { return soften(file, expr.operands[operand], span); };
  const auto where = [&](size_t operand, ExprId if_true, ExprId if_false) {
    return context.apply(Op::Select, {expr.operands[operand], if_true, if_false});
  };
  const ExprId zero = context.real(0);
  if (expr.op == Op::Not) return context.apply(Op::Negate, {soft(0)});
  if (expr.op == Op::And) return context.apply(Op::Add, {where(1, soft(0), zero), where(0, soft(1), zero)});
  if (expr.op == Op::Or) return context.apply(Op::Add, {where(1, zero, soft(0)), where(0, zero, soft(1))});
  if ((expr.op != Op::Less && expr.op != Op::LessEqual) || context.model[expr.operands[0]].type != Type::Real)
    return zero;

  ExprId excess = context.apply(Op::Subtract, {expr.operands[1], expr.operands[0]});
  for (const model::VariableId id : model::mentioned_variables(context.model, excess))
    if (const model::Variable& variable = context.model[id]; variable.role == model::Variable::Role::State) {
      excess = context.apply(Op::Divide, {excess, context.real(size_of_unit(context.model[variable.unit]))});
      break;
    }
  const Value& found = look_up(file, {"surrogate", span}, "function");
  const auto* function = std::get_if<Function>(&found);
  if (function == nullptr || function->node->parameters.size() != 1)
    throw Reported(context.error(span, "wrong-kind",
                                 "`surrogate` must be a function of one number, to give this spike a gradient"));
  Scope inside(function->scope, {.kind = Place::Kind::Equation});
  inside.define(function->node->parameters[0].name, Quantity{excess});
  const Operand slope = evaluate_operand(inside, *function->node->body);
  require_rank(context, slope, 0, "a surrogate's slope");
  return context.apply(Op::Multiply, {excess, context.apply(Op::Surrogate, {as_real(context, slope), zero})});
}

}  // namespace

void add_surrogates(Scope& file) {
  Context& context = file.context;
  for (model::Group& group : context.model.groups) {
    auto* population = std::get_if<model::Population>(&group.kind);
    if (population == nullptr || !population->firing) continue;
    model::Firing& firing = *population->firing;
    // A Poisson count follows its mean.
    attempt([&] {
      firing.surrogate = firing.rate
                             ? context.apply(Op::Multiply, {context.apply(Op::Max, {context.real(0), *firing.rate}),
                                                            context.node(Op::Dt, Type::Real, 0)})
                             : soften(file, firing.condition, firing.span);
    });
  }
}

}  // namespace nnm::sema
