// Populations that see each other within a step, and so are stepped by routines.
#include <algorithm>
#include <bit>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/solving.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

using runtime::NetworkService;

void Network::find_lockstep() {
  model::Model& model = make.model;
  const auto note_reads = [&](ExprId root, std::optional<GroupId> reader) {
    for (const ExprId id : model.expressions.reachable({&root, 1})) {
      const model::Expr& expr = model[id];
      const bool is_input = expr.op == Op::Own && fresh.is_derived(expr.variable());
      const bool is_other = (expr.op == Op::Over && model::changes_while_running(model, id)) ||
                            expr.op == Op::SpikeTimes || expr.op == Op::SpikeIndices;
      if (!is_input && !is_other) continue;
      if (reader) lockstep_.insert(model.owner_of(*reader));
      if (expr.op == Op::Over && model[expr.group()].population() != nullptr)
        lockstep_.insert(model.owner_of(expr.group()));
    }
  };
  for (size_t index = 0; index < model.groups.size(); ++index) {
    const auto id = static_cast<GroupId>(index);
    model::Group& group = model[id];
    if (const model::Population* population = group.population()) {
      if (population->asynchronous || model.is_stepwise) lockstep_.insert(model.owner_of(id));
      model::for_each_expression(group, [&](ExprId& root) { note_reads(root, id); });
      continue;
    }
    // The cable's kernel would add what is sent to a segment before the cell's handlers have run.
    for (const model::Handler& handler : group.connection()->handlers)
      model::for_each_statement(handler.body, [&](const model::Statement& statement) {
        const auto* send = std::get_if<model::Send>(&statement.node);
        if (send == nullptr || !send->segment) return;
        const GroupId cells = model.owner_of(model[send->variable].group.value());
        if (!model[cells].on_step.empty()) lockstep_.insert(cells);
      });
    // Wiring and first values are evaluated before the run.
    model::Group code{.equations = group.equations,
                      .on_step = group.on_step,
                      .kind = model::Connection{.handlers = group.connection()->handlers}};
    model::for_each_expression(code, [&](ExprId& root) { note_reads(root, std::nullopt); });
  }
  for (const auto& [id, synapses] : synapses_)
    synapses->for_each_moved_equation([&, &synapses = synapses](const model::Equation& equation) {
      if (model::changes_while_running(model, equation.derivative))
        for (const VariableId read : model::mentioned_variables(model, equation.derivative))
          if (const auto owner = model[read].group;
              owner && model[*owner].population() != nullptr && !synapses->keeps(read))
            lockstep_.insert(model.owner_of(*owner));
    });
  for (const auto& [variable, sum] : sums_) note_reads(sum.value, std::nullopt);
  for (const History& history : histories_) note_reads(history.values, std::nullopt);
}

Block Network::integrate(GroupId id, std::vector<model::Equation> equations, model::Method method, Block& before,
                         std::string& chosen) {
  model::Group& group = make.model[id];
  std::swap(group.equations, equations);
  std::swap(group.method, method);
  auto integration = solve::integrate(make.model, id, solving(options), diagnostics);
  group.equations = std::move(equations);
  group.method = method;
  if (!integration) return {};
  chosen = integration->method + " (" + integration->reason + ")";

  keep_prepared(id, std::move(integration->prepare_shared), std::move(integration->prepare_each), before);
  return std::move(integration->advance);
}

void Network::keep_prepared(GroupId id, PopulationPlan& plan) {
  keep_prepared(id, std::exchange(plan.prepare_shared, {}), std::exchange(plan.prepare_each, {}), at_start_);
}

void Network::keep_prepared(GroupId id, Block shared, Block each, Block& before) {
  const model::Group& group = make.model[id];
  Block reads = shared;
  append(reads, each);
  if (reads.empty()) return;
  const size_t derived = fresh.add("coefficients of " + group.name, model::assigned_variables(make.model, reads),
                                   Routine::Use::Occasional);
  Block body;
  make.pass(id, std::move(shared), body, make.integer(0), true);
  if (group.population() != nullptr)
    make.pass(id, std::move(each), body, std::nullopt, true);
  else if (!each.empty())
    body.push_back(make.perform(SynapsePass{.group = id, .body = std::move(each), .is_exact = true}));
  fresh.define(derived, reads, std::move(body));
  fresh.refresh(derived, before);
}

void Network::adopt(GroupId id, PopulationPlan& plan) {
  model::Group& group = make.model[id];
  auto& population = std::get<model::Population>(group.kind);
  make.span = group.span;
  std::vector<ExprId*> roots;
  for (model::Equation& equation : group.equations) roots.push_back(&equation.derivative);
  for (model::Current& current : population.currents) roots.push_back(&current.value);
  keep_what_is_read(std::exchange(roots, {}), at_start_);
  if (population.patch) return snapshot(group.on_step, at_start_);
  if (!population.cable && !group.equations.empty())
    make.pass(id, integrate(id, group.equations, group.method, at_start_, plan.integrator), integration_);
  Block handlers = std::exchange(group.on_step, {});
  if (population.asynchronous) {
    update_asynchronously(id, std::move(handlers), neuron_handlers_);
  } else {
    snapshot(handlers, before_handlers_);
    make.pass(id, std::move(handlers), neuron_handlers_);
  }

  // What remains for the population's own kernel reads copies that are made last.
  model::Group rest{.kind = model::Population{
                        .size = population.size, .firing = population.firing, .backgrounds = population.backgrounds}};
  model::for_each_expression(rest, [&](ExprId& root) { roots.push_back(&root); });
  keep_what_is_read(roots, before_firing_);
  population.firing = std::get<model::Population>(rest.kind).firing;
  population.backgrounds = std::get<model::Population>(rest.kind).backgrounds;
}

void Network::update_asynchronously(GroupId id, Block body, Block& out) {
  model::Model& model = make.model;
  const ExprId size = make.size_of(id);
  const ExprId order = make.global("order", Type::Int, 1);
  const ExprId turn = make.global("turn", Type::Int);
  const ExprId neuron = make.global("neuron", Type::Int);
  const ExprId stream =
      make.integer(std::bit_cast<int64_t>(model[model[id].population()->asynchronous.value()].stream));
  out.push_back(make.assign(order, make.fill(make.integer(0), {&size, 1})));
  out.push_back(make.perform(Request{NetworkService::Shuffle, std::nullopt, {order, size, stream}}));

  // An input that the updates themselves change is summed afresh for the one neuron, into a variable of its own.
  Block each{make.assign(neuron, make.element(order, {turn}))};
  const std::vector<VariableId> changed = model::assigned_variables(model, body);
  model::Rewriter own_sums(model, [&](ExprId part) -> std::optional<ExprId> {
    if (model[part].op == Op::Over) return part;
    const auto found = model[part].op == Op::Own ? sums_.find(model[part].variable()) : sums_.end();
    if (found == sums_.end()) return std::nullopt;
    const Sum& sum = found->second;
    const auto is_changed = [&](VariableId read) { return std::ranges::binary_search(changed, read); };
    if (std::ranges::none_of(model::mentioned_variables(model, sum.value), is_changed)) return part;
    const ExprId latest = make.field(id, model[found->first].name, Type::Real);
    fresh.ensure(sum.value, each);
    synapses_.at(sum.connection)
        ->sum(sum.value, sum.side, make.id(latest), {Domain::Kind::OfNeuron, sum.side, neuron}, each);
    return latest;
  });
  own_sums(body);
  snapshot(body, each, Copied::None);
  make.pass(id, std::move(body), each, neuron);
  append(out, make.count(turn, size, std::move(each)));
}

}  // namespace nnm::plan
