// Adds the weights in a block's rows to their targets. `weight` is the shared one, for a block that stores none.
#pragma once
#include <span>

#include "runtime/delivery/destination.h"
#include "runtime/storage/block.h"

namespace nnm::runtime {

/// Rows of a block, ascending.
using Rows = std::span<const int32_t>;

/// Adds them all in `step`.
void transmit(const Block& block, Rows rows, double weight, const Destination& destination, int64_t step);

/// Adds each in the place of an inbox's ring that its own delay after `emission` gives.
void transmit_to_ring(const Block& block, Rows rows, double weight, const Destination& ring, int64_t emission);

/// Starts to load rows that will soon be transmitted.
void prefetch(const Block& block, Rows rows);

/// Calls `use` with a function from a synapse to its weight.
template <class Real, class Use>
void with_weights(const Block& block, double shared, Use use) {
  const auto* stored = std::get_if<Buffer<Real>>(&block.weights);
  if (stored != nullptr && *stored) return use([weights = stored->data()](size_t synapse) { return weights[synapse]; });
  use([weight = static_cast<Real>(shared)](size_t /*synapse*/) { return weight; });
}

}  // namespace nnm::runtime
