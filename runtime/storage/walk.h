#pragma once
#include <functional>

#include "runtime/storage/block.h"
#include "runtime/wiring/pair_batch.h"

namespace nnm::runtime {

/// Visits a block's synapses in the order that they are stored, with their ends and the places where users see them.
/// `visit` also gets the number of the batch's first synapse.
void for_each_batch(const Machine& machine, const Block& block, const std::function<void(PairBatch&, int64_t)>& visit);

}  // namespace nnm::runtime
