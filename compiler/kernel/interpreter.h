#pragma once
#include "compiler/kernel/steps.h"
#include "runtime/abi.h"

namespace nnm::kernel {

/// Runs a kernel without compiling it. Any number of calls may be under way at once, on one thread or many.
class Interpreter {
 public:
  struct Outcome {
    runtime::Status status = 0;
    /// About a nanosecond each. What the kernel calls is not counted.
    int64_t work = 0;
  };

  explicit Interpreter(const Kernel& kernel) : steps_(lay_out(kernel)) {}

  Outcome run(runtime::Slot* globals, runtime::Slot* arguments, double* details, void* closure = nullptr) const;

 private:
  Steps steps_;
};

}  // namespace nnm::kernel
