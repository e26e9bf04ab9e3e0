#pragma once
#include "compiler/lower/linker.h"

namespace nnm::lower {

/// Adds the kernel that integrates a population of cells with compartments, and its costs, to `info`.
void add_cable_kernel(Linker& linker, model::GroupId cells, runtime::PopulationInfo& info);

}  // namespace nnm::lower
