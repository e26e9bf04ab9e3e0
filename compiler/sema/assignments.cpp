#include <array>

#include "compiler/model/traverse.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

namespace {

std::string advice_on_changing(const Context& context, ExprId target) {
  while (context.model[target].op == Op::Subscript || context.model[target].op == Op::Over ||
         context.model[target].op == Op::At)
    target = context.model[target].operands[0];
  const model::Expr& expr = context.model[target];
  if (expr.op == Op::Read && std::ranges::count(context.model.parameters, expr.variable()) > 0)
    return "give it another value with `--set`, or declare it with `state` for statements to change it";
  if (expr.op == Op::Own && context.model[expr.variable()].role == model::Variable::Role::Input)
    return "an `input` is the sum of what connections send; for a value that statements set, declare a `param`";
  return "declare it with `state` or `var` for it to change";
}

void check_can_assign(Scope& scope, const Operand& target) {
  Context& context = scope.context;
  const std::string name = context.quote(target.span);
  if (!target.is_assignable) {
    Diagnostic& error = context.error(target.span, "not-assignable", "{} cannot be assigned", name);
    if (target.declared && *target.declared != Span{})
      error.note(*target.declared, "it is fixed here").help(advice_on_changing(context, target.expr));
    throw Reported(error);
  }
  const model::Expr& expr = context.model[target.expr];
  for (const model::Expr* part = &expr; part->op == Op::Subscript; part = &context.model[part->operands[0]])
    if (context.model[part->operands[0]].op == Op::Transpose)
      throw Reported(context.error(target.span, "not-assignable", "part of a reverse connection cannot be assigned")
                         .help("assign it through the connection that it reverses"));
  const bool is_own = expr.op == Op::Own || expr.op == Op::At ||
                      (expr.op == Op::Read && context.model[expr.variable()].role == model::Variable::Role::Local);
  if (scope.place.element && !is_own && context.model[*scope.place.element].connection() != nullptr)
    throw Reported(context
                       .error(target.span, "not-assignable",
                              "a synapse can assign only its own variables, and {} is not one", name)
                       .help("add to a neuron's with `send`, as in `send w to post.g`"));
  if (scope.place.element && !is_own)
    throw Reported(
        context
            .error(target.span, "not-assignable", "a neuron can assign only its own variables, and {} is not one", name)
            .help("send to other neurons with `connect`, and set globals in the file's statements"));
}

}  // namespace

ExprId check_stored_value(Context& context, const Operand& target, const Operand& value) {
  const std::string name = context.quote(target.span);
  require_measure(context, value,
                  {name, target.measure, target.declared == target.span ? std::nullopt : target.declared});
  require_rank(context, value, context.model[target.expr].rank, fmt::format("the value of {}", name));
  return as_type(context, value, context.model[target.expr].type, name);
}

void check_assignment(Scope& scope, const ast::Assignment& assignment, Span span) {
  Context& context = scope.context;
  Scope drawing(&scope);
  drawing.place.stream += fmt::format(" {}", context.sources.text(assignment.target->span));
  std::optional<Operand> target;
  attempt([&] {
    const Operand written = evaluate_operand(drawing, *assignment.target);
    check_can_assign(scope, written);
    target = written;
  });
  Operand value = evaluate_operand(drawing, *assignment.value);
  if (!target) throw Reported();
  if (assignment.op == ast::BinaryOperator::Multiply || assignment.op == ast::BinaryOperator::Divide)
    require_measure(context, value, {assignment.op == ast::BinaryOperator::Multiply ? "`*=`" : "`/=`"});
  if (assignment.op) value = {combine(context, *assignment.op, *target, value), value.span};
  const ExprId stored = check_stored_value(context, *target, value);
  if (const model::Expr& turned = context.model[target->expr]; turned.op == Op::Transpose) {
    const std::vector<ExprId> shape = extents_of(context, target->expr);
    const ExprId whole = fill(context, stored, shape, context.site(value.span, context.quote(target->span)));
    return scope.add(span, model::Assign{turned.operands[0], transpose(context, whole)});
  }
  scope.add(span, model::Assign{target->expr, as_replay_array(context, target->expr, stored, span)});
}

}  // namespace nnm::sema
