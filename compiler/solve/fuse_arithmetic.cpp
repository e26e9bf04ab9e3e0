#include "compiler/solve/rearrange.h"

namespace nnm::solve {
namespace {

bool is_product(Term term) { return term.magnitude()->op == Op::Multiply; }

Term fused(Term product, Term rest) {
  const Term first = product.magnitude().operand(0);
  return call(Op::MultiplyAdd, product.is_negative() ? -first : first, product.magnitude().operand(1), rest);
}

}  // namespace

void fuse_arithmetic(std::span<Term> roots) {
  std::unordered_map<ExprId, size_t> quotients;
  for (const Term term : reached(roots, smooth_operands))
    if (term->op == Op::Divide) ++quotients[term->operands[1]];

  Rewriter rewrite(smooth_operands, [&](Term original, Term term) {
    if (term->type != model::Type::Real || term->op != original->op) return term;
    if (term->op == Op::Divide && quotients[original->operands[1]] > 1) return term.operand(0) * (1 / term.operand(1));
    if (term->op != Op::Add && term->op != Op::Subtract) return term;
    const Term a = term.operand(0);
    const Term b = term->op == Op::Add ? term.operand(1) : -term.operand(1);
    if (is_product(b)) return fused(b, a);
    return is_product(a) ? fused(a, b) : term;
  });
  for (Term& root : roots) root = rewrite(root);
}

}  // namespace nnm::solve
