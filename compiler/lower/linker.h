#pragma once
#include <map>

#include "compiler/lower/lower.h"

namespace nnm::lower {

using runtime::SlotIndex;

/// What the kernels of one model share: the place of each variable among the globals, and the program's tables.
class Linker {
 public:
  Linker(const model::Model& model, const plan::Plan& plan);

  /// A scalar's slot, the first slot of a global array, or the slot that points to a population's field.
  SlotIndex slot_of(model::VariableId variable) const { return slots_[static_cast<size_t>(variable)]; }
  runtime::Operand operand_of(model::VariableId global) const;
  runtime::Operand operand_of(model::ExprId read) const { return operand_of(model[read].variable()); }
  runtime::Operand new_operand(model::Type type, int rank, model::UnitId unit = {});
  SlotIndex new_slot() { return program.slot_count++; }
  /// Counts the executions of the statement that holds a draw.
  SlotIndex counter_of(model::SiteId site);
  const std::map<model::SiteId, SlotIndex>& counters() const { return counters_; }

  runtime::Field field_of(model::VariableId variable) const {
    return {slot_of(variable), static_cast<uint8_t>(kernel::size_in_bytes(storage_type(variable)))};
  }
  bool is_field(model::VariableId variable) const;
  kernel::Type storage_type(model::VariableId variable) const;

  /// Among the populations, or among the connections.
  uint32_t index_of(model::GroupId group) const { return group_indices_[static_cast<size_t>(group)]; }
  runtime::SiteIndex site(Span span);
  Span span_of(runtime::SiteIndex site) const { return sites_[site]; }
  const kernel::Kernel& kernel(runtime::KernelIndex index) const { return routines_[index].kernel; }
  runtime::KernelIndex add(kernel::Kernel kernel, bool repeats);
  /// Gives a kernel that was added empty, so that it could be called while it was being written, its code.
  void define(runtime::KernelIndex index, kernel::Kernel kernel, bool repeats) {
    routines_[index] = {std::move(kernel), repeats};
  }

  Lowered take() { return {std::move(program), std::move(routines_), std::move(sites_)}; }

  const model::Model& model;
  const plan::Plan& plan;
  runtime::Program program;
  /// The slots to set to 1 when a statement assigns a variable, so that what was derived from it is made again.
  std::map<model::VariableId, std::vector<SlotIndex>> dependents;
  std::map<uint32_t, runtime::KernelIndex> procedures;  ///< Those that have a kernel so far.
  /// The versions of routines and samples that a GPU runs, by the kernel that the host runs.
  std::map<runtime::KernelIndex, kernel::Kernel> for_device;
  std::vector<runtime::KernelIndex> untils;         ///< The conditions that end runs.
  std::optional<runtime::Operand> table_of_copies;  ///< See `copies.h`.
  SlotIndex call_depth = new_slot();                ///< How many calls of recursive procedures are under way.
  SlotIndex work_before_poll = new_slot();          ///< Loops and recursion count it down.

 private:
  std::vector<SlotIndex> slots_;
  std::vector<uint32_t> group_indices_;
  std::map<model::SiteId, SlotIndex> counters_;
  std::vector<Lowered::Routine> routines_;
  std::vector<Span> sites_;
};

/// How many slots an operand has.
SlotIndex slot_count(const runtime::Operand& operand);
/// How kernels hold a value of this type at full precision.
kernel::Type value_type(model::Type type);
/// How slots and arrays hold it.
kernel::Type cell_type(model::Type type);

}  // namespace nnm::lower
