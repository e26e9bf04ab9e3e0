#include "compiler/lower/linker.h"

namespace nnm::lower {
namespace {

runtime::Operand::Type operand_type(model::Type type) {
  if (type == model::Type::Bool) return runtime::Operand::Type::Bool;
  return type == model::Type::Int ? runtime::Operand::Type::Int : runtime::Operand::Type::Real;
}

}  // namespace

kernel::Type value_type(model::Type type) { return type == model::Type::Bool ? kernel::Type::Bool : cell_type(type); }
kernel::Type cell_type(model::Type type) { return type == model::Type::Real ? kernel::Type::F64 : kernel::Type::I64; }

SlotIndex slot_count(const runtime::Operand& operand) {
  return operand.rank == 0 ? 1 : runtime::Operand::extents_offset + operand.rank;
}

Linker::Linker(const model::Model& model, const plan::Plan& plan) : model(model), plan(plan) {
  for (const model::Variable& variable : model.variables)
    slots_.push_back(variable.role == model::Variable::Role::Local ? 0
                                                                   : new_operand(variable.type, variable.rank).slot);
  uint32_t populations = 0;
  uint32_t connections = 0;
  for (const model::Group& group : model.groups)
    group_indices_.push_back(group.population() != nullptr ? populations++ : connections++);
  program.populations.resize(populations);
  program.connections.resize(connections);
  program.time_unit = model.time_unit;
}

runtime::Operand Linker::operand_of(model::VariableId global) const {
  const model::Variable& variable = model[global];
  return {slot_of(global), operand_type(variable.type), variable.rank, model[variable.unit]};
}

runtime::Operand Linker::new_operand(model::Type type, int rank, model::UnitId unit) {
  runtime::Operand operand{program.slot_count, operand_type(type), static_cast<uint8_t>(rank), model[unit]};
  program.slot_count += slot_count(operand);
  return operand;
}

SlotIndex Linker::counter_of(model::SiteId site) {
  const auto [entry, is_new] = counters_.try_emplace(site);
  if (is_new) entry->second = new_slot();
  return entry->second;
}

bool Linker::is_field(model::VariableId variable) const {
  return model[variable].group && model[variable].varies_by_element;
}

kernel::Type Linker::storage_type(model::VariableId variable) const {
  const bool is_single = plan.precision == plan::Precision::F32 && is_field(variable) &&
                         model[variable].type == model::Type::Real && !model[variable].is_time;
  return is_single ? kernel::Type::F32 : cell_type(model[variable].type);
}

runtime::SiteIndex Linker::site(Span span) {
  if (sites_.empty() || sites_.back() != span) sites_.push_back(span);
  return static_cast<runtime::SiteIndex>(sites_.size() - 1);
}

runtime::KernelIndex Linker::add(kernel::Kernel kernel, bool repeats) {
  routines_.push_back({std::move(kernel), repeats});
  return static_cast<runtime::KernelIndex>(routines_.size() - 1);
}

}  // namespace nnm::lower
