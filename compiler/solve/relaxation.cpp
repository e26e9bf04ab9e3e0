#include "compiler/solve/relaxation.h"

namespace nnm::solve {

Term relax(System& system, size_t state, Term derivative, Rewriter& stage, Term duration) {
  LinearForms& forms = *system.forms;
  const auto mentions_state = [&](Term term) { return forms.shape(term).mentions.test(state); };

  // Factors around the whole, such as the time constant in `(target - x) / tau`, go with the duration.
  Term scale = duration;
  Term inner = derivative;
  while (mentions_state(inner)) {
    size_t kept = 0;
    if (inner->op == Op::Negate) {
      scale = -scale;
    } else if (inner->op == Op::Divide) {
      scale = scale / stage(inner.operand(1));
    } else if (inner->op == Op::Multiply) {
      kept = mentions_state(inner.operand(0)) ? 0 : 1;
      scale = scale * stage(inner.operand(1 - kept));
    } else {
      break;
    }
    inner = inner.operand(kept);
  }

  const Term x = system.states[state].value;
  const Term slope = stage(forms.slope(inner, state));
  const Term intercept = stage(forms.intercept(inner, state));
  const Term exponent = scale * slope;
  // Where the steady state is safe to write down, this form saves a division.
  if (intercept.is(0) || slope.number().value_or(0) != 0)
    return x + (x + intercept / slope) * call(Op::Expm1, exponent);
  return x + (exponent * x + scale * intercept) * call(Op::Exprel, exponent);
}

}  // namespace nnm::solve
