#pragma once
#include "runtime/plan/shapes.h"
#include "runtime/support/memory.h"

namespace nnm::runtime::checkpoint {

/// Where this rank's synapses are in a record of all those of a connection.
struct Part {
  int64_t synapses = 0;
  Range places;
  std::optional<List<Range>> runs;  ///< In a record by source. If absent, such a record is kept whole.
};

}  // namespace nnm::runtime::checkpoint
