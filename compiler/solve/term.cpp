#include "compiler/solve/term.h"

namespace nnm::solve {
namespace {

Term with_sign_outside(Op op, Term a, Term b) {
  const Term magnitude = call(op, a.magnitude(), b.magnitude());
  return a.is_negative() == b.is_negative() ? magnitude : -magnitude;
}

}  // namespace

Term Term::magnitude() const { return is_negative() ? -*this : *this; }

Term operator-(Term a) { return a.is(0) ? a : call(Op::Negate, a); }

Term operator+(Term a, Term b) {
  if (a.is(0)) return b;
  if (b->op == Op::Negate) return call(Op::Subtract, a, -b);
  if (a->op == Op::Negate && !b.is(0)) return call(Op::Subtract, b, -a);
  return call(Op::Add, a, b);
}

Term operator-(Term a, Term b) { return a + -b; }

Term operator*(Term a, Term b) { return a.is(0) || b.is(0) ? a.real(0) : with_sign_outside(Op::Multiply, a, b); }

Term operator/(Term a, Term b) { return a.is(0) ? a : with_sign_outside(Op::Divide, a, b); }

Term multiply_add(Term a, Term b, Term c) {
  return a.is(0) || b.is(0) || c.is(0) ? a * b + c : call(Op::MultiplyAdd, a, b, c);
}

Term select(Term condition, Term if_true, Term if_false) {
  return if_true == if_false ? if_true : call(Op::Select, condition, if_true, if_false);
}

Term simplified(Term term) {
  switch (term->op) {
    case Op::Add: return term.operand(0) + term.operand(1);
    case Op::Subtract: return term.operand(0) - term.operand(1);
    case Op::Multiply: return term.operand(0) * term.operand(1);
    case Op::Divide: return term.operand(0) / term.operand(1);
    case Op::MultiplyAdd: return multiply_add(term.operand(0), term.operand(1), term.operand(2));
    case Op::Select: return select(term.operand(0), term.operand(1), term.operand(2));
    default: return term.is(0) ? term.real(0) : term;
  }
}

}  // namespace nnm::solve
