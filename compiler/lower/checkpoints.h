#pragma once
#include "compiler/lower/linker.h"

namespace nnm::lower {

/// Tells the runtime where to find what a checkpoint keeps. Comes after all kernels are written.
void describe_checkpoint(Linker& linker);

}  // namespace nnm::lower
