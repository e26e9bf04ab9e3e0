#include "compiler/codegen/vector_plan.h"

#include <algorithm>

namespace nnm::codegen {

using kernel::Block;
using kernel::Instruction;
using kernel::Kernel;
using kernel::Op;
using kernel::ValueId;

namespace {

/// A processor overlaps the iterations of a short body by itself. A longer one waits on its own results unless each
/// value spans several registers, which multiplies the time to compile it.
unsigned registers_per_value(int usual_operations, int size) {
  if (usual_operations < 32 || size > 400) return 1;
  return size < 100 ? 4 : 2;
}

/// The length of a loop from 0 to a constant that is a usual number of lanes, or else 0.
unsigned single_vector_width(const Kernel& kernel, const Instruction& lanes) {
  const Instruction &begin = kernel[lanes.operands[0]], &end = kernel[lanes.operands[1]];
  if (begin.op != Op::Constant || begin.immediate != 0 || end.op != Op::Constant) return 0;
  return end.immediate == 4 || end.immediate == 8 || end.immediate == 16 ? static_cast<unsigned>(end.immediate) : 0;
}

}  // namespace

VectorPlan plan_vectors(const Kernel& kernel, const Instruction& lanes, const VectorUnit& unit) {
  constexpr int longest_copied_body = 32;
  int size = 0, usual_operations = 0, singles = 0, doubles = 0;
  walk(kernel, lanes.body, [&](ValueId) { ++size; });
  walk_usual(kernel, lanes.body, [&](ValueId id) {
    if (!kernel[id].varying) return;
    ++usual_operations;
    singles += kernel[id].type == kernel::Type::F32;
    doubles += kernel[id].type == kernel::Type::F64;
  });
  VectorPlan plan;
  plan.element_bits = singles > doubles ? 32 : 64;
  plan.register_lanes = unit.bits / plan.element_bits;
  if (const unsigned width = single_vector_width(kernel, lanes); width != 0) {
    return {plan.element_bits, std::min(plan.register_lanes, width), width, Tail::None};
  }
  plan.width = plan.register_lanes * registers_per_value(usual_operations, size);
  if (lanes.immediate != kernel::padded) plan.tail = size <= longest_copied_body ? Tail::MaskCopy : Tail::MaskAlways;
  return plan;
}

bool is_at_index(const Kernel& kernel, const Instruction& access) {
  return !kernel[access.operands[0]].varying && kernel[access.operands[1]].op == Op::Lanes;
}

bool notices_padding(const Kernel& kernel, const Block& block) {
  return std::ranges::any_of(block, [&](ValueId id) {
    const Instruction& instruction = kernel[id];
    switch (instruction.op) {
      case Op::LoadStable: return instruction.varying && !is_at_index(kernel, instruction);
      case Op::Load:
      case Op::Store: return !is_at_index(kernel, instruction);
      case Op::If: return notices_padding(kernel, instruction.body);
      case Op::Append:
      case Op::Loop:
      case Op::Check: return true;
      default: return false;
    }
  });
}

bool leaves(const Kernel& kernel, const Block& block) {
  return std::ranges::any_of(block, [&](ValueId id) {
    return kernel[id].op == Op::Leave || (kernel[id].op == Op::If && leaves(kernel, kernel[id].body));
  });
}

bool diverges(const Kernel& kernel, const Block& block) {
  return std::ranges::any_of(block, [&](ValueId id) {
    const Instruction& instruction = kernel[id];
    if (instruction.op != Op::If) return instruction.op == Op::Leave && instruction.varying;
    return instruction.varying ? leaves(kernel, instruction.body) : diverges(kernel, instruction.body);
  });
}

}  // namespace nnm::codegen
