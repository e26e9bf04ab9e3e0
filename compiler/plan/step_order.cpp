// Puts the parts of a step in order, around the scheduler.
#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

using runtime::NetworkService;

namespace {

/// The time to compile a kernel grows faster than its length, so a step of many passes becomes several routines.
Block cut_if_long(Composer& make, Block step) {
  // Copies do enough work to repay the time, and their passes are yet to be fused.
  const int most_passes = make.model.copies ? 64 : 16;
  constexpr ptrdiff_t statements_in_a_part = 12;
  int passes = 0;
  model::for_each_statement(
      step, [&](const model::Statement& statement) { passes += make.plan.operation_of(statement) != nullptr ? 1 : 0; });
  if (passes <= most_passes) return step;
  Block calls;
  for (auto first = step.begin(); first != step.end();) {
    const auto last = std::ranges::next(first, statements_in_a_part, step.end());
    calls.push_back(make.invoke(make.add_routine("part of a step", Block(std::exchange(first, last), last))));
  }
  return calls;
}

bool has_divided_input(const Composer& make, GroupId population) {
  return std::ranges::any_of(make.plan.layouts, [&](const auto& entry) {
    return entry.second.share && entry.second.share->all_targets.population == make.model.owner_of(population);
  });
}

}  // namespace

VariableId Network::arriving(VariableId variable) {
  const auto [entry, is_new] = arriving_.try_emplace(variable);
  const model::Variable& receiver = make.model[variable];
  if (is_new) entry->second = make.id(make.field(receiver.group.value(), receiver.name, Type::Real, receiver.is_time));
  return entry->second;
}

Block Network::collection(GroupId population) {
  Block code;
  for (const auto& [variable, gathered] : arriving_) {
    if (make.model[variable].group != population) continue;
    const ExprId own = make.model.value_of(variable);
    ExprId sum = make.apply(Op::Add, {own, make.model.value_of(gathered)});
    if (const auto until = make.model[variable].held_until)
      sum = make.apply(Op::Select,
                       {make.apply(Op::LessEqual, {make.leaf(Op::Step), make.model.value_of(*until)}), own, sum});
    // Adding 0 would change -0, and ranks collect at times when one process knows that nothing was sent.
    if (!make.model.is_stepwise)
      sum = make.apply(Op::Select, {make.apply(Op::Equal, {make.model.value_of(gathered), make.real(0)}), own, sum});
    append(code, {make.assign(own, sum), make.assign(make.model.value_of(gathered), make.real(0))});
  }
  return code;
}

void Network::advance_cables(Block& out) {
  std::set<VariableId> changed;
  for (const auto& [id, plan] : plan_.populations) {
    if (!plan.is_in_lockstep) continue;
    if (const model::Cable* cable = make.model[id].cable()) changed.insert(cable->voltage);
    for (const Block* code : {&plan.currents, &plan.states, &plan.step})
      if (code != &plan.step || make.model[id].patch() != nullptr)
        std::ranges::copy(model::assigned_variables(make.model, *code), std::inserter(changed, changed.end()));
  }
  if (changed.empty()) return;
  out.push_back(make.perform(Request{NetworkService::AdvanceCables}));
  fresh.expire(changed, out);
}

void Network::compose_steps() {
  model::Model& model = make.model;
  Block synapse_integration;
  Block before_synapse_handlers;
  Block synapse_handlers;
  Block arrivals;
  Block after;
  for (const auto& [id, synapses] : synapses_) {
    synapses->integrate(at_start_, synapse_integration);
    synapses->run_step_handlers(before_synapse_handlers, synapse_handlers);
    synapses->handle_arrivals(arrivals);
  }
  for (const bool are_arrivals : {true, false})
    for (const auto& [id, synapses] : synapses_) synapses->handle_firing(are_arrivals, after);
  Block firing;
  if (model.is_stepwise) fire_stepwise(firing);
  rewrite_protocol();
  fresh.finish();
  for (const auto& [id, synapses] : synapses_) synapses->share_dependents();

  advance_cables(integration_);
  Block before;
  for (const History& history : histories_) {
    if (model.copies) refuse_idle_past(history, before);
    fresh.refresh(history.derived, before);
  }
  append(before, std::move(at_start_));
  before.push_back(make.perform(Advance{}));
  fresh.expire_timed(before);
  for (const History& history : histories_) {
    const ExprId next = make.apply(Op::Add, {history.newest, make.integer(1)});
    before.push_back(make.assign(
        history.newest, make.apply(Op::Select, {make.apply(Op::Less, {next, history.depth}), next, make.integer(0)})));
  }
  for (Block* part : {&synapse_integration, &integration_, &before_handlers_, &neuron_handlers_,
                      &before_synapse_handlers, &synapse_handlers, &arrivals})
    append(before, std::move(*part));

  std::set<VariableId> changed_by_kernels;
  Block late_collection;
  for (auto& [id, plan] : plan_.populations) {
    make.span = model[id].span;
    // Every rank steps all of a population that is in lockstep, so each needs what the others' synapses have sent.
    if (is_in_lockstep(id) && has_divided_input(make, id))
      for (const auto& [variable, gathered] : arriving_)
        if (model[variable].group == id)
          for (Block* code : {&before, &late_collection})
            code->push_back(make.perform(RankRequest{runtime::RankService::Spread, id, {gathered}}));
    if (!model.is_stepwise) make.pass(id, collection(id), late_collection);
    is_in_lockstep(id) ? make.pass(id, collection(id), before) : append(plan.step, collection(id));
    plan.receives_on_request = is_in_lockstep(id) && !before_firing_.empty() && !plan.ports.empty();
    if (plan.receives_on_request) {
      before.push_back(make.perform(Request{NetworkService::Deliver, id}));
      for (Port& port : plan.ports) port.has_inbox = false;
    }
    std::set<VariableId> ports;
    for (const Port& port : plan.ports) ports.insert(port.variable);
    if (plan.receives_on_request) fresh.expire(ports, before);
    const model::Population& population = *model[id].population();
    Block code = plan.step;
    if (population.firing) append(code, population.firing->on_spike);
    for (const VariableId variable : model::assigned_variables(model, code)) changed_by_kernels.insert(variable);
    if (population.replay) changed_by_kernels.insert({population.spike_count, population.last_spike});
    changed_by_kernels.merge(ports);
  }
  append(before, std::move(before_firing_));
  append(before, std::move(firing));

  // Only what sends at the end of a step needs collecting then.
  const ExprId has_sent = make.global("has sent", Type::Bool);
  if (!late_collection.empty()) {
    after.insert(after.begin(), make.assign(has_sent, make.boolean(false)));
    after.push_back(make.when(has_sent, std::move(late_collection)));
    for (const auto& [variable, gathered] : arriving_) make.plan.dependents[gathered].push_back(make.id(has_sent));
  }
  Block expiry;
  fresh.expire(changed_by_kernels, expiry);
  after.insert(after.begin(), expiry.begin(), expiry.end());
  if (synapses_.empty() && lockstep_.empty()) return;
  Block parts = cut_if_long(make, std::move(before));
  make.plan.routines[before_step_].body = std::move(parts);
  make.plan.before_step = before_step_;
  if (!after.empty()) make.plan.after_step = make.add_routine("after step", std::move(after));
}

}  // namespace nnm::plan
