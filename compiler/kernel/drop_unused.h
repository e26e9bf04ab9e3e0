#pragma once
#include "compiler/kernel/kernel.h"

namespace nnm::kernel {

/// The kernel with only what its stores, appends, calls, checks and loops need, numbered in the order of execution.
Kernel drop_unused(const Kernel& kernel);

}  // namespace nnm::kernel
