#include "compiler/solve/derivative.h"

#include <numbers>

namespace nnm::solve {
namespace {

/// For slopes whose closed form is 0/0 at zero.
Term series_near_zero(Term x, Term series, Term closed_form) {
  return select(call(Op::Less, call(Op::Abs, x), x.real(1e-3)), series, closed_form);
}

/// The slope of `y`, a function of its first operand alone.
Term slope_of_function(Term y) {
  const Term x = y.operand(0);
  switch (y->op) {
    case Op::Negate: return x.real(-1);
    case Op::Abs: return call(Op::Sign, x);
    case Op::Sqrt: return 0.5 / y;
    case Op::Exp: return y;
    case Op::Expm1: return 1 + y;
    case Op::Exprel: return series_near_zero(x, 0.5 + x * (1.0 / 3 + 0.125 * x), y + (1 - y) / x);
    case Op::Bernoulli: return series_near_zero(x, -0.5 + (1.0 / 6) * x, y * (1 - y - x) / x);
    case Op::Log: return 1 / x;
    case Op::Log1p: return 1 / (1 + x);
    case Op::Log2: return std::numbers::log2e / x;
    case Op::Log10: return std::numbers::log10e / x;
    case Op::Sin: return call(Op::Cos, x);
    case Op::Cos: return -call(Op::Sin, x);
    case Op::Tan: return 1 + y * y;
    case Op::Tanh: return 1 - y * y;
    case Op::Erf: return 2 * std::numbers::inv_sqrtpi * call(Op::Exp, -(x * x));
    default: return x.real(0);
  }
}

}  // namespace

Term Derivative::operator()(Term term) {
  return known_.get(
      term, [&](Term each) { return is_flat(each) ? Operands{} : all_operands(each); },
      [&](Term each) { return compute(each); });
}

bool Derivative::is_flat(Term term) const {
  return term->type != model::Type::Real || !is_elementwise(term->op) || !mentions_(term);
}

Term Derivative::compute(Term term) const {
  if (term == leaf_) return term.real(1);
  if (is_flat(term)) return term.real(0);
  const size_t second = term->operands.size() > 1 ? 1 : 0;
  const Term a = term.operand(0);
  const Term b = term.operand(second);
  const Term da = known_[a.id()];
  const Term db = known_[b.id()];
  switch (term->op) {
    case Op::Add: return da + db;
    case Op::Subtract: return da - db;
    case Op::Multiply: return da * b + a * db;
    case Op::MultiplyAdd: return da * b + a * db + known_[term->operands[2]];
    case Op::Divide: return (da - term * db) / b;
    case Op::Power: return b * call(Op::Power, a, -1 + b) * da + term * call(Op::Log, a) * db;
    case Op::Modulo: return da - call(Op::Floor, a / b) * db;
    case Op::Min: return select(call(Op::Less, a, b), da, db);
    case Op::Max: return select(call(Op::Less, b, a), da, db);
    case Op::Atan2: return (b * da - a * db) / (a * a + b * b);
    case Op::Select: return select(a, db, known_[term->operands[2]]);
    default: return slope_of_function(term) * da;
  }
}

}  // namespace nnm::solve
