#include "compiler/lower/network.h"

#include <algorithm>

#include "compiler/lower/device/device.h"

namespace nnm::lower {

using model::VariableId;

namespace {

runtime::SynapseTables describe_tables(Linker& linker, const model::Group& group, const plan::SynapseLayout& layout) {
  runtime::SynapseTables tables{.rows_are_sources = layout.rows == model::Side::Pre,
                                .sends_to_sources = layout.sends_to_sources};
  if (layout.share) {
    const auto slot = [&](model::ExprId read) { return linker.operand_of(read).slot; };
    const model::Selection& own = group.connection()->target;
    tables.share = {slot(own.start), slot(own.count), slot(layout.share->earlier)};
  }
  if (!group.connection()->is_matrix) {
    tables.rows = {linker.new_slot(), linker.new_slot()};
    if (layout.needs_columns) tables.columns = {linker.new_slot(), linker.new_slot()};
    tables.column_synapses = linker.new_slot();
  }
  if (layout.places) tables.places = linker.slot_of(*layout.places);
  for (const VariableId variable : group.variables)
    if (linker.is_field(variable) && variable != layout.places && !linker.model[variable].varies_by_copy)
      tables.fields.push_back(linker.field_of(variable));
  return tables;
}

}  // namespace

void reserve_routines(Linker& linker) {
  const plan::NetworkPlan& network = linker.plan.network;
  for (size_t routine = 0; routine < network.routines.size(); ++routine) linker.add({}, false);
  linker.program.before_step = network.before_step;
  linker.program.after_step = network.after_step;
  for (const auto& [variable, flags] : network.dependents)
    for (const VariableId flag : flags) linker.dependents[variable].push_back(linker.slot_of(flag));
}

void describe_synapse_code(Linker& linker) {
  const plan::NetworkPlan& network = linker.plan.network;
  runtime::Program& program = linker.program;
  for (const auto& [group, layout] : network.layouts)
    program.connections[linker.index_of(group)].tables = describe_tables(linker, linker.model[group], layout);
  for (const auto& [population, connection, lag] : network.taps)
    program.taps.push_back(
        {linker.index_of(population), linker.index_of(connection), linker.slot_of(lag), linker.new_slot()});
  for (const auto& [connection, delays, wait, counts_repeats] : network.queues)
    program.queues.push_back({linker.index_of(connection), linker.slot_of(delays), linker.slot_of(wait),
                              linker.new_slot(), linker.new_slot(), linker.new_slot(),
                              counts_repeats ? std::optional(linker.new_slot()) : std::nullopt});
}

void lower_routines(Linker& linker) {
  const plan::NetworkPlan& network = linker.plan.network;
  // With many connections, compiling them all ahead would take longer than most runs. Each is then compiled once it has
  // run long enough for that to pay.
  constexpr ptrdiff_t most_compiled_ahead = 24;
  const bool are_few =
      std::ranges::count(network.routines, plan::Routine::Use::EachStep, &plan::Routine::use) <= most_compiled_ahead;
  for (runtime::KernelIndex index = 0; index < network.routines.size(); ++index) {
    const plan::Routine& routine = network.routines[index];
    kernel::Kernel kernel = write_for_both(linker, index, routine.name,
                                           routine.use == plan::Routine::Use::Setup ? Phase::Setup : Phase::Statement,
                                           [&](Evaluator& values) { StatementCode(values).run(routine.body); });
    const bool is_always_run = index == network.before_step || index == network.after_step;
    const bool repeats = is_always_run || (are_few && routine.use == plan::Routine::Use::EachStep);
    linker.define(index, std::move(kernel), repeats && !linker.plan.is_for_device);
  }
  for (runtime::RecordingInfo& recording : linker.program.recordings) {
    const auto first = network.before_samples.find(recording.name);
    if (first == network.before_samples.end()) continue;
    Writer out(linker, "prepare and sample " + recording.name, Phase::Sample);
    for (const runtime::KernelIndex kernel : {first->second, recording.sample}) out.call_kernel(kernel);
    recording.sample = linker.add(out.finish(), false);
  }
}

}  // namespace nnm::lower
