#include "compiler/solve/walk.h"

namespace nnm::solve {

Term Rewriter::operator()(Term root) {
  return results_.get(root, descend_, [&](Term term) {
    return change_(term, with_operands(term, descend_(term), [&](Term operand) { return results_[operand.id()]; }));
  });
}

Rewriter substitution(std::unordered_map<ExprId, Term> replacements) {
  return {stage_operands, [replacements = std::move(replacements)](Term original, Term rebuilt) {
            const auto found = replacements.find(original.id());
            return found == replacements.end() ? rebuilt : found->second;
          }};
}

std::vector<Term> reached(std::span<const Term> roots, const Descent& descend) {
  std::vector<Term> order;
  Memo<bool> seen;
  for (const Term root : roots)
    seen.get(root, descend, [&](Term term) {
      order.push_back(term);
      return true;
    });
  return order;
}

}  // namespace nnm::solve
