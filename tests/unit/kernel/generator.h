#pragma once
#include <vector>

#include "compiler/kernel/kernel.h"

namespace nnm::kernel {

/// A random kernel whose results do not depend on how its lanes are grouped. Its arguments are the end of its lanes,
/// then a pointer to each array. Callable 0 takes an I64 and an F64, and gives an I64.
struct Generated {
  static constexpr int64_t array_length = 1024;
  static constexpr int64_t longest_range = 200;

  struct Array {
    Type type = Type::None;
    bool has_padding = false;  ///< What lies past the end of the lanes means nothing.
  };

  Kernel kernel;
  std::vector<Array> arrays;
};

Generated generate(uint64_t seed);

}  // namespace nnm::kernel
