#include "compiler/kernel/drop_unused.h"

namespace nnm::kernel {
namespace {

bool has_effect(Op op) {
  return op == Op::Store || op == Op::Append || op == Op::Loop || op == Op::Leave || op == Op::Call || op == Op::Check;
}

ValueMap<bool> find_used(const Kernel& kernel) {
  // Beside its operands, an instruction needs the one whose body it is in, and a local needs its assignments.
  std::vector<boost::container::small_vector<ValueId, 2>> needs(kernel.instructions.size());
  const auto also_needs = [&](ValueId id) -> auto& { return needs[static_cast<size_t>(id)]; };
  std::vector<ValueId> pending;
  walk(kernel, kernel.body, [&](ValueId id) {
    const Instruction& instruction = kernel[id];
    for (const ValueId inner : instruction.body) also_needs(inner).push_back(id);
    if (instruction.op == Op::Set) also_needs(instruction.operands[0]).push_back(id);
    if (has_effect(instruction.op)) pending.push_back(id);
  });
  ValueMap<bool> is_used(kernel);
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (is_used[id]) continue;
    is_used[id] = true;
    pending.insert(pending.end(), kernel[id].operands.begin(), kernel[id].operands.end());
    pending.insert(pending.end(), also_needs(id).begin(), also_needs(id).end());
  }
  return is_used;
}

}  // namespace

Kernel drop_unused(const Kernel& kernel) {
  const ValueMap<bool> is_used = find_used(kernel);
  ValueMap<ValueId> renamed(kernel);
  Kernel result{.name = kernel.name, .body = kernel.body};
  walk(kernel, kernel.body, [&](ValueId id) {
    if (!is_used[id]) return;
    renamed[id] = static_cast<ValueId>(result.instructions.size());
    result.instructions.push_back(kernel[id]);
  });
  const auto rename = [&](Block& block) {
    std::erase_if(block, [&](ValueId id) { return !is_used[id]; });
    for (ValueId& id : block) id = renamed[id];
  };
  rename(result.body);
  for (Instruction& instruction : result.instructions) {
    for (ValueId& operand : instruction.operands) operand = renamed[operand];
    rename(instruction.body);
  }
  return result;
}

}  // namespace nnm::kernel
