#include "compiler/lower/joint_step.h"

#include <algorithm>

namespace nnm::lower {

using kernel::Block;
using kernel::Instruction;
using kernel::Kernel;
using kernel::Op;
using kernel::Type;
using kernel::ValueId;

namespace {

class Joiner {
 public:
  Joiner(const Kernel& source, const runtime::PopulationInfo& population, runtime::JointStep& step)
      : source_(source), population_(population), step_(step), kernel_(source), is_listed_(source) {
    for (const Instruction& each : source.instructions)
      if (each.op == Op::Append) is_listed_[each.operands[2]] = true;
  }

  std::optional<Kernel> run() {
    kernel_.name = "joint " + source_.name;
    kernel_.body = rewrite(source_.body);
    return is_possible_ ? std::optional(std::move(kernel_)) : std::nullopt;
  }

 private:
  /// The slot of the globals that an instruction reads.
  std::optional<runtime::SlotIndex> slot_read_by(const Instruction& load) const {
    return load.op == Op::Store ? std::nullopt : source_.slot_of(load);
  }

  bool is_field(ValueId pointer) const {
    const auto slot = slot_read_by(source_[pointer]);
    return slot && std::ranges::count(population_.fields, *slot, &runtime::Field::slot) > 0;
  }

  /// The vector loop's index, or an element of the list of those that fired.
  bool is_neuron(const Instruction& value) const {
    if (value.op != Op::Convert) return value.op == Op::Lanes;
    const Instruction& load = source_[value.operands[0]];
    if (load.op != Op::Load || load.type != Type::I32) return false;
    const Instruction& list = source_[load.operands[0]];
    return list.operands.size() == 2 && source_[list.operands[0]].op == Op::Arguments;
  }

  /// What reads the present lane's element of the array that a slot points to.
  Instruction column(runtime::SlotIndex slot, Type type, ValueId lane, Block& out) {
    const ValueId globals = kernel_.add({.op = Op::Globals, .type = Type::Pointer}, out);
    const ValueId place = kernel_.add({.op = Op::Constant, .type = Type::I64, .immediate = slot}, out);
    const ValueId array = kernel_.add({.op = Op::LoadStable, .type = Type::Pointer, .operands = {globals, place}}, out);
    return {.op = Op::LoadStable, .type = type, .varying = kernel_[lane].varying, .operands = {array, lane}};
  }

  Instruction rewrite(ValueId id, Block& out) {
    Instruction instruction = source_[id];
    if (const auto slot = slot_read_by(instruction)) {
      if (instruction.type == Type::Pointer) {
        is_possible_ &= is_field(id);
        return instruction;
      }
      is_possible_ &= lane_.has_value();
      if (std::ranges::count(step_.columns, *slot) == 0) step_.columns.push_back(*slot);
      return lane_ ? column(*slot, instruction.type, *lane_, out) : instruction;
    }
    const bool is_access =
        instruction.op == Op::Load || instruction.op == Op::LoadStable || instruction.op == Op::Store;
    const bool is_of_field = is_access && is_field(instruction.operands[0]);
    // Another neuron's element is not where the kernel would look for it.
    if (is_of_field) is_possible_ &= instruction.operands[1] == lane_;
    for (size_t place = 0; place < instruction.operands.size(); ++place) {
      ValueId& operand = instruction.operands[place];
      is_possible_ &= source_[operand].op != Op::Globals;
      if (operand == lane_ && !is_listed_[id] && !(is_of_field && place == 1))
        operand = kernel_.add(column(step_.index, Type::I64, operand, out), out);
      // A shared counter of a loop would have to become one for each lane.
      if ((instruction.op == Op::Local || instruction.op == Op::Set) && !instruction.varying)
        is_possible_ &= !kernel_[operand].varying;
      instruction.varying |= kernel_[operand].varying;
    }
    return instruction;
  }

  Block rewrite(const Block& block) {
    const std::optional<ValueId> outer = lane_;
    Block out;
    for (const ValueId id : block) {
      Instruction instruction = rewrite(id, out);
      kernel_[id] = std::move(instruction);
      out.push_back(id);
      if (is_neuron(source_[id])) lane_ = id;
      Block body = rewrite(source_[id].body);
      kernel_[id].body = std::move(body);
      if (source_[id].op == Op::Lanes) lane_ = outer;
    }
    lane_ = outer;
    return out;
  }

  const Kernel& source_;
  const runtime::PopulationInfo& population_;
  runtime::JointStep& step_;
  Kernel kernel_;
  kernel::ValueMap<bool> is_listed_;  ///< What goes into the list of those that fired.
  std::optional<ValueId> lane_;
  bool is_possible_ = true;
};

}  // namespace

std::optional<JointKernels> join_steps(const Lowered& lowered) {
  if (lowered.program.device) return std::nullopt;
  JointKernels joint;
  for (uint32_t population = 0; population < lowered.program.populations.size(); ++population) {
    const runtime::PopulationInfo& info = lowered.program.populations[population];
    if (!info.step) continue;
    joint.steps.push_back({.population = population, .index = lowered.program.slot_count});
    std::optional<Kernel> kernel = Joiner(lowered.routines[*info.step].kernel, info, joint.steps.back()).run();
    if (!kernel) return std::nullopt;
    joint.kernels.push_back(std::move(*kernel));
  }
  return joint;
}

}  // namespace nnm::lower
