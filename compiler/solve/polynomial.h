// Small expressions in a normal form, to see through the different ways of writing one thing.
#pragma once
#include <boost/container/small_vector.hpp>

#include "compiler/solve/walk.h"

namespace nnm::solve {

/// A number times whole powers, which may be negative, of expressions that are not looked into.
struct Monomial {
  struct Power {
    ExprId base;
    int exponent;
    bool operator==(const Power&) const = default;
  };

  double number = 1;
  boost::container::small_vector<Power, 2> powers;

  bool is_like(const Monomial& other) const;
  Term term(model::Expressions& pool) const;
};

Monomial operator*(Monomial a, const Monomial& b);
Monomial operator/(const Monomial& a, Monomial b);

/// A sum of unlike monomials. Its order follows the source and not the ids, which other parts of a model can affect.
using Polynomial = std::vector<Monomial>;

/// Whether two numbers differ by no more than the rounding of a few operations.
bool nearly_equal(double a, double b);

/// The monomial by which `b` must be multiplied to give `a`.
std::optional<Monomial> ratio(const Polynomial& a, const Polynomial& b);

class Polynomials {
 public:
  /// Any part that would make the form large stays whole, as a base.
  const Polynomial& operator()(Term term);

 private:
  Polynomial compute(Term term) const;

  Memo<Polynomial> known_;
};

}  // namespace nnm::solve
