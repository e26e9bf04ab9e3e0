#include "compiler/lower/checkpoints.h"

#include <fmt/format.h>

#include <set>

namespace nnm::lower {

using model::VariableId;
using runtime::Spread;
using runtime::StoredVariable;
using Kind = StoredVariable::Kind;

namespace {

Kind kind_of(const model::Model& model, VariableId id, runtime::Assigned assigned) {
  const model::Variable& variable = model[id];
  if (model.lasting.at(id).is_optional) return Kind::Optional;
  if (variable.role == model::Variable::Role::Internal && !variable.changes_while_running &&
      !model.lasting.at(id).usual)
    return Kind::Structural;
  if (variable.role != model::Variable::Role::Param || variable.changes_while_running ||
      assigned != runtime::Assigned::Never)
    return Kind::Changing;
  const model::Connection* connection = model[variable.group.value()].connection();
  const bool is_fixed_delay =
      connection != nullptr && variable.name == "delay" && (connection->target_variable || !variable.varies_by_element);
  return is_fixed_delay ? Kind::Structural : Kind::Constant;
}

/// Gives the variable that holds its values, too.
std::pair<StoredVariable, VariableId> describe(const Linker& linker, VariableId id, const model::Lasting& lasting) {
  const model::Model& model = linker.model;
  const plan::CheckpointPlan& plan = linker.plan.network.checkpoint;
  const auto assigned = plan.assigned.contains(id) ? plan.assigned.at(id) : runtime::Assigned::Never;
  StoredVariable stored{
      .name = lasting.name, .kind = kind_of(model, id, assigned), .assigned = assigned, .usual = lasting.usual};
  VariableId holder = id;
  if (const auto group = model[id].group) {
    const model::Connection* connection = model[*group].connection();
    stored.group = linker.index_of(*group);
    stored.spread = !linker.is_field(id) ? Spread::Shared : connection != nullptr ? Spread::Synapses : Spread::Neurons;
    if (const auto moved = plan.moved.find(id); moved != plan.moved.end()) {
      stored.spread = moved->second.first == model::Side::Pre ? Spread::Sources : Spread::Targets;
      holder = moved->second.second;
    }
  }
  stored.value = linker.operand_of(holder);
  stored.value.unit = model[model[id].unit];
  stored.value.is_single = linker.storage_type(holder) == kernel::Type::F32;
  return {stored, holder};
}

runtime::LazyVariables describe(const Linker& linker, const plan::CheckpointPlan::Lazy& lazy,
                                const std::map<VariableId, uint32_t>& places) {
  const std::vector<StoredVariable>& variables = linker.program.checkpoint.variables;
  runtime::LazyVariables described;
  std::set<std::string> names;
  for (const VariableId field : lazy.fields)
    names.insert(variables[described.variables.emplace_back(places.at(field))].name);
  const StoredVariable& first = variables[described.variables.front()];
  described.updated = {fmt::to_string(fmt::join(names, ", ")), linker.operand_of(lazy.updated), first.spread,
                       first.group};
  return described;
}

}  // namespace

void describe_checkpoint(Linker& linker) {
  const model::Model& model = linker.model;
  const plan::CheckpointPlan& plan = linker.plan.network.checkpoint;
  runtime::CheckpointInfo& info = linker.program.checkpoint;
  const std::vector<std::string> names = model::lasting_group_names(model);
  for (size_t index = 0; index < names.size(); ++index)
    (model.groups[index].population() != nullptr ? info.populations : info.connections).push_back(names[index]);

  std::map<VariableId, uint32_t> places;
  for (const auto& [id, lasting] : model.lasting) {
    auto [stored, holder] = describe(linker, id, lasting);
    places[holder] = static_cast<uint32_t>(info.variables.size());
    info.variables.push_back(std::move(stored));
  }
  for (const auto& [group, step] : plan.caught_up_at) {
    info.variables.push_back({.name = names[static_cast<size_t>(group)] + " caught up at",
                              .value = linker.operand_of(step),
                              .kind = Kind::Optional,
                              .usual = 0});
  }
  for (const plan::CheckpointPlan::Lazy& lazy : plan.lazy) info.lazy.push_back(describe(linker, lazy, places));
  for (const auto& [name, rows, newest, depth, begins] : plan.delayed)
    info.delayed.push_back(
        {name, linker.operand_of(rows), linker.slot_of(newest), linker.slot_of(depth), linker.slot_of(begins)});
  for (const auto& [site, slot] : linker.counters()) info.counters.push_back({model[site].stream, slot});
  info.settle = plan.settle;
  info.catch_up = plan.catch_up;
  info.resume = plan.resume;
}

}  // namespace nnm::lower
