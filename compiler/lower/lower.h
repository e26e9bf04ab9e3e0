#pragma once
#include <vector>

#include "compiler/kernel/kernel.h"
#include "compiler/plan/plan.h"
#include "runtime/program.h"

namespace nnm::lower {

/// A model as kernels, and the description of them that the runtime needs.
struct Lowered {
  struct Routine {
    kernel::Kernel kernel;
    bool repeats = false;  ///< Whether it is sure to run often or long, so that compiling it pays.
  };

  runtime::Program program;
  std::vector<Routine> routines;
  std::vector<Span> sites;
};

Lowered lower(const model::Model& model, const plan::Plan& plan);

}  // namespace nnm::lower
