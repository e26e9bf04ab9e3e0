#include "compiler/model/fold.h"

#include <algorithm>
#include <cmath>

#include "compiler/model/precision.h"

namespace nnm::model {
namespace {

constexpr double largest_expanded_power = 16;

std::optional<int64_t> evaluate_whole(Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  const auto unless = [&](bool overflowed) { return overflowed ? std::nullopt : std::optional(result); };
  switch (op) {
    case Op::Add: return unless(__builtin_add_overflow(a, b, &result));
    case Op::Subtract: return unless(__builtin_sub_overflow(a, b, &result));
    case Op::Multiply: return unless(__builtin_mul_overflow(a, b, &result));
    case Op::Negate: return unless(__builtin_sub_overflow(0, a, &result));
    case Op::Abs: return a < 0 ? evaluate_whole(Op::Negate, a, b) : a;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::FloorDivide: return b > 0 ? std::optional(a / b - (a % b < 0 ? 1 : 0)) : std::nullopt;
    case Op::Modulo: return b > 0 ? std::optional(a % b + (a % b < 0 ? b : 0)) : std::nullopt;
    default: return std::nullopt;
  }
}

template <class Number>
bool compare(Op op, Number a, Number b) {
  if (op == Op::Equal) return a == b;
  return op == Op::Less ? a < b : a <= b;
}

std::optional<ExprId> fold_constants(Expressions& pool, const Expr& expr) {
  boost::container::small_vector<double, 3> numbers;
  for (const ExprId operand : expr.operands) {
    const auto number = pool.constant(operand);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  if (numbers.empty()) return std::nullopt;
  const Expr& first = pool[expr.operands.front()];
  const Expr& last = pool[expr.operands.back()];
  switch (expr.op) {
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal:
      return pool.boolean(first.type == Type::Real ? compare(expr.op, first.number, last.number)
                                                   : compare(expr.op, first.id, last.id));
    case Op::Not: return pool.boolean(first.id == 0);
    case Op::Convert: return expr.type == Type::Real ? pool.real(numbers[0]) : pool.integer(first.id);
    case Op::Whole:
      if (std::abs(numbers[0]) < 0x1p62 && std::abs(numbers[0] - std::round(numbers[0])) <= 1e-9)
        return pool.integer(std::llround(numbers[0]));
      return std::nullopt;
    default: break;
  }
  if (expr.type == Type::Real) {
    if (const auto result = evaluate(expr.op, {numbers.data(), numbers.size()})) return pool.real(*result);
  } else if (expr.type == Type::Int) {
    if (const auto result = evaluate_whole(expr.op, first.id, last.id)) return pool.integer(*result);
  }
  return std::nullopt;
}

ExprId whole_power(Expressions& pool, ExprId base, int exponent) {
  if (exponent == 1) return base;
  if (exponent % 2 == 1) return pool.apply(Op::Multiply, {whole_power(pool, base, exponent - 1), base});
  const ExprId root = whole_power(pool, base, exponent / 2);
  return pool.apply(Op::Multiply, {root, root});
}

std::optional<ExprId> expand_power(Expressions& pool, ExprId base, double exponent) {
  const double size = std::abs(exponent);
  if (!(size <= largest_expanded_power) || 2 * size != std::floor(2 * size)) return std::nullopt;
  const bool is_real = pool[base].type == Type::Real;
  if (exponent == 0) {
    if (pool[base].rank > 0) return std::nullopt;
    return is_real ? pool.real(1) : pool.integer(1);
  }
  if (exponent < 0 && !is_real) return std::nullopt;
  const int whole = static_cast<int>(size);
  ExprId result = whole > 0 ? whole_power(pool, base, whole) : pool.real(1);
  if (size != whole) result = pool.apply(Op::Multiply, {result, pool.apply(Op::Sqrt, {base})});
  return exponent > 0 ? result : pool.apply(Op::Divide, {pool.real(1), result});
}

std::optional<ExprId> fold_identity(Expressions& pool, const Expr& expr) {
  const auto& operands = expr.operands;
  const auto is = [&](size_t position, double value) { return pool.constant(operands[position]) == value; };
  switch (expr.op) {
    case Op::Add:
    case Op::Multiply: {
      const double neutral = expr.op == Op::Add ? 0 : 1;
      if (is(0, neutral)) return operands[1];
      if (is(1, neutral)) return operands[0];
      break;
    }
    case Op::Subtract:
      if (is(1, 0)) return operands[0];
      break;
    case Op::Divide:
      if (is(1, 1)) return operands[0];
      break;
    case Op::Negate:
    case Op::Not:
      if (pool[operands[0]].op == expr.op) return pool[operands[0]].operands[0];
      break;
    case Op::Convert:
      if (pool[operands[0]].type == expr.type && bits_of(expr) == 0) return operands[0];
      break;
    case Op::Power:
      if (const auto exponent = pool.constant(operands[1])) return expand_power(pool, operands[0], *exponent);
      break;
    case Op::And:
    case Op::Or: {
      const double neutral = expr.op == Op::And ? 1 : 0;
      if (is(0, neutral)) return operands[1];
      if (is(1, neutral) || is(0, 1 - neutral)) return operands[0];
      break;
    }
    case Op::Select:
      if (pool.constant(operands[0])) return operands[is(0, 1) ? 1 : 2];
      break;
    default: break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> evaluate(Op op, std::span<const double> operands) {
  const double a = operands.front();
  const double b = operands[operands.size() > 1 ? 1 : 0];
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::Negate: return -a;
    case Op::MultiplyAdd: return std::fma(a, b, operands[2]);
    case Op::Power: return std::pow(a, b);
    case Op::Min: return a < b ? a : b;
    case Op::Max: return a > b ? a : b;
    case Op::Abs: return std::abs(a);
    case Op::Sign: return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::round(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Exprel: return a == 0 ? 1 : std::expm1(a) / a;
    case Op::Bernoulli: return a == 0 ? 1 : a / std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Log2: return std::log2(a);
    case Op::Log10: return std::log10(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Tanh: return std::tanh(a);
    case Op::Erf: return std::erf(a);
    default: return std::nullopt;
  }
}

std::optional<ExprId> fold(Expressions& pool, const Expr& expr) {
  if (const auto constant = fold_constants(pool, expr)) return constant;
  // An operand that is dropped may have been the one that gave the result its shape.
  const auto simpler = fold_identity(pool, expr);
  return simpler && pool[*simpler].rank == expr.rank ? simpler : std::nullopt;
}

}  // namespace nnm::model
