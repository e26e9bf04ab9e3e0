#pragma once
#include <functional>
#include <optional>

#include "compiler/kernel/kernel.h"

namespace nnm::device {

/// Gives the kernel that a call stands for, from its number and those of its operands that are constant.
using Resolve = std::function<const kernel::Kernel&(int64_t callable, const std::vector<int64_t>& constants)>;

/// The kernel with the code of all that it calls, except intrinsics, in place of the calls. `Lanes` may then lie within
/// a spread loop's. A call of a kernel that is already under way is left out: only a derived value's routine does that,
/// behind a flag that it has cleared. Gives nothing if the result would be too long to compile.
std::optional<kernel::Kernel> inline_calls(const kernel::Kernel& kernel, const Resolve& resolve);

}  // namespace nnm::device
