#include <array>

#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/units.h"

namespace nnm::sema {

using ast::BinaryOperator;
using model::ExprId;
using model::Op;
using model::Type;

namespace {

using Pair = std::array<Operand, 2>;

/// A measure for arithmetic, in which degrees Celsius are kelvins.
Measure scale_of(const Operand& operand) { return is_celsius(operand.measure) ? unit_measure("K") : operand.measure; }

Quantity add_or_subtract(Context& context, BinaryOperator op, Pair pair) {
  const bool adds = op == BinaryOperator::Add;
  Measure measure = common_measure(context, pair, adds ? "cannot add" : "cannot subtract");
  if (is_celsius(pair[1].measure)) {
    if (adds && is_celsius(pair[0].measure)) refuse_celsius_as_amount(context, pair[1]);
    measure = adds ? pair[1].measure : scale_of(pair[1]);
  }
  promote(context, pair);
  return {context.apply(adds ? Op::Add : Op::Subtract, {pair[0].expr, pair[1].expr}), measure};
}

Quantity multiply_or_divide(Context& context, BinaryOperator op, Pair pair) {
  const bool divides = op == BinaryOperator::Divide;
  for (size_t side = 0; side < pair.size(); ++side)
    if ((divides && side == 1) || (!divides && pair[1 - side].measure.dimension.empty()))
      refuse_celsius_as_amount(context, pair[side]);
  Measure measure = divides ? scale_of(pair[0]) / scale_of(pair[1]) : scale_of(pair[0]) * scale_of(pair[1]);
  if (!pair[1].measure.spelling.empty() && (divides || !pair[0].measure.spelling.empty()))
    measure.spelling = shorten(measure.spelling);
  if (divides) return {context.apply(Op::Divide, {as_real(context, pair[0]), as_real(context, pair[1])}), measure};
  if (promote(context, pair) == Type::Int && could_overflow(context, pair[0].expr, pair[1].expr))
    for (Operand& operand : pair) operand.expr = as_real(context, operand);
  return {context.apply(Op::Multiply, {pair[0].expr, pair[1].expr}), measure};
}

Quantity compare(Context& context, BinaryOperator op, Pair pair) {
  common_measure(context, pair, "cannot compare");
  promote(context, pair);
  const ExprId a = pair[0].expr;
  const ExprId b = pair[1].expr;
  switch (op) {
    case BinaryOperator::Less: return {context.apply(Op::Less, {a, b})};
    case BinaryOperator::LessEqual: return {context.apply(Op::LessEqual, {a, b})};
    case BinaryOperator::Greater: return {context.apply(Op::Less, {b, a})};
    case BinaryOperator::GreaterEqual: return {context.apply(Op::LessEqual, {b, a})};
    case BinaryOperator::Equal: return {context.apply(Op::Equal, {a, b})};
    default: return {context.apply(Op::Not, {context.apply(Op::Equal, {a, b})})};
  }
}

}  // namespace

void refuse_celsius_as_amount(Context& context, const Operand& operand) {
  if (is_celsius(operand.measure) && !operand.declared && context.model.expressions.constant(operand.expr))
    throw Reported(context
                       .error(operand.span, "absolute-temperature", "{} is an absolute temperature, not an amount",
                              context.quote(operand.span))
                       .help("a difference of temperature is in `K`"));
}

Measure common_measure(Context& context, std::span<const Operand> operands, std::string_view action) {
  Measure measure = operands.front().measure;
  for (const Operand& operand : operands.subspan(1)) {
    if (!context.dimensions.unify(measure.dimension, operand.measure.dimension)) {
      const Operand& first = operands.front();
      Diagnostic& error =
          context.error(operand.span, "unit-mismatch", "{} these: {} has {}, but {} has {}", action,
                        first.span.end - first.span.begin > 32 ? "the first" : context.quote(first.span),
                        describe(context, measure), context.quote(operand.span), describe(context, operand.measure));
      for (const auto& [side, other] : {std::pair(&first, &operand), std::pair(&operand, &first)}) {
        if (side->declared && *side->declared != Span{})
          error.note(*side->declared, fmt::format("{} is declared here", context.quote(*side->declared)));
        else if (side->measure.dimension.empty() && context.model.expressions.constant(side->expr))
          error.help(fmt::format("give it a unit, as in `{} {}`", context.sources.text(side->span),
                                 context.unit_now(other->measure).name));
      }
      throw Reported(error);
    }
    if (measure.spelling.empty()) measure.spelling = operand.measure.spelling;
  }
  return measure;
}

Measure raise(Context& context, const Measure& base, const Operand& exponent) {
  require_measure(context, exponent, {"an exponent"});
  const auto value = known_value(context, exponent.expr);
  if (const auto fraction = value ? simple_fraction(*value) : std::nullopt) return power(base, *fraction);
  if (context.dimensions.unify(base.dimension, {})) return {};
  throw Reported(context
                     .error(exponent.span, "unit-mismatch",
                            "a value with {} can only be raised to a fixed, simple fraction", describe(context, base))
                     .help("divide it by its unit first"));
}

Quantity negate(Context& context, Operand operand) {
  promote(context, {&operand, 1});
  return {context.apply(Op::Negate, {operand.expr}), scale_of(operand)};
}

Quantity combine(Context& context, BinaryOperator op, const Operand& left, const Operand& right) {
  switch (op) {
    case BinaryOperator::Add:
    case BinaryOperator::Subtract: return add_or_subtract(context, op, {left, right});
    case BinaryOperator::Multiply:
    case BinaryOperator::Divide: return multiply_or_divide(context, op, {left, right});
    case BinaryOperator::Power: {
      const Measure measure = raise(context, scale_of(left), right);
      return {context.apply(Op::Power, {as_real(context, left), as_real(context, right)}), measure};
    }
    case BinaryOperator::And:
    case BinaryOperator::Or: {
      const ExprId first = as_condition(context, left);
      return {context.apply(op == BinaryOperator::And ? Op::And : Op::Or, {first, as_condition(context, right)})};
    }
    case BinaryOperator::Range: return whole_range(context, left, right);
    case BinaryOperator::MatrixProduct: return matrix_product(context, left, right);
    default: return compare(context, op, {left, right});
  }
}

Quantity choose(Context& context, const Operand& condition, const Operand& if_true, const Operand& if_false) {
  const ExprId test = as_condition(context, condition);
  Pair pair{if_true, if_false};
  const Measure measure = common_measure(context, pair, "cannot choose between");
  if (context.model[if_true.expr].type != Type::Bool || context.model[if_false.expr].type != Type::Bool)
    promote(context, pair);
  return {context.apply(Op::Select, {test, pair[0].expr, pair[1].expr}), measure};
}

}  // namespace nnm::sema
