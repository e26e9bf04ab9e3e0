#pragma once
#include "compiler/lower/linker.h"

namespace nnm::lower {

/// The kernel that takes some of a population's neurons through one step, up to and including their spikes.
kernel::Kernel write_step_kernel(Linker& linker, model::GroupId group, const runtime::PopulationInfo& info);

}  // namespace nnm::lower
