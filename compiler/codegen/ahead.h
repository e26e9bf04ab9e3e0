// Machine code that is to be loaded by another process, without LLVM.
#pragma once
#include <functional>

#include "compiler/codegen/engine.h"

namespace nnm::codegen {

/// Where the code is to lie in a file. It runs at any address that keeps these distances.
struct Placement {
  uint64_t address = 0;
  /// Of a maths function, which code calls on processors that have no instruction for it.
  std::function<uint64_t(std::string_view name)> find_function;
};

struct AheadCode {
  std::string bytes;
  std::vector<uint64_t> entries;  ///< For each kernel, an address.
  std::string processor;
  std::vector<std::string> features;  ///< Those of the candidates that the processor has.
  int vector_bits = 0;
};

/// The kernels are not yet optimised. Throws `std::invalid_argument` for an unknown target.
AheadCode compile_ahead(std::vector<kernel::Kernel> kernels, const Target& target, const Placement& placement,
                        const std::vector<std::string>& candidate_features);

}  // namespace nnm::codegen
