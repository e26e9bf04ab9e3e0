// The memory that a network will take, known before any of it is allocated.
#pragma once
#include "runtime/plan/shapes.h"
#include "runtime/plan/tiling.h"

namespace nnm::runtime {

Layout estimate_layout(const Machine& machine, const Shapes& shapes, const Tiling& tiling);

/// These throw if there is not enough memory. The first leaves out connections whose size `where` has yet to decide.
void require_room_for_network(const Machine& machine, const Shapes& shapes, const Tiling& tiling);
void require_room_for_connection(const Machine& machine, const ConnectionShape& shape, const Tiling& tiling);

}  // namespace nnm::runtime
