#pragma once
#include <boost/dynamic_bitset.hpp>

#include "compiler/solve/derivative.h"

namespace nnm::solve {

/// How expressions depend on a list of leaves, the unknowns. A linear one is its intercept plus, for each unknown, its
/// slope times that unknown.
class LinearForms {
 public:
  struct Shape {
    boost::dynamic_bitset<> mentions;
    boost::dynamic_bitset<> curved;  ///< The unknowns in which it is not linear, even with the others fixed.
    bool linear = true;              ///< In all the unknowns together.
  };

  explicit LinearForms(const std::vector<Term>& unknowns);
  LinearForms(const LinearForms&) = delete;
  LinearForms& operator=(const LinearForms&) = delete;

  const Shape& shape(Term term);
  /// The unknowns that `term` mentions, in ascending order.
  std::vector<size_t> mentioned(Term term);
  /// The partial derivative, whether or not `term` is linear.
  Term slope(Term term, size_t unknown) { return slopes_[unknown](term); }
  /// The value with one unknown at zero, for a term that is linear in it.
  Term intercept(Term term, size_t unknown) { return intercepts_[unknown](term); }
  /// The value with every unknown at zero, for a linear term.
  Term intercept(Term term) { return intercepts_.back()(term); }

 private:
  Shape compute(Term term) const;

  std::unordered_map<ExprId, size_t> positions_;
  Memo<Shape> shapes_;
  std::vector<Derivative> slopes_;
  std::vector<Rewriter> intercepts_;  ///< For each unknown, then for all of them.
};

}  // namespace nnm::solve
