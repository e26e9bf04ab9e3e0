#include "compiler/solve/rearrange.h"

#include "compiler/model/traverse.h"

namespace nnm::solve {

Operands smooth_operands(Term term) {
  if (term->type != model::Type::Real) return {};
  switch (term->op) {
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::Divide:
    case Op::Negate:
    case Op::MultiplyAdd:
    case Op::Min:
    case Op::Max:
    case Op::Abs:
    case Op::Exp:
    case Op::Expm1:
    case Op::Exprel:
    case Op::Bernoulli:
    case Op::Sin:
    case Op::Cos:
    case Op::Tanh:
    case Op::Erf: return all_operands(term);
    case Op::Select: return all_operands(term).subspan(1);
    default: return {};
  }
}

void rearrange(StepBuilder& builder, const Options& options) {
  model::Block& advance = builder.block(Phase::Advance);
  std::vector<Term> roots;
  for (const ExprId root : model::expressions_of(advance)) roots.emplace_back(builder.model().expressions, root);
  if (options.rearrange) {
    share_exponentials(builder, roots);
    collect_terms(builder, roots);
  }
  hoist_constants(builder, roots);
  if (options.rearrange) fuse_arithmetic(roots);
  auto next = roots.begin();
  model::for_each_expression(advance, [&](ExprId& root) { root = (next++)->id(); });
}

}  // namespace nnm::solve
