// Walks over parts of the expression graph. They use no recursion, and remember their results between roots.
#pragma once
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "compiler/solve/term.h"

namespace nnm::solve {

/// The operands that a walk goes into: all of an expression's, none, or those from some position on.
using Operands = std::span<const ExprId>;
using Descent = std::function<Operands(Term)>;

inline Operands all_operands(Term term) { return {term->operands.data(), term->operands.size()}; }

/// Stops at what has one value for the whole of a step: a draw, and the values of other elements.
inline Operands stage_operands(Term term) {
  return term->op == Op::Draw || term->op == Op::Over ? Operands{} : all_operands(term);
}

/// A result for each expression, computed from those of its operands.
template <class Result>
class Memo {
 public:
  template <class Descend, class Compute>
  const Result& get(Term root, const Descend& descend, const Compute& compute) {
    if (const auto known = results_.find(root.id()); known != results_.end()) return known->second;
    std::vector<std::pair<ExprId, bool>> pending{{root.id(), false}};
    while (!pending.empty()) {
      const auto [id, operands_done] = pending.back();
      pending.pop_back();
      const Term term(root.pool(), id);
      if (operands_done) {
        results_.emplace(id, compute(term));
      } else if (!results_.contains(id)) {
        pending.emplace_back(id, true);
        const Operands operands = descend(term);
        for (size_t k = operands.size(); k-- > 0;) pending.emplace_back(operands[k], false);
      }
    }
    return results_.at(root.id());
  }

  /// The result for an operand that the walk went into.
  const Result& operator[](ExprId id) const { return results_.at(id); }

 private:
  std::unordered_map<ExprId, Result> results_;
};

/// `term` with each of `operands`, which are its last, replaced.
template <class Replace>
Term with_operands(Term term, Operands operands, const Replace& replace) {
  auto all = term->operands;
  for (size_t k = all.size() - operands.size(); k < all.size(); ++k) all[k] = replace(Term(term.pool(), all[k])).id();
  return {term.pool(), term.pool().rebuild(term.id(), {all.data(), all.size()})};
}

class Rewriter {
 public:
  /// Gets an expression, and the same with its operands rewritten.
  using Change = std::function<Term(Term original, Term rebuilt)>;

  Rewriter(Descent descend, Change change) : descend_(std::move(descend)), change_(std::move(change)) {}
  Term operator()(Term root);

 private:
  Descent descend_;
  Change change_;
  Memo<Term> results_;
};

/// Replaces leaves, except within draws and other elements.
Rewriter substitution(std::unordered_map<ExprId, Term> replacements);

/// Each expression that a walk from the roots reaches, operands first.
std::vector<Term> reached(std::span<const Term> roots, const Descent& descend);

}  // namespace nnm::solve
