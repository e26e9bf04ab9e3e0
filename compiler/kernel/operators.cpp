// The arithmetic notation of builder.h.
#include <stdexcept>

#include "compiler/kernel/builder.h"

namespace nnm::kernel {
namespace {

Value first_value(std::initializer_list<Term> terms) {
  for (const Term& term : terms) {
    if (term.is_value()) return term.value();
  }
  throw std::logic_error("at least one term of a kernel operation must be a value");
}

Value unary(Op op, Value a) { return first_value({a}).builder->apply(op, {a}); }

Value binary(Op op, Term a, Term b) {
  const Value model = first_value({a, b});
  return model.builder->apply(op, {a.like(model), b.like(model)});
}

}  // namespace

Value Term::like(Value model) const {
  if (is_value()) return value_;
  const Type type = model.type();
  return is_integer_ && !is_float(type) ? model.builder->integer(integer_, type) : model.builder->constant(type, real_);
}

Value operator+(Term a, Term b) { return binary(Op::Add, a, b); }
Value operator-(Term a, Term b) { return binary(Op::Subtract, a, b); }
Value operator*(Term a, Term b) { return binary(Op::Multiply, a, b); }
Value operator/(Term a, Term b) { return binary(Op::Divide, a, b); }
Value operator&(Term a, Term b) { return binary(Op::And, a, b); }
Value operator|(Term a, Term b) { return binary(Op::Or, a, b); }
Value operator^(Term a, Term b) { return binary(Op::Xor, a, b); }
Value operator<<(Term a, Term b) { return binary(Op::ShiftLeft, a, b); }
Value operator>>(Term a, Term b) { return binary(Op::ShiftRight, a, b); }
Value operator<(Term a, Term b) { return binary(Op::Less, a, b); }
Value operator<=(Term a, Term b) { return binary(Op::LessEqual, a, b); }
Value operator>(Term a, Term b) { return b < a; }
Value operator>=(Term a, Term b) { return b <= a; }
Value operator-(Value a) { return unary(Op::Negate, a); }
Value operator!(Value a) { return a ^ first_value({a}).builder->integer(1, Type::Bool); }
Value equal(Term a, Term b) { return binary(Op::Equal, a, b); }
Value min(Term a, Term b) { return binary(Op::Min, a, b); }
Value max(Term a, Term b) { return binary(Op::Max, a, b); }
Value abs(Value a) { return unary(Op::Abs, a); }
Value sqrt(Value a) { return unary(Op::Sqrt, a); }
Value floor(Value a) { return unary(Op::Floor, a); }
Value ceil(Value a) { return unary(Op::Ceil, a); }
Value round_even(Value a) { return unary(Op::RoundEven, a); }

Value multiply_add(Term a, Term b, Term c) {
  const Value model = first_value({a, b, c});
  return model.builder->apply(Op::MultiplyAdd, {a.like(model), b.like(model), c.like(model)});
}

Value select(Value condition, Term if_true, Term if_false) {
  const Value model = first_value({if_true, if_false});
  return model.builder->apply(Op::Select, {condition, if_true.like(model), if_false.like(model)});
}

}  // namespace nnm::kernel
