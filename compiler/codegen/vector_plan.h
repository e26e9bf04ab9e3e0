// What the vector lane policy needs to know of a `Lanes` loop before it writes anything.
#pragma once
#include "compiler/kernel/kernel.h"

namespace nnm::codegen {

struct VectorUnit {
  int bits = 0;
  /// AVX-512 keeps a bit for each lane in registers of their own. Elsewhere a mask is as wide as the data.
  bool has_mask_registers = false;
  bool has_fast_gathers = false;
};

/// How a loop treats a last vector that reaches past its end.
enum class Tail : uint8_t {
  Overrun,  ///< The arrays are padded, so only what could tell is masked.
  Mask,
  None,  ///< There is none. In a plan, the loop is exactly one vector, from 0.
};

struct VectorPlan {
  unsigned element_bits = 0;
  unsigned register_lanes = 0;
  unsigned width = 0;  ///< A multiple of `register_lanes`.
  Tail tail = Tail::Overrun;
  /// Whether the loop takes only whole vectors, and leaves the rest to a copy that is one register wide. That spares
  /// long ranges the masks and short ones the idle lanes, but takes longer to compile.
  bool has_remainder_loop = false;
  /// Whether scattered values are better moved one at a time than by gathers and scatters.
  bool moves_by_lanes = false;
};

VectorPlan plan_vectors(const kernel::Kernel& kernel, const kernel::Instruction& lanes, const VectorUnit& unit);

/// Whether a load or store is from a uniform pointer, at exactly the index of its `Lanes`.
bool is_at_index(const kernel::Kernel& kernel, const kernel::Instruction& access);

/// Whether it would show if the block ran for the lanes past the end of a padded loop.
bool notices_padding(const kernel::Kernel& kernel, const kernel::Block& block);

/// Whether the block has a `Leave` for a loop around it.
bool leaves(const kernel::Kernel& kernel, const kernel::Block& block);

/// Whether some of the lanes that enter the block may leave the loop around it while others stay.
bool diverges(const kernel::Kernel& kernel, const kernel::Block& block);

}  // namespace nnm::codegen
