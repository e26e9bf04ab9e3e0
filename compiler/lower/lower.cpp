#include "compiler/lower/lower.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/kernel/optimise.h"
#include "compiler/lower/cable_kernel.h"
#include "compiler/lower/checkpoints.h"
#include "compiler/lower/device/device.h"
#include "compiler/lower/network.h"
#include "compiler/lower/statements.h"
#include "compiler/lower/step_kernel.h"
#include "compiler/model/traverse.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using model::GroupId;
using model::VariableId;

namespace {

runtime::SelectionInfo describe(const Linker& linker, const model::Selection& selection) {
  const auto slot = [&](ExprId read) { return linker.operand_of(read).slot; };
  return {linker.index_of(selection.population), slot(selection.start), slot(selection.count), slot(selection.stride)};
}

uint32_t port_of(const Linker& linker, GroupId population, VariableId variable) {
  const auto& ports = linker.plan.populations.at(population).ports;
  return static_cast<uint32_t>(std::ranges::find(ports, variable, &plan::Port::variable) - ports.begin());
}

void add_prepare_kernel(Linker& linker, GroupId group, runtime::PopulationInfo& info) {
  const plan::PopulationPlan& plan = linker.plan.populations.at(group);
  if (plan.prepare_arrays.empty() && plan.prepare_shared.empty() && plan.prepare_each.empty()) return;
  Writer out(linker, "prepare " + info.name, Phase::Statement);
  Evaluator values(out);
  values.widens = true;
  StatementCode(values).run(plan.prepare_arrays);
  values.forget_all();
  const auto run = [&](const model::Block& block, const Element& element) {
    ElementCode code(values, element);
    code.run(block);
    code.store();
  };
  run(plan.prepare_shared, {out.integer(0), out.integer(0)});
  if (!plan.prepare_each.empty())
    values.for_each_element(group, [&](const Element& element) { run(plan.prepare_each, element); });
  info.prepare = linker.add(out.finish(), false);
  for (const model::Block* block : {&plan.prepare_arrays, &plan.prepare_shared, &plan.prepare_each})
    for (const VariableId variable : model::mentioned_variables(linker.model, *block))
      if (linker.model[variable].role != model::Variable::Role::Internal)
        linker.dependents[variable].push_back(info.stale);
}

void add_step_kernel(Linker& linker, GroupId group, runtime::PopulationInfo& info) {
  const model::Model& model = linker.model;
  const plan::PopulationPlan& plan = linker.plan.populations.at(group);
  const auto& firing = model[group].population()->firing;
  if (info.is_patch || (plan.watched.empty() && plan.step.empty() && !firing)) return;
  kernel::Kernel kernel = write_step_kernel(linker, group, info);
  info.step_operations = kernel::operations_per_element(kernel);
  info.step = linker.add(std::move(kernel), !linker.plan.is_for_device);
  model::Block code = plan.step;
  if (firing) code.push_back({firing->span, model::If{firing->condition, firing->before_test, firing->after_test}});
  for (const VariableId variable : model::mentioned_variables(model, code))
    if (linker.is_field(variable)) info.step_bytes += kernel::size_in_bytes(linker.storage_type(variable));
  for (const runtime::Port& port : info.ports)
    if (port.inbox) info.step_bytes += port.is_single ? sizeof(float) : sizeof(double);
}

void describe_population(Linker& linker, GroupId id) {
  const model::Model& model = linker.model;
  const model::Group& group = model[id];
  const model::Population& population = *group.population();
  const plan::PopulationPlan& plan = linker.plan.populations.at(id);
  runtime::PopulationInfo info{.name = group.name,
                               .site = linker.site(group.span),
                               .size = linker.operand_of(population.size_of_copies.value_or(population.size)).slot,
                               .stale = linker.new_slot(),
                               .fires_repeatedly = population.firing && population.firing->rate,
                               .receives_on_request = plan.receives_on_request,
                               .is_cleared = plan.is_cleared,
                               .is_patch = population.patch.has_value()};
  for (const VariableId variable : group.variables)
    if (linker.is_field(variable)) info.fields.push_back(linker.field_of(variable));
  for (const auto& [variable, has_inbox] : plan.ports) {
    runtime::Port& port = info.ports.emplace_back(linker.slot_of(variable), linker.storage_type(variable) == Type::F32);
    if (has_inbox) port.inbox = {linker.new_slot(), linker.new_slot(), linker.new_slot()};
    if (const auto until = model[variable].held_until) port.held_until = linker.slot_of(*until);
  }
  if (const auto& replay = population.replay) {
    const SlotIndex changed = linker.new_slot();
    info.replay = {linker.operand_of(replay->times), linker.operand_of(replay->indices), changed,
                   linker.slot_of(population.spike_count), linker.slot_of(population.last_spike)};
    for (const VariableId array : {replay->times, replay->indices}) linker.dependents[array].push_back(changed);
  }
  for (const auto& [index, rate] : plan.shared_backgrounds) {
    const model::Background& background = population.backgrounds[index];
    const model::Site& site = model[background.site];
    linker.program.backgrounds.push_back({background.name, linker.site(site.span), describe(linker, background.target),
                                          port_of(linker, id, background.target_variable), linker.slot_of(rate),
                                          linker.slot_of(background.weight), site.stream});
  }
  add_step_kernel(linker, id, info);
  if (population.cable) add_cable_kernel(linker, id, info);
  add_prepare_kernel(linker, id, info);
  linker.program.populations[linker.index_of(id)] = std::move(info);
}

/// `has_places` says whether the pairs are synapses, with places among the connection's, rather than candidates.
runtime::KernelIndex add_pair_kernel(Linker& linker, const model::Group& group, std::string_view what, ExprId value,
                                     bool has_places) {
  const model::Connection& connection = *group.connection();
  Writer out(linker, fmt::format("{} of {}", what, group.name), Phase::Wiring);
  Evaluator values(out);
  values.blame = group.span;
  values.lanes(out.integer(0), out.argument(runtime::pair_count, Type::I64), [&](Value pair) {
    const auto column = [&](runtime::PairArgument argument, Type type) {
      return out.as(out.load(type, out.argument(argument, Type::Pointer), pair), Type::I64);
    };
    const Value pre = column(runtime::pair_pre, Type::I32);
    const Value post = column(runtime::pair_post, Type::I32);
    const Value index = has_places ? column(runtime::pair_index, Type::I64) : pair;
    // Keyed by the pair where that names a synapse, a draw in a `let` is the same for `where` as for the values.
    const bool pairs_recur = has_places && (connection.repeats || connection.rule == model::Rule::Pairs);
    const Element synapse{index, pairs_recur ? index : (pre << 32) | post, pre, post};
    out.store(out.argument(runtime::pair_results, Type::Pointer), pair, out.real(values.scalar(value, {synapse})));
  });
  return linker.add(out.finish(), false);
}

void describe_connection(Linker& linker, GroupId id, const std::vector<VariableId>& assigned) {
  const model::Model& model = linker.model;
  const model::Group& group = model[id];
  const model::Connection& connection = *group.connection();
  runtime::ConnectionInfo& info = linker.program.connections[linker.index_of(id)];
  const auto layout = linker.plan.network.layouts.find(id);
  const auto share = layout != linker.plan.network.layouts.end() ? layout->second.share : std::nullopt;
  info = {.name = group.name,
          .site = linker.site(group.span),
          .source = describe(linker, connection.source),
          .target = describe(linker, share ? share->all_targets : connection.target),
          .rule = connection.rule,
          .rule_site = linker.site(model[connection.rule_site].span),
          .repeats = connection.repeats,
          .stream = model[connection.rule_site].stream,
          .size = info.size};
  for (const ExprId argument : connection.rule_arguments) info.rule_arguments.push_back(linker.operand_of(argument));
  if (connection.where) info.where = add_pair_kernel(linker, group, "where", *connection.where, false);
  if (!connection.target_variable) return;
  info.port = port_of(linker, connection.target.population, *connection.target_variable);
  const auto synapse_value = [&](VariableId variable, ExprId first) {
    runtime::SynapseValue value{.site = linker.site(model[variable].span),
                                .slot = linker.slot_of(variable),
                                .is_assigned = std::ranges::binary_search(assigned, variable)};
    if (model[variable].varies_by_element)
      value.kernel = add_pair_kernel(linker, group, model[variable].name, first, true);
    return value;
  };
  info.weight = synapse_value(connection.weight, connection.first_values.at(connection.weight));
  info.delay = synapse_value(connection.delay, connection.first_values.at(connection.delay));
}

}  // namespace

Lowered lower(const model::Model& model, const plan::Plan& plan, std::span<const uint32_t> entries,
              runtime::Geometry geometry) {
  Linker linker(model, plan);
  runtime::Program& program = linker.program;
  reserve_routines(linker);
  for (runtime::ConnectionInfo& connection : program.connections) connection.size = linker.new_slot();
  const std::vector<VariableId> assigned = model::assigned_variables(model, model::protocol(model));
  for (size_t index = 0; index < model.groups.size(); ++index) {
    const auto id = static_cast<GroupId>(index);
    model[id].population() != nullptr ? describe_population(linker, id) : describe_connection(linker, id, assigned);
  }
  describe_synapse_code(linker);
  const auto device =
      plan.is_for_device ? std::make_shared<runtime::DeviceProgram>(describe_device(linker, geometry)) : nullptr;
  program.device = device;
  model::Block code = model::protocol(model);
  for (const plan::Routine& routine : plan.network.routines)
    code.insert(code.end(), routine.body.begin(), routine.body.end());
  for (const ExprId id : model.expressions.reachable(model::expressions_of(code)))
    if (model[id].op == model::Op::SpikeTimes || model[id].op == model::Op::SpikeIndices)
      program.populations[linker.index_of(model[id].group())].keeps_spikes = true;
  for (const VariableId parameter : model.parameters)
    program.parameters.push_back({model[parameter].name, linker.operand_of(parameter)});

  program.initialise = lower_statements(linker, "initialise", Phase::Setup, model.initialise);
  for (const model::Statement& statement : model.statements)
    program.statements.push_back(lower_statements(linker, fmt::format("statement {}", program.statements.size() + 1),
                                                  Phase::Statement, {&statement, 1}));
  std::map<uint32_t, Lowered::Entry> lowered_entries;
  for (const uint32_t number : entries) {
    Lowered::Entry& entry = lowered_entries[number] = {procedure_kernel(linker, number)};
    if (const auto result = model.procedures[number].result) entry.result = linker.operand_of(*result);
  }
  lower_routines(linker);
  auto steps_on_device = device ? std::optional(lower_for_device(linker, *device)) : std::nullopt;
  // Last, so that the values of parameters change no other kernel, whose machine code can then be shared.
  program.configure = lower_statements(linker, "configure", Phase::Setup, model.settings);
  describe_checkpoint(linker);
  Lowered lowered = linker.take();
  lowered.entries = std::move(lowered_entries);
  lowered.steps_on_device = std::move(steps_on_device);
  return lowered;
}

}  // namespace nnm::lower
