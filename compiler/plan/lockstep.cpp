// The order of a step in which neurons see each other.
#include <algorithm>
#include <array>
#include <bit>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/fuse_passes.h"
#include "compiler/plan/gradient/reversal.h"
#include "compiler/plan/solving.h"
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

Network::Network(model::Model& model, Plan& plan, const Options& options, Diagnostics& diagnostics)
    : make(model, plan.network), fresh(make), options(options), diagnostics(diagnostics), plan_(plan) {
  model::for_each_statement(model::protocol(model), [&](const model::Statement& statement) {
    const auto* assign = std::get_if<model::Assign>(&statement.node);
    if (assign == nullptr) return;
    const VariableId variable = model::assigned_variable(model, assign->target);
    assigned_.insert(variable);
    if (model[assign->target].op != Op::Over || !model::shared_value(model, assign->value))
      assigned_in_part.insert(variable);
  });
  model::for_each_protocol(model, [&](const Block& block) {
    model::for_each_statement(block, [&](const model::Statement& statement) {
      if (const auto* learn = std::get_if<model::Learn>(&statement.node); learn != nullptr && !first_learning)
        first_learning = learn->span;
    });
  });
  for (size_t index = 0; index < model.expressions.size(); ++index) {
    const model::Expr& expr = model[static_cast<ExprId>(index)];
    if (expr.op == Op::SynapseSum && static_cast<Side>(expr.number) == Side::Pre) summed_by_source.insert(expr.group());
  }
}

Network::~Network() = default;

void Network::resolve() {
  model::Model& model = make.model;
  for (size_t index = 0; index < model.groups.size(); ++index) {
    const auto id = static_cast<GroupId>(index);
    if (const model::Connection* connection = model[id].connection();
        connection != nullptr && !connection->target_variable)
      synapses_.emplace(id, std::make_unique<Synapses>(*this, id));
  }
  drop_needless_delays();
  for (const auto& [id, synapses] : synapses_) synapses->place_variables();
  replace_inputs();
  find_lockstep();
  for (const auto& [id, synapses] : synapses_) synapses->plan_events();
  define_sums();
  define_histories();
}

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

void Network::keep_what_is_read(std::span<ExprId* const> roots, Block& before) {
  Block code;
  for (const ExprId* root : roots) code.push_back(make.when(*root, {}));
  snapshot(code, before);
  for (size_t index = 0; index < roots.size(); ++index) *roots[index] = std::get<model::If>(code[index].node).condition;
}

void Network::snapshot_equations(std::vector<model::Equation>& equations, Block& before) {
  std::vector<ExprId*> roots;
  for (model::Equation& equation : equations) roots.push_back(&equation.derivative);
  keep_what_is_read(roots, before);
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
    fresh.ensure({make.when(sum.value, {})}, each);
    synapses_.at(sum.connection)
        ->sum(sum.value, sum.side, make.id(latest), {Domain::Kind::OfNeuron, sum.side, neuron}, each);
    return latest;
  });
  own_sums(body);
  snapshot(body, each, true);
  make.pass(id, std::move(body), each, neuron);
  append(out, make.count(turn, size, std::move(each)));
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

void Network::finish() {
  model::Model& model = make.model;
  before_step_ = make.add_routine(
      "before step", {}, synapses_.empty() && lockstep_.empty() ? Routine::Use::Occasional : Routine::Use::EachStep);
  compose_steps();
  Block histories;
  start_histories(histories, std::nullopt);
  for (const auto& [routine, delay] : delay_changes_) start_histories(make.plan.routines[routine].body, delay);
  for (const auto& [routine, population] : resets_) restart_histories(population, make.plan.routines[routine].body);
  // A later connection's first values may read an earlier one's.
  Block initialise;
  for (model::Statement& statement : model.initialise) {
    const auto* connect = std::get_if<model::Connect>(&statement.node);
    const auto synapses = connect != nullptr ? synapses_.find(connect->group) : synapses_.end();
    initialise.push_back(std::move(statement));
    if (synapses == synapses_.end()) continue;
    Block first;
    synapses->second->initialise(first);
    initialise.push_back(make.invoke(
        make.add_routine("initialise " + model[synapses->first].name, std::move(first), Routine::Use::Setup)));
  }
  append(initialise, std::move(histories));
  model.initialise = std::move(initialise);
  if (diagnostics.empty()) spread_over_copies(*this);
  if (diagnostics.empty()) differentiate(make, fresh, plan_, diagnostics);
  if (diagnostics.empty() && model.is_stepwise) fuse_passes(make);
}

}  // namespace nnm::plan
