// Real expressions with operators, so that formulas read as formulas.
#pragma once
#include <concepts>
#include <optional>

#include "compiler/model/expression.h"

namespace nnm::solve {

using model::ExprId;
using model::Op;

/// An expression and its pool. Unlike the pool's own folding, its arithmetic takes `0 * x` to be 0, and moves signs
/// outwards so that terms which differ only in sign have the same magnitude.
class Term {
 public:
  Term(model::Expressions& pool, ExprId id) : pool_(&pool), id_(id) {}

  ExprId id() const { return id_; }
  model::Expressions& pool() const { return *pool_; }
  const model::Expr* operator->() const { return &(*pool_)[id_]; }
  Term operand(size_t position) const { return {*pool_, (*this)->operands[position]}; }
  std::optional<double> number() const { return pool_->constant(id_); }
  bool is(double value) const { return number() == value; }
  /// Whether it is written with a leading minus.
  bool is_negative() const { return (*this)->op == Op::Negate || number().value_or(0) < 0; }
  Term magnitude() const;
  /// A constant in the same pool.
  Term real(double value) const { return {*pool_, pool_->real(value)}; }
  bool operator==(const Term& other) const { return id_ == other.id_; }

 private:
  model::Expressions* pool_;
  ExprId id_;
};

Term operator-(Term a);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
inline Term operator+(double a, Term b) { return b.real(a) + b; }
inline Term operator-(double a, Term b) { return b.real(a) - b; }
inline Term operator*(double a, Term b) { return b.real(a) * b; }
inline Term operator/(double a, Term b) { return b.real(a) / b; }

Term multiply_add(Term a, Term b, Term c);
Term select(Term condition, Term if_true, Term if_false);

template <std::same_as<Term>... Rest>
Term call(Op op, Term first, Rest... rest) {
  return {first.pool(), first.pool().apply(op, {first.id(), rest.id()...})};
}

/// x / (exp(x) - 1).
inline Term bernoulli(Term x) { return call(Op::Bernoulli, x, call(Op::Exp, x)); }

/// The operation at the top of `term`, made again by the rules above.
Term simplified(Term term);

}  // namespace nnm::solve
