#pragma once
#include "compiler/kernel/kernel.h"

namespace nnm::kernel {

/// Folds constants, shares equal values, moves what is invariant out of loops and drops what is unused.
/// Results stay the same to the bit.
void optimise(Kernel& kernel);

/// The number of varying operations that an element of the kernel's `Lanes` loops usually costs, once optimised.
double operations_per_element(Kernel kernel);

}  // namespace nnm::kernel
