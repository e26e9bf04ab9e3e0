#pragma once
#include <span>

#include "runtime/plan/shapes.h"
#include "runtime/wiring/choose.h"

namespace nnm::runtime {

/// The synapses of each source, in ascending order of target. Both are positions in the connection's selections.
struct SourceRows {
  Buffer<int64_t> starts;
  Buffer<int32_t> targets;
  Buffer<int64_t> places;  ///< For `Pairs`, where users see each. It ascends among the repeats of a pair.

  /// The synapses of a source that end among these targets.
  Range find(int64_t source, Range among) const;
};

/// How far ahead a counting sort asks for the memory that it will write to, in elements.
inline constexpr size_t scatter_lookahead = 24;

}  // namespace nnm::runtime
