#include "compiler/plan/safeguards.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/solve/slope.h"

namespace nnm::plan {
namespace {

/// In time constants of a junction. At this, nine tenths of a difference are left after a step, with the other sign.
constexpr int longest_coupled_step = 3;

/// Whether a neuron's spike, or code that could follow it, changes a variable directly.
std::set<VariableId> changed_by_spikes(const model::Model& model, GroupId id) {
  Block code = model[id].population()->firing.value().on_spike;
  append(code, model[id].on_step);
  const std::vector<VariableId> assigned = model::assigned_variables(model, code);
  std::set<VariableId> changed(assigned.begin(), assigned.end());
  for (const model::Group& other : model.groups)
    if (const model::Connection* connection = other.connection();
        connection != nullptr && connection->target_variable && connection->source.population == id)
      changed.insert(*connection->target_variable);
  return changed;
}

/// For each neuron, the step over the time constant that one coupling gives it, if that is constant during a run.
std::optional<ExprId> tightness(Composer& make, const Coupling& coupling) {
  model::Model& model = make.model;
  const GroupId id = model[coupling.input].group.value();
  const model::Expr& state = model[coupling.state];
  const ExprId pull = make.apply(Op::Negate, {make.apply(Op::Multiply, {make.leaf(Op::Dt), coupling.sum})});
  if (const model::Cable* cable = model[id].cable(); cable != nullptr && state.op == Op::At) {
    // The rest of the cell steadies a segment, so only the whole capacitance is sure to be too small.
    model::Expr total =
        model[make.reduce(model::Reduction::Sum, make.over(state.group(), model.value_of(cable->capacitance)))];
    total.rank = 1, total.number = 1;
    return make.apply(Op::Divide, {make.over(id, pull), model.expressions.intern(std::move(total))});
  }
  if (state.op != Op::Own) return std::nullopt;
  const auto equation = std::ranges::find(model[id].equations, state.variable(), &model::Equation::variable);
  if (equation == model[id].equations.end()) return std::nullopt;
  const ExprId gain = solve::slope_of(model, equation->derivative, coupling.input);
  if (model::changes_while_running(model, gain)) return std::nullopt;
  return make.over(id, make.apply(Op::Multiply, {pull, gain}));
}

}  // namespace

void refuse_repeated_spikes(model::Model& model) {
  model::Expressions& pool = model.expressions;
  for (size_t index = 0; index < model.groups.size(); ++index) {
    model::Group& group = model.groups[index];
    auto* population = std::get_if<model::Population>(&group.kind);
    if (population == nullptr || !population->firing) continue;
    model::Firing& firing = *population->firing;
    const std::vector<VariableId> tested = model::mentioned_variables(model, firing.condition);
    const std::set<VariableId> changed = changed_by_spikes(model, static_cast<GroupId>(index));
    const auto smooth = std::ranges::find_if(tested, [&](VariableId id) {
      return (population->cable && population->cable->voltage == id) ||
             std::ranges::count(group.equations, id, &model::Equation::variable) > 0;
    });
    if (smooth == tested.end() || model::mentions(model, firing.condition, {Op::Draw}) ||
        std::ranges::any_of(tested, [&](VariableId id) { return changed.contains(id); }))
      continue;
    const model::Refuse refusal{
        "repeated-spike",
        fmt::format("one spike of `{0}` would count at every step, as nothing resets `{1}`; write `spike when {1} "
                    "crosses …`, or reset it, or give a `refractory` time, which may be 0",
                    group.name, model[*smooth].name)};
    const ExprId earlier = pool.intern({.op = Op::Time, .number = -1.5});
    firing.on_spike.insert(
        firing.on_spike.begin(),
        {firing.span,
         model::If{pool.apply(Op::Less, {earlier, model.value_of(population->last_spike)}), {{firing.span, refusal}}}});
  }
}

void refuse_tight_couplings(Network& network, std::span<const Coupling> couplings, Block& out) {
  Composer& make = network.make;
  model::Model& model = make.model;
  std::map<GroupId, ExprId> totals;
  std::set<GroupId> connections;
  for (const Coupling& coupling : couplings) {
    const auto own = tightness(make, coupling);
    if (!own) continue;
    connections.insert(coupling.connection);
    if (const auto [total, is_new] = totals.emplace(model[coupling.input].group.value(), *own); !is_new)
      total->second = make.apply(Op::Add, {total->second, *own});
  }
  const auto count_tight = [&](GroupId population) {
    return make.reduce(model::Reduction::Sum,
                       make.apply(Op::Less, {make.real(longest_coupled_step), totals.at(population)}));
  };
  for (const GroupId id : connections) {
    const GroupId source = model[id].connection()->source.population,
                  target = model[id].connection()->target.population;
    // One that follows a steadier neuron does so accurately, however tightly.
    if (!totals.contains(source) || !totals.contains(target)) continue;
    make.span = model[id].span;
    const ExprId is_safe =
        source == target
            ? make.apply(Op::Less, {count_tight(source), make.real(2)})
            : make.apply(Op::Equal, {make.apply(Op::Min, {count_tight(source), count_tight(target)}), make.real(0)});
    const Block check{make.refuse_unless(
        is_safe, make.span, "unstable-step",
        fmt::format("a step lasts over {} time constants (capacitance over conductance) of the junctions in `{}`, so "
                    "its cells would swap values at each step; use a smaller `dt`",
                    longest_coupled_step, model[id].name))};
    const size_t derived = network.fresh.add("check of " + model[id].name, {}, Routine::Use::Occasional);
    Block body;
    network.fresh.ensure(check, body);
    append(body, check);
    network.fresh.define(derived, check, std::move(body));
    network.fresh.refresh(derived, out);
  }
}

}  // namespace nnm::plan
