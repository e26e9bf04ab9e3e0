#include <cmath>

#include "compiler/sema/builtins.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;

namespace {

Builtin of_plain_number(std::string_view name, Op op) {
  return {name, {"x"}, 1, 1, [op](Arguments& in) { return Quantity{in.context.apply(op, {in.plain(0)})}; }};
}

/// At a step, `t / interval` may fall a hair to either side of the whole number that it stands for.
Quantity round_towards(Arguments& in, Op op) {
  // The first is for large quotients, and the second for what is left after a subtraction.
  constexpr double share = 1e-15, hair = 1e-9;
  Context& context = in.context;
  const ExprId x = in.plain(0);
  if (!is_formula_of_time(context, x)) return {context.apply(op, {x})};
  const auto times = [&](double factor) { return context.apply(Op::Multiply, {x, context.real(factor)}); };
  const ExprId scaled = context.apply(op == Op::Floor ? Op::Max : Op::Min, {times(1 + share), times(1 - share)});
  return {context.apply(op, {context.apply(op == Op::Floor ? Op::Add : Op::Subtract, {scaled, context.real(hair)})})};
}

/// The positional arguments, with one measure and one type.
std::vector<Operand> alike(Arguments& in, Measure& measure) {
  std::vector<Operand> operands;
  for (size_t position = 0; position < in.size(); ++position)
    if (in.has(position)) operands.push_back(in[position]);
  measure = common_measure(in.context, operands, fmt::format("`{}` cannot take", in.callee));
  promote(in.context, operands);
  return operands;
}

/// A NaN on either side comes through, to be reported rather than hidden. The operation itself passes its second.
ExprId extreme_of_two(Context& context, Op op, ExprId a, ExprId b) {
  const auto is_surely_number = [&](ExprId id) {
    const model::Expr& expr = context.model[id];
    if (const auto value = context.model.expressions.constant(id)) return !std::isnan(*value);
    return expr.type != Type::Real || ((expr.op == Op::Read || expr.op == Op::Own) &&
                                       context.model[expr.variable()].role == model::Variable::Role::Param);
  };
  if (is_surely_number(b)) return context.apply(op, {b, a});
  const ExprId result = context.apply(op, {a, b});
  return is_surely_number(a) ? result : context.apply(Op::Select, {context.apply(Op::Equal, {a, a}), result, a});
}

Quantity extreme(Arguments& in, Op op) {
  constexpr size_t axis_position = 2;
  if (!in.has(1)) return reduce(in, op == Op::Min ? model::Reduction::Min : model::Reduction::Max, axis_position);
  if (in.has(axis_position))
    throw Reported(in.context.error(in.at(axis_position).span, "bad-arguments", "`axis` goes with a single array"));
  Quantity result;
  const std::vector<Operand> operands = alike(in, result.measure);
  result.expr = operands[0].expr;
  for (const Operand& operand : std::span(operands).subspan(1))
    result.expr = extreme_of_two(in.context, op, result.expr, operand.expr);
  return result;
}

Quantity clip(Arguments& in) {
  Quantity result;
  const std::vector<Operand> operands = alike(in, result.measure);
  // In this order a NaN passes through, and is reported rather than hidden.
  const ExprId raised = in.context.apply(Op::Max, {operands[1].expr, operands[0].expr});
  result.expr = in.context.apply(Op::Min, {operands[2].expr, raised});
  return result;
}

Quantity divide_whole(Arguments& in, Op op) {
  Measure measure;
  const std::vector<Operand> operands = alike(in, measure);
  const model::Expr& a = in.context.model[operands[0].expr];
  const model::Expr& b = in.context.model[operands[1].expr];
  return {in.context.node(op, a.type, std::max(a.rank, b.rank), {operands[0].expr, operands[1].expr},
                          in.context.site(operands[1].span, "the divisor")),
          op == Op::Modulo ? measure : Measure{}};
}

Quantity magnitude(Arguments& in, Op op) {
  Measure measure;
  const ExprId x = alike(in, measure)[0].expr;
  return {in.context.apply(op, {x}), op == Op::Abs ? measure : Measure{}};
}

Quantity square_root(Arguments& in) {
  return {in.context.apply(Op::Sqrt, {as_real(in.context, in[0])}), power(in[0].measure, Exponent(1, 2))};
}

Quantity angle(Arguments& in) {
  Measure measure;
  const std::vector<Operand> operands = alike(in, measure);
  return {in.context.apply(Op::Atan2, {as_real(in.context, operands[0]), as_real(in.context, operands[1])})};
}

}  // namespace

const std::vector<Builtin>& maths_builtins() {
  static const std::vector<Builtin> builtins{
      of_plain_number("exp", Op::Exp),
      of_plain_number("expm1", Op::Expm1),
      of_plain_number("exprel", Op::Exprel),
      of_plain_number("log", Op::Log),
      of_plain_number("log1p", Op::Log1p),
      of_plain_number("log2", Op::Log2),
      of_plain_number("log10", Op::Log10),
      {"floor", {"x"}, 1, 1, [](Arguments& in) { return round_towards(in, Op::Floor); }},
      {"ceil", {"x"}, 1, 1, [](Arguments& in) { return round_towards(in, Op::Ceil); }},
      of_plain_number("round", Op::Round),
      of_plain_number("sin", Op::Sin),
      of_plain_number("cos", Op::Cos),
      of_plain_number("tan", Op::Tan),
      of_plain_number("tanh", Op::Tanh),
      of_plain_number("erf", Op::Erf),
      {"arriving", {"state"}, 1, 1, sent_so_far},
      {"sqrt", {"x"}, 1, 1, square_root},
      {"atan2", {"y", "x"}, 2, 2, angle},
      {"abs", {"x"}, 1, 1, [](Arguments& in) { return magnitude(in, Op::Abs); }},
      {"sign", {"x"}, 1, 1, [](Arguments& in) { return magnitude(in, Op::Sign); }},
      {"min", {"a", "b", "axis", "..."}, 1, 2, [](Arguments& in) { return extreme(in, Op::Min); }},
      {"max", {"a", "b", "axis", "..."}, 1, 2, [](Arguments& in) { return extreme(in, Op::Max); }},
      {"clip", {"x", "low", "high"}, 3, 3, clip},
      {"div", {"a", "b"}, 2, 2, [](Arguments& in) { return divide_whole(in, Op::FloorDivide); }},
      {"mod", {"a", "b"}, 2, 2, [](Arguments& in) { return divide_whole(in, Op::Modulo); }},
  };
  return builtins;
}

}  // namespace nnm::sema
