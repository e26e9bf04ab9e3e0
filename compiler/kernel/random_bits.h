// The generator under every draw, and the plainest numbers made from its bits.
#pragma once
#include "compiler/kernel/random.h"

namespace nnm::kernel {

/// 128 random bits, as two I64s.
struct RandomBits {
  Value first;
  Value second;
};

/// Philox4x32-7 (Salmon et al. 2011). The stream is its key, and the element and occasion are its counter.
RandomBits random_bits(const DrawKey& key);
/// The F64 in [0, 1) that has the highest bits of an I64.
Value unit_interval(Value bits);
/// Likewise in (0, 1).
Value open_unit_interval(Value bits);
Value standard_normal(const RandomBits& bits, Type type);

}  // namespace nnm::kernel
