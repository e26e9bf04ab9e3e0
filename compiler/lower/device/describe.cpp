// What a GPU refuses, and the slots that it needs for the rest.
#include <algorithm>

#include "compiler/lower/device/device.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/queries.h"
#include "runtime/delivery/history_key.h"

namespace nnm::lower {
namespace {

/// All the code that may run once a step has been taken.
model::Block after_first_step(const model::Model& model) {
  const auto may_take_steps = [](const model::Statement& statement) {
    return plan::has_statement<model::Run, model::Call>(statement);
  };
  model::Block code(std::ranges::find_if(model.statements, may_take_steps), model.statements.end());
  for (const auto& procedure : model.procedures) code.insert(code.end(), procedure.body.begin(), procedure.body.end());
  return code;
}

}  // namespace

void check_for_device(const model::Model& model) {
  if (model.copies) throw NotForDevice{model.copies->span, "`copies`"};
  if (model.is_stepwise) throw NotForDevice{{}, "a model with a `learn` block that takes steps"};
  model::for_each_statement(model::protocol(model), [](const model::Statement& statement) {
    if (const auto* checkpoint = std::get_if<model::Checkpoint>(&statement.node))
      throw NotForDevice{statement.span, checkpoint->restores ? "`restore`" : "`save`"};
  });
  const std::vector<model::VariableId> assigned = model::assigned_variables(model, after_first_step(model));
  for (const model::Group& group : model.groups) {
    if (group.population() != nullptr && group.population()->asynchronous)
      throw NotForDevice{group.span, "`update async`"};
    const model::Connection* connection = group.connection();
    if (connection == nullptr || !std::ranges::binary_search(assigned, connection->delay)) continue;
    if (connection->target_variable || !connection->handlers.empty())
      throw NotForDevice{group.span, "synapses whose delays are assigned after the first `run`"};
  }
}

runtime::DeviceProgram describe_device(Linker& linker, runtime::Geometry geometry) {
  const runtime::Program& program = linker.program;
  runtime::DeviceProgram device{.geometry = geometry, .launch = program.slot_count};
  linker.program.slot_count += runtime::launch_slot_count;
  const auto slot = [&] { return linker.new_slot(); };
  const auto log_of = [&](std::pair<uint32_t, uint32_t> key) {
    auto found =
        std::ranges::find(device.logs, key, [](const auto& log) { return std::pair(log.population, log.other); });
    if (found == device.logs.end())
      found = device.logs.insert(found, {key.first, key.second, slot(), slot(), slot(), slot()});
    return static_cast<uint32_t>(found - device.logs.begin());
  };
  for (uint32_t population = 0; population < program.populations.size(); ++population) {
    log_of({population, population});
    auto& inputs = device.inputs.emplace_back();
    for (const runtime::Port& port : program.populations[population].ports)
      inputs.push_back({port.inbox ? *port.inbox : runtime::Port::Inbox{slot(), slot(), slot()}, slot()});
  }
  for (const runtime::ConnectionInfo& connection : program.connections)
    device.source_logs.push_back(log_of(runtime::history_key(program, connection.source.population, &connection)));
  for (const runtime::SpikeTap& tap : program.taps)
    device.tap_logs.push_back(
        log_of(runtime::history_key(program, tap.population, &program.connections[tap.connection])));
  for (size_t queue = 0; queue < program.queues.size(); ++queue)
    device.queues.push_back({slot(), slot(), slot(), slot()});
  return device;
}

}  // namespace nnm::lower
