#include "compiler/device/footprint.h"

#include <algorithm>
#include <bit>

#include "compiler/kernel/teams.h"

namespace nnm::device {

using namespace kernel;  // NOLINT(google-build-using-namespace)

void Footprint::add(const Footprint& other) {
  for (const auto& [name, use] : other.uses) uses[name] |= use;
}

bool Footprint::conflicts_with(const Footprint& other) const {
  for (const auto& [name, use] : uses)
    for (const auto& [other_name, other_use] : other.uses) {
      const bool may_overlap = name == other_name || name == any_array || other_name == any_array;
      if (may_overlap && (use == writes || !std::has_single_bit(use | other_use))) return true;
    }
  return false;
}

MemoryUse::MemoryUse(const Kernel& kernel) : kernel_(kernel) {
  walk(kernel, kernel.body, [&](ValueId id) {
    const Instruction& access = kernel[id];
    const auto slot = slot_of(access);
    if (!slot) return;
    const bool stores = access.op == Op::Store;
    if (stores) written_slots_.insert(*slot);
    if (kernel[stores ? access.operands[2] : id].type != Type::Pointer) return;
    pointer_slots_.insert(*slot);
    // A pointer from anywhere but a slot is to a new array.
    const ArrayName source = stores ? name_of(access.operands[2]) : any_array;
    if (source != any_array && source != name_of_slot(*slot)) same_as_[name_of_slot(*slot)] = source;
  });
}

std::optional<runtime::SlotIndex> MemoryUse::slot_of(const Instruction& access) const {
  const auto slot = kernel_.slot_of(access);
  if (!slot && access.op >= Op::LoadStable && access.op <= Op::Store && root_of(access.operands[0]).op == Op::Globals)
    throw std::logic_error("a kernel for a GPU reaches a global by a computed address");
  return slot;
}

const Instruction& MemoryUse::root_of(ValueId pointer) const {
  return kernel_[pointer].op == Op::Offset ? root_of(kernel_[pointer].operands[0]) : kernel_[pointer];
}

ArrayName MemoryUse::name_of_slot(ArrayName slot) const {
  const auto other = same_as_.find(slot);
  return other == same_as_.end() ? slot : name_of_slot(other->second);
}

ArrayName MemoryUse::name_of(ValueId pointer) const {
  const Instruction& root = root_of(pointer);
  if (is_call_of(root, Intrinsic::Atomically)) return name_of(root.operands[0]);
  const auto slot = slot_of(root);
  return slot ? name_of_slot(*slot) : any_array;
}

void MemoryUse::add_uses(ValueId id, bool is_shared_out, Footprint& footprint) const {
  const Instruction& instruction = kernel_[id];
  const bool shares_out =
      instruction.op == Op::Lanes || (instruction.op == Op::If && instruction.immediate == is_spread);
  for (const ValueId inner : instruction.body) add_uses(inner, is_shared_out || shares_out, footprint);
  const bool fetches = is_call_of(instruction, Intrinsic::FetchAdd);
  if (!fetches && instruction.op != Op::Load && instruction.op != Op::Store) return;
  const Instruction& root = root_of(instruction.operands[0]);
  if (root.op == Op::Globals || is_call_of(root, Intrinsic::NewTotal)) return;
  Use use = is_shared_out ? writes : leader_writes;
  if (fetches || is_call_of(root, Intrinsic::Atomically)) use = adds;
  footprint.uses[name_of(instruction.operands[0])] |= instruction.op == Op::Load ? reads : use;
}

Footprint MemoryUse::footprint(ValueId id) const {
  Footprint footprint;
  add_uses(id, false, footprint);
  return footprint;
}

SlotEffects MemoryUse::effects_on_slots(const Block& block) const {
  SlotEffects effects;
  std::set<runtime::SlotIndex> written, read_first;
  walk(kernel_, block, [&](ValueId id) {
    const Instruction& access = kernel_[id];
    const auto slot = slot_of(access);
    if (!slot) return;
    if (access.op != Op::Store) {
      if (!written.contains(*slot)) read_first.insert(*slot);
      return;
    }
    written.insert(*slot);
    effects.carries |= read_first.contains(*slot);
    if (kernel_[access.operands[2]].op == Op::Constant) effects.constants[*slot] = access.operands[2];
  });
  return effects;
}

std::vector<runtime::DeviceProgram::Array> MemoryUse::arrays() const {
  Footprint whole;
  for (const ValueId id : kernel_.body) add_uses(id, false, whole);
  std::vector<runtime::DeviceProgram::Array> arrays;
  for (const runtime::SlotIndex slot : pointer_slots_)
    arrays.push_back({slot, (whole.uses[name_of_slot(slot)] | reads) != reads});
  return arrays;
}

}  // namespace nnm::device
