#pragma once
#include "runtime/storage/block.h"
#include "runtime/wiring/wiring.h"

namespace nnm::runtime {

/// Stores which synapses end in `tile`, without their weights and delays.
Block build_block(const Machine& machine, const ConnectionShape& shape, const Wiring& wiring, Form form, Range tile);

}  // namespace nnm::runtime
