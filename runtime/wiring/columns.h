#pragma once
#include "runtime/wiring/wiring.h"

namespace nnm::runtime {

/// The synapses of a range of targets, in the order that rules give them.
struct Columns {
  List<int32_t> sources;  ///< Positions in the selection.
  List<int64_t> places;   ///< Only for `Pairs`.
  List<uint32_t> ends;    ///< For each target.
};

Columns gather_columns(const ConnectionShape& shape, const Wiring& wiring, Range targets);

}  // namespace nnm::runtime
