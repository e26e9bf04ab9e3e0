#include "compiler/solve/system.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/model/traverse.h"
#include "compiler/solve/stage_time.h"

namespace nnm::solve {
namespace {

std::optional<Term> held_condition(model::Model& model, const model::Variable& variable) {
  if (!variable.held_until) return std::nullopt;
  auto& pool = model.expressions;
  const Term until(pool, model.value_of(*variable.held_until));
  const Term step(pool, pool.convert(pool.intern({.op = Op::Step, .type = model::Type::Int}), until->type));
  return call(Op::LessEqual, step, until);
}

/// The variables that a group's spike condition depends on.
std::set<model::VariableId> spike_variables(const model::Model& model, const model::Group& group) {
  const model::Population* population = group.population();
  if (population == nullptr || !population->firing) return {};
  const model::Firing& firing = *population->firing;
  const auto variables =
      mentioned_variables(model, model::Block{{{}, model::If{firing.condition, firing.before_test, {}}}});
  return {variables.begin(), variables.end()};
}

/// Moves the noise out of each drift.
bool separate_noise(StepBuilder& builder, std::vector<State>& states, Diagnostics& diagnostics) {
  const auto is_noisy = [&](Term term) { return builder.variation(term).noisy; };
  std::vector<Term> drifts;
  for (const State& state : states) drifts.push_back(state.drift);
  std::vector<Term> noises =
      reached(drifts, [&](Term term) { return is_noisy(term) ? all_operands(term) : Operands{}; });
  std::erase_if(noises, [](Term term) { return term->op != Op::Noise; });

  LinearForms forms(noises);
  bool all_linear = true;
  for (State& state : states) {
    if (!is_noisy(state.drift)) continue;
    if (forms.shape(state.drift).linear) {
      for (const size_t k : forms.mentioned(state.drift))
        state.noises.push_back({noises[k]->site(), forms.slope(state.drift, k)});
      state.drift = forms.intercept(state.drift);
    }
    if (is_noisy(state.drift) || std::ranges::any_of(state.noises, is_noisy, &State::Noise::amplitude)) {
      all_linear = false;
      diagnostics.error(state.span, "nonlinear-noise", fmt::format("`noise` does not enter `{}'` linearly", state.name))
          .help(
              "white noise can only be scaled and added, as in `sigma * noise`; to put it through a function, "
              "filter it in an equation of its own first, or use `normal(0, 1)` for one number each step");
    }
  }
  return all_linear;
}

void link_states(System& system) {
  for (size_t k = 0; k < system.states.size(); ++k) {
    State& state = system.states[k];
    auto mentions = system.forms->shape(state.drift).mentions;
    for (const State::Noise& noise : state.noises) mentions |= system.forms->shape(noise.amplitude).mentions;
    mentions.reset(k);
    for (size_t read = mentions.find_first(); read < mentions.size(); read = mentions.find_next(read)) {
      state.reads.push_back(read);
      system.states[read].readers.push_back(k);
    }
  }
}

}  // namespace

std::optional<System> System::analyse(StepBuilder& builder, model::GroupId group, Diagnostics& diagnostics) {
  model::Model& model = builder.model();
  const std::vector<model::Equation>& equations = model[group].equations;
  std::vector<Term> derivatives;
  for (const model::Equation& equation : equations) derivatives.emplace_back(model.expressions, equation.derivative);
  fix_time_in_jumps(derivatives);

  const auto deciding = spike_variables(model, model[group]);
  System system;
  for (size_t k = 0; k < equations.size(); ++k) {
    const model::Variable& variable = model[equations[k].variable];
    system.states.push_back({.name = variable.name,
                             .span = equations[k].span,
                             .value = Term(model.expressions, model.value_of(equations[k].variable)),
                             .drift = derivatives[k],
                             .held = held_condition(model, variable),
                             .decides_spike = deciding.contains(equations[k].variable)});
  }
  if (!separate_noise(builder, system.states, diagnostics)) return std::nullopt;
  system.forms = std::make_unique<LinearForms>(system.values());
  link_states(system);
  return system;
}

std::vector<Term> System::values() const {
  std::vector<Term> result;
  for (const State& state : states) result.push_back(state.value);
  return result;
}

bool System::is_noisy(const Members& members) const {
  return std::ranges::any_of(members, [&](size_t k) { return !states[k].noises.empty(); });
}

Rewriter System::stage(double fraction, const std::vector<Term>& values) const {
  auto& pool = states.front().value.pool();
  std::unordered_map<ExprId, Term> replacements{{time_at(pool, 1).id(), time_at(pool, fraction)}};
  for (size_t k = 0; k < values.size(); ++k) replacements.emplace(states[k].value.id(), values[k]);
  return substitution(std::move(replacements));
}

Members System::closure(const Members& members, Members State::* links) const {
  std::set<size_t> found(members.begin(), members.end());
  for (Members pending = members; !pending.empty();) {
    const State& state = states[pending.back()];
    pending.pop_back();
    for (const size_t next : state.*links)
      if (found.insert(next).second) pending.push_back(next);
  }
  return {found.begin(), found.end()};
}

Term normal_draw(model::Model& model, model::SiteId site) {
  model[site].distribution = model::Distribution::Normal;
  model[site].renewal = model::Site::Renewal::EachStep;
  auto& pool = model.expressions;
  return {pool,
          pool.intern({.op = Op::Draw, .id = static_cast<int64_t>(site), .operands = {pool.real(0), pool.real(1)}})};
}

}  // namespace nnm::solve
