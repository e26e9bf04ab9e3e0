#pragma once
#include <cstdint>

namespace nnm::runtime {

/// How a GPU groups its threads. Both are powers of two.
struct Geometry {
  int64_t warp_threads = 32, block_threads = 512;
};

}  // namespace nnm::runtime
