#include "compiler/codegen/vector_plan.h"

#include <algorithm>

#include "compiler/codegen/interleave.h"

namespace nnm::codegen {

using kernel::Block;
using kernel::Instruction;
using kernel::Kernel;
using kernel::Op;
using kernel::ValueId;

namespace {

struct Census {
  size_t size = 0;
  // Of the varying values on the usual path.
  size_t operations = 0, singles = 0, doubles = 0, wide_integers = 0;
  bool loads_elsewhere = false;  ///< Than at the index, so that padding does not spare it a mask.
  bool loops = false;

  bool is_single() const { return singles > doubles; }
};

Census take_census(const Kernel& kernel, const Block& body) {
  Census census;
  walk(kernel, body, [&](ValueId id) {
    ++census.size;
    census.loops |= kernel[id].op == Op::Loop;
  });
  walk_usual(kernel, body, [&](ValueId id) {
    if (!kernel[id].varying) return;
    ++census.operations;
    if (kernel[id].op == Op::Load || kernel[id].op == Op::LoadStable)
      census.loads_elsewhere |= !is_at_index(kernel, kernel[id]);
    census.singles += kernel[id].type == kernel::Type::F32;
    census.doubles += kernel[id].type == kernel::Type::F64;
    census.wide_integers += kernel[id].type == kernel::Type::I64;
  });
  return census;
}

/// A processor overlaps the iterations of a short body by itself. A longer one waits on its own results unless each
/// value spans several registers, which multiplies the time to compile it.
unsigned registers_per_value(const Census& census, size_t longest_wait, bool is_worth_tuning) {
  constexpr size_t longest_overlapped = 32, longest_quick_to_compile = 100, most_instructions = 1600;
  // A handful of operations would cost less than the branches around them.
  constexpr size_t fewest_worth_a_branch = 8;
  if (census.operations < fewest_worth_a_branch) return 4;
  if (census.operations < longest_overlapped) return 1;
  unsigned registers = census.size < longest_quick_to_compile || longest_wait > 2 * census.operations ? 4 : 2;
  // Nothing overlaps across a branch that cannot be foreseen.
  if (is_worth_tuning && census.loops) registers = 4;
  // Beside floats, a 64-bit value spans twice the registers already.
  if (census.is_single() && 3 * (census.doubles + census.wide_integers) > census.operations) registers /= 2;
  while (registers > 1 && registers * census.size > most_instructions) registers /= 2;
  return registers;
}

/// The length of a loop from 0 to a constant that is a usual number of lanes, or else 0.
unsigned single_vector_width(const Kernel& kernel, const Instruction& lanes) {
  const Instruction &begin = kernel[lanes.operands[0]], &end = kernel[lanes.operands[1]];
  if (begin.op != Op::Constant || begin.immediate != 0 || end.op != Op::Constant) return 0;
  return end.immediate == 4 || end.immediate == 8 || end.immediate == 16 ? static_cast<unsigned>(end.immediate) : 0;
}

}  // namespace

VectorPlan plan_vectors(const Kernel& kernel, const Instruction& lanes, const VectorUnit& unit) {
  constexpr size_t longest_copied_body = 32, fewest_to_hide_gathers = 16;
  const Census census = take_census(kernel, lanes.body);
  VectorPlan plan;
  plan.element_bits = census.is_single() ? 32 : 64;
  plan.register_lanes = unit.bits / plan.element_bits;
  // Slow gathers still pay where there is other work to overlap them with.
  plan.moves_by_lanes =
      !unit.has_mask_registers || (!unit.has_fast_gathers && census.operations < fewest_to_hide_gathers);
  if (const unsigned width = single_vector_width(kernel, lanes); width != 0) {
    plan.register_lanes = std::min(plan.register_lanes, width);
    plan.width = width;
    plan.tail = Tail::None;
    return plan;
  }
  const bool is_worth_tuning = lanes.immediate == kernel::worth_tuning;
  const unsigned registers = registers_per_value(census, longest_wait(kernel, lanes.body), is_worth_tuning);
  plan.width = plan.register_lanes * registers;
  plan.tail = lanes.immediate == kernel::padded ? Tail::Overrun : Tail::Mask;
  const bool needs_no_masks = plan.tail == Tail::Overrun && !census.loads_elsewhere;
  plan.has_remainder_loop = needs_no_masks ? registers > 2 : registers > 1 || census.size <= longest_copied_body;
  plan.has_remainder_loop |= is_worth_tuning;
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
