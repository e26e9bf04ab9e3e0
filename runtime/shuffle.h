#pragma once
#include "runtime/machine.h"

namespace nnm::runtime {

/// Fills `values` with 0, 1, 2 and so on, in an order keyed by the seed, the stream and the present step.
void shuffle(const Machine& machine, std::span<int64_t> values, uint64_t stream);

}  // namespace nnm::runtime
