#pragma once
#include "compiler/kernel/kernel.h"

namespace nnm::kernel {

/// Rewrites a kernel so that each pure value is simplified, computed once, and computed outside every loop that it
/// does not depend on. Nothing leaves a `rarely_taken` branch. Branches on constants are decided. A load
/// is not repeated until memory may have changed. What becomes unused stays behind.
Kernel number_values(const Kernel& kernel);

}  // namespace nnm::kernel
