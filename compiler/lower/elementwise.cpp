#include <algorithm>

#include "compiler/kernel/maths.h"
#include "compiler/lower/evaluator.h"
#include "compiler/model/precision.h"
#include "compiler/plan/queries.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using model::Op;

namespace {

constexpr double tolerance = 1e-9;
constexpr double largest_whole = 0x1p62;

/// At 32 bits, whatever meets a 32-bit value is narrowed, unless time is involved.
void match_precision(Writer& out, Values& operands, bool is_clocked) {
  const bool narrows =
      !is_clocked && std::ranges::any_of(operands, [](Value each) { return each.type() == Type::F32; });
  for (Value& operand : operands)
    if (is_float(operand.type())) operand = out.as(operand, narrows ? Type::F32 : Type::F64);
}

/// A quotient that rounding leaves a hair from a whole number, as 0.3 / 0.1 is, counts as that number.
Value divide_reals(Op op, Value a, Value b) {
  const Value quotient = a / b;
  const Value nearest = round_even(quotient);
  const Value are_exact = equal(a, floor(a)) & equal(b, floor(b));
  const Value is_whole = (abs(quotient - nearest) <= tolerance) & (!equal(nearest, 0)) & (!are_exact);
  return op == Op::Modulo ? select(is_whole, 0, modulo(a, b)) : select(is_whole, nearest, floor_divide(a, b));
}

Value (*function_of_one(Op op))(Value) {
  switch (op) {
    case Op::Negate: return kernel::operator-;
    case Op::Not: return kernel::operator!;
    case Op::Abs: return kernel::abs;
    case Op::Sign: return kernel::sign;
    case Op::Floor: return kernel::floor;
    case Op::Ceil: return kernel::ceil;
    case Op::Round: return kernel::round;
    case Op::Sqrt: return kernel::sqrt;
    case Op::Exp: return kernel::exp;
    case Op::Expm1: return kernel::expm1;
    case Op::Exprel: return kernel::exprel;
    case Op::Log: return kernel::log;
    case Op::Log1p: return kernel::log1p;
    case Op::Log2: return kernel::log2;
    case Op::Log10: return kernel::log10;
    case Op::Sin: return kernel::sin;
    case Op::Cos: return kernel::cos;
    case Op::Tan: return kernel::tan;
    case Op::Tanh: return kernel::tanh;
    case Op::Erf: return kernel::erf;
    default: throw std::logic_error("an operation with no lowering");
  }
}

}  // namespace

Value Evaluator::elementwise(ExprId id, const Frame& frame, const Values& indices) {
  const model::Expr& expr = model[id];
  const Shape whole = shape(id, frame);
  const auto evaluate = [&](ExprId part) { return broadcast_element(part, frame, whole, indices); };
  if (expr.op == Op::Surrogate) return evaluate(expr.operands[0]);
  const auto needs_guard = [&](ExprId part) { return traits_[part].needs_guard; };
  if (plan::is_choice(expr.op) && std::any_of(expr.operands.begin() + 1, expr.operands.end(), needs_guard))
    return guarded(expr, evaluate);

  Values operands;
  for (const ExprId operand : expr.operands) operands.push_back(evaluate(operand));
  const bool is_clocked = std::ranges::any_of(expr.operands, [&](ExprId part) { return traits_[part].is_clocked; });
  const bool is_narrow_draw = expr.op == Op::Draw && out.linker.plan.precision == plan::Precision::F32 && !is_clocked &&
                              model[expr.site()].renewal == model::Site::Renewal::EachStep &&
                              is_float(operands[0].type());
  if (is_narrow_draw) operands[0] = out.as(operands[0], Type::F32);
  match_precision(out, operands, is_clocked);
  if (expr.op != Op::Draw) return arithmetic(expr, std::move(operands));
  return draw(expr, frame, expr.rank > 0 ? std::optional(flat_index(whole.extents, indices)) : std::nullopt,
              std::move(operands));
}

/// The costly parts that a branch evaluates, whatever the choices within it.
std::set<ExprId> Evaluator::always_needed(ExprId branch) {
  std::set<ExprId> needed;
  for (std::vector pending{branch}; !pending.empty();) {
    const ExprId id = pending.back();
    pending.pop_back();
    const model::Expr& expr = model[id];
    if (!traits_[id].needs_guard || !needed.insert(id).second || !model::is_elementwise(expr.op)) continue;
    const bool chooses = plan::is_choice(expr.op);
    pending.insert(pending.end(), expr.operands.begin(), chooses ? expr.operands.begin() + 1 : expr.operands.end());
  }
  return needed;
}

Value Evaluator::guarded(const model::Expr& expr, const std::function<Value(ExprId)>& evaluate) {
  const auto operand = [&](size_t position) { return evaluate(expr.operands[position]); };
  const Value condition = operand(0);
  if (expr.op != Op::Select) {
    const Value result = out.local(condition);
    when(expr.op == Op::And ? condition : !condition, [&] { out.set(result, operand(1)); });
    return out.get(result);
  }
  // What both branches need is done once. Otherwise a chain of choices would double in size at each link.
  const std::set<ExprId> needed_if_true = always_needed(expr.operands[1]);
  for (const ExprId part : always_needed(expr.operands[2]))
    if (needed_if_true.contains(part)) evaluate(part);
  const Type type = value_type(expr.type);
  const Value result = out.local(out.constant(type, 0));
  when(condition, [&] { out.set(result, out.as(operand(1), type)); });
  when(!condition, [&] { out.set(result, out.as(operand(2), type)); });
  return out.get(result);
}

Value Evaluator::arithmetic(const model::Expr& expr, Values operands) {
  const Value a = operands[0];
  const Value b = operands[operands.size() > 1 ? 1 : 0];
  const auto subject = [&] { return literal(model[expr.site()].subject); };
  switch (expr.op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::MultiplyAdd: return multiply_add(a, b, operands[2]);
    case Op::Power: return kernel::pow(a, b);
    case Op::Min: return min(a, b);
    case Op::Max: return max(a, b);
    case Op::Bernoulli: return bernoulli_function(a, b);
    case Op::Atan2: return kernel::atan2(a, b);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return equal(a, b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Select: return select(a, b, operands[2]);
    case Op::FloorDivide:
    case Op::Modulo:
      if (a.type() != Type::I64) return divide_reals(expr.op, a, b);
      out.require(!equal(b, 0), span_of(expr), "division-by-zero", "a whole number is divided by zero");
      return expr.op == Op::Modulo ? modulo(a, b) : floor_divide(a, b);
    case Op::Convert:
      if (const int bits = model::bits_of(expr)) return out.as(a, bits == 32 ? Type::F32 : Type::F64);
      // An index fits 32 bits, from which processors convert far faster.
      if (model[expr.operands[0]].op == Op::Pre || model[expr.operands[0]].op == Op::Post)
        return out.convert(out.convert(a, Type::I32), value_type(expr.type));
      return out.convert(a, value_type(expr.type));
    case Op::Whole: {
      if (a.type() == Type::Bool) {  // See `plan/definedness.h`.
        out.require(a, span_of(expr), "no-value", subject());
        return out.integer(0);
      }
      const Value nearest = round_even(out.real(a));
      out.require((abs(out.real(a) - nearest) <= tolerance) & (abs(nearest) < largest_whole), span_of(expr),
                  "not-whole", subject() + " must be a whole number, but this is {0}", {a});
      return out.convert(nearest, Type::I64);
    }
    case Op::Steps: {
      const Value steps = out.real(a) / out.read(runtime::dt_slot, Type::F64);
      out.require((steps >= -tolerance) & (steps < largest_whole), span_of(expr), "bad-duration",
                  subject() + " must be finite and not negative, but this is {0:.6g} steps", {steps});
      return out.convert(floor(steps + (0.5 + tolerance)), Type::I64);
    }
    default: return function_of_one(expr.op)(a);
  }
}

}  // namespace nnm::lower
