#include "compiler/solve/closed_form.h"

#include "compiler/model/usage.h"
#include "compiler/solve/linear_form.h"

namespace nnm::solve {

std::optional<std::vector<ExprId>> closed_form(model::Model& model, std::span<const model::Equation> equations,
                                               ExprId elapsed) {
  model::Expressions& pool = model.expressions;
  std::vector<Term> states;
  std::vector<Term> derivatives;
  for (const model::Equation& equation : equations) {
    states.emplace_back(pool, model.value_of(equation.variable));
    derivatives.emplace_back(pool, equation.derivative);
  }
  LinearForms forms(states);
  const auto is_constant = [&](Term term) { return !model::changes_while_running(model, term.id()); };
  const Term time(pool, elapsed);
  std::vector<ExprId> values;
  for (size_t k = 0; k < states.size(); ++k) {
    if (!forms.shape(derivatives[k]).linear) return std::nullopt;
    const Term rate = forms.slope(derivatives[k], k);
    const Term drive = forms.intercept(derivatives[k]);
    if (!is_constant(rate) || !is_constant(drive)) return std::nullopt;
    Term value = rate.is(0) ? states[k] : states[k] * call(Op::Exp, rate * time);
    if (!drive.is(0)) value = states[k] + (rate * states[k] + drive) * time * call(Op::Exprel, rate * time);
    for (const size_t other : forms.mentioned(derivatives[k])) {
      if (other == k) continue;
      const Term coupling = forms.slope(derivatives[k], other);
      const Term source = derivatives[other];
      const bool decays_freely =
          forms.shape(source).linear && forms.intercept(source).is(0) && forms.mentioned(source) == std::vector{other};
      if (!decays_freely || !is_constant(coupling)) return std::nullopt;
      // Written with the slower rate outside, so that nothing overflows and equal rates are no special case.
      const Term other_rate = forms.slope(source, other);
      value = value + coupling * states[other] * time * call(Op::Exp, call(Op::Max, rate, other_rate) * time) *
                          call(Op::Exprel, -call(Op::Abs, rate - other_rate) * time);
    }
    values.push_back(value.id());
  }
  return values;
}

}  // namespace nnm::solve
