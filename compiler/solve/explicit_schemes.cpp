#include "compiler/solve/relaxation.h"
#include "compiler/solve/schemes.h"

namespace nnm::solve {
namespace {

std::vector<Term> relax_all(const Part& part, Rewriter stage) {
  std::vector<Term> next;
  for (size_t i = 0; i < part.size(); ++i)
    next.push_back(relax(part.system, part.members[i], part.derivatives[i], stage, part.builder.dt()));
  return next;
}

/// What each member would gain in a whole step at the slope it has at `stage`.
std::vector<Term> increments(const Part& part, Rewriter stage, const std::string& suffix) {
  std::vector<Term> result;
  for (size_t i = 0; i < part.size(); ++i)
    result.push_back(part.builder.let(part.state(i).name + suffix, part.builder.dt() * stage(part.derivatives[i])));
  return result;
}

/// The stage at `fraction` of the step, reached along `slopes`.
Rewriter stage_along(const Part& part, const std::vector<Term>& slopes, double fraction, const std::string& suffix) {
  std::vector<Term> values = fraction < 1 ? part.middle : part.end;
  for (size_t i = 0; i < part.size(); ++i) {
    const State& state = part.state(i);
    values[part.members[i]] =
        part.builder.let(state.name + suffix, state.unless_held(state.value + fraction * slopes[i]));
  }
  return part.system.stage(fraction, values);
}

/// Whether the stages stayed in bounds. The upswing of an exponential spike reaches infinity within one step, and the
/// stages beyond it would leave nonsense in the variables that the spike does not reset.
Term stayed_bounded(const Part& part, const std::vector<Term>& first, const std::vector<Term>& last) {
  constexpr double runaway_growth = 100;
  auto& pool = part.builder.model().expressions;
  Term bounded(pool, pool.boolean(true));
  for (size_t i = 0; i < part.size(); ++i) {
    const State& state = part.state(i);
    if (!state.decides_spike || !part.system.forms->shape(state.drift).curved.test(part.members[i])) continue;
    const Term limit = runaway_growth * (call(Op::Abs, state.value) + call(Op::Abs, first[i]));
    bounded = call(Op::And, bounded, call(Op::LessEqual, call(Op::Abs, last[i]), limit));
  }
  return bounded;
}

}  // namespace

std::vector<Term> euler(const Part& part) {
  Rewriter start = part.system.stage(0);
  std::vector<Term> next;
  for (size_t i = 0; i < part.size(); ++i)
    next.push_back(part.state(i).value + part.builder.dt() * start(part.derivatives[i]));
  return next;
}

std::vector<Term> exponential_euler(const Part& part) { return relax_all(part, part.system.stage(0)); }

std::vector<Term> exponential_midpoint(const Part& part) {
  // The estimate need only be first order, so it may share what depends on the time in mid-step with the real step.
  Rewriter estimate = part.system.stage(0.5);
  std::vector<Term> middle = part.middle;
  for (size_t i = 0; i < part.size(); ++i) {
    const State& state = part.state(i);
    if (state.readers.empty()) continue;
    const Term value = relax(part.system, part.members[i], part.derivatives[i], estimate, 0.5 * part.builder.dt());
    middle[part.members[i]] = part.builder.let(state.name + ".middle", state.unless_held(value));
  }
  return relax_all(part, part.system.stage(0.5, middle));
}

std::vector<Term> runge_kutta(const Part& part) {
  const std::vector<Term> k1 = increments(part, part.system.stage(0), ".k1");
  const std::vector<Term> k2 = increments(part, stage_along(part, k1, 0.5, ".2"), ".k2");
  const std::vector<Term> k3 = increments(part, stage_along(part, k2, 0.5, ".3"), ".k3");
  const std::vector<Term> k4 = increments(part, stage_along(part, k3, 1, ".4"), ".k4");
  const Term bounded = stayed_bounded(part, k1, k4);
  std::vector<Term> next;
  for (size_t i = 0; i < part.size(); ++i) {
    // Summed apart, so that the state is rounded once.
    const Term total = part.builder.let(part.state(i).name + ".total",
                                        select(bounded, k1[i] + k4[i] + 2 * (k2[i] + k3[i]), 6 * k1[i]));
    next.push_back(part.state(i).value + (1.0 / 6) * total);
  }
  return next;
}

}  // namespace nnm::solve
