#include "compiler/solve/stage_time.h"

#include <functional>
#include <map>

namespace nnm::solve {
namespace {

/// A part of the step that is well away from where the operation is likely to jump.
std::optional<double> fixed_fraction(Op op) {
  switch (op) {
    // These only make sense on a step, as in `signal[t / dt]`.
    case Op::Equal:
    case Op::Whole: return 0;
    // `round(t / dt)` jumps in mid-step.
    case Op::Round:
    case Op::Steps: return 0.25;
    case Op::Less:
    case Op::LessEqual:
    case Op::Sign:
    case Op::Floor:
    case Op::Ceil:
    case Op::FloorDivide:
    case Op::Draw: return 0.5;
    default: return std::nullopt;
  }
}

}  // namespace

Term time_at(model::Expressions& pool, double fraction) {
  return {pool, pool.intern({.op = Op::Time, .number = fraction - 1})};
}

void fix_time_in_jumps(std::span<Term> derivatives) {
  std::map<double, Rewriter> at_fraction;
  const auto descend = [](Term term) { return term->op == Op::Over ? Operands{} : all_operands(term); };
  Rewriter fix(descend, [&](Term /*original*/, Term term) {
    const auto fraction = fixed_fraction(term->op);
    if (!fraction) return term;
    auto& pool = term.pool();
    Rewriter& at = at_fraction.try_emplace(*fraction, substitution({{time_at(pool, 1).id(), time_at(pool, *fraction)}}))
                       .first->second;
    return with_operands(term, all_operands(term), std::ref(at));
  });
  for (Term& derivative : derivatives) derivative = fix(derivative);
}

}  // namespace nnm::solve
