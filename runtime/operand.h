#pragma once
#include "runtime/abi.h"
#include "runtime/vocabulary.h"

namespace nnm::runtime {

using SlotIndex = uint32_t;
using KernelIndex = uint32_t;
using SiteIndex = uint32_t;  ///< A place in the source. The runtime only hands it back with an error.

/// A scalar or an array in the globals. An array has consecutive slots: a pointer to its elements, which are 8 bytes
/// each and in row-major order, its capacity, then an extent for each axis.
struct Operand {
  enum class Type : uint8_t { Bool, Int, Real };  ///< A bool is an int64 that is 0 or 1.
  static constexpr SlotIndex capacity_offset = 1;
  static constexpr SlotIndex extents_offset = 2;

  SlotIndex slot = 0;
  Type type = Type::Real;
  uint8_t rank = 0;
  Unit unit;
  bool is_single = false;  ///< Whether its reals were stored in 32 bits, so that their further digits mean nothing.
};

}  // namespace nnm::runtime
