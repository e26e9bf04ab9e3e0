#pragma once
#include "compiler/kernel/kernel.h"
#include "runtime/device/abi.h"

namespace nnm::device {

/// The lane policy of a GPU. Turns a kernel for the whole grid, with no calls but intrinsics, into what each thread
/// does: a kernel with no `Lanes` or `Check`, that calls only `runtime::Primitive`s. Notes in the program what memory
/// it touches.
kernel::Kernel write_for_each_thread(const kernel::Kernel& kernel, runtime::DeviceProgram& program);

}  // namespace nnm::device
