#pragma once
#include "compiler/solve/walk.h"

namespace nnm::solve {

/// Symbolic differentiation with respect to one leaf. Jumps, table look-ups and draws count as flat.
class Derivative {
 public:
  /// `mentions` says whether an expression depends on the leaf, so that the rest of the graph is never visited.
  Derivative(Term leaf, std::function<bool(Term)> mentions) : leaf_(leaf), mentions_(std::move(mentions)) {}
  Term operator()(Term term);

 private:
  bool is_flat(Term term) const;
  Term compute(Term term) const;

  Term leaf_;
  std::function<bool(Term)> mentions_;
  Memo<Term> known_;
};

}  // namespace nnm::solve
