#pragma once
#include <map>
#include <span>
#include <vector>

#include "compiler/kernel/kernel.h"
#include "compiler/plan/plan.h"
#include "runtime/device/geometry.h"
#include "runtime/program.h"

namespace nnm::lower {

/// A model as kernels, and the description of them that the runtime needs.
struct Lowered {
  struct Routine {
    kernel::Kernel kernel;
    bool repeats = false;  ///< Whether it is sure to run often or long, so that compiling it pays.
  };
  /// A procedure that a host calls.
  struct Entry {
    runtime::KernelIndex kernel = 0;
    std::optional<runtime::Operand> result;
  };

  runtime::Program program;
  std::vector<Routine> routines;
  std::vector<Span> sites;
  std::map<uint32_t, Entry> entries;              ///< By the procedure's number.
  std::optional<kernel::Kernel> steps_on_device;  ///< What each thread of a GPU runs.
};

/// Thrown if the plan is for a GPU, and the model needs what that cannot run.
struct NotForDevice {
  std::optional<Span> span;
  std::string what;
};

/// `entries` are the numbers of the procedures that a host calls.
Lowered lower(const model::Model& model, const plan::Plan& plan, std::span<const uint32_t> entries = {},
              runtime::Geometry geometry = {});

}  // namespace nnm::lower
