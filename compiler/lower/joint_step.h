#pragma once
#include "compiler/lower/lower.h"
#include "runtime/schedule/joint_run.h"

namespace nnm::lower {

struct JointKernels {
  std::vector<runtime::JointStep> steps;
  std::vector<kernel::Kernel> kernels;  ///< One for each step.
};

/// Turns each step kernel into one whose lanes belong to different simulations. Every lane gets the bits that its own
/// simulation would.
///
/// Gives nothing if a kernel reads an array other than its population's fields.
std::optional<JointKernels> join_steps(const Lowered& lowered);

}  // namespace nnm::lower
