#pragma once
#include <string>

#include "compiler/kernel/kernel.h"

namespace nnm::codegen {

/// The text that NVIDIA's driver compiles, for a kernel that is written for one thread. Its one parameter is the
/// globals.
std::string write_ptx(const kernel::Kernel& kernel, int64_t block_threads);

}  // namespace nnm::codegen
