#pragma once
#include <functional>
#include <variant>

#include "compiler/kernel/kernel.h"

namespace nnm::kernel {

/// What a pure instruction comes to: a value that exists, or an instruction, which may be the one given.
/// Only identities that hold to the bit are used, so `x + 0.0` and `x * 0.0` stay. `constant` makes a constant.
std::variant<ValueId, Instruction> simplify(const Kernel& kernel, Instruction instruction,
                                            const std::function<ValueId(Type, int64_t)>& constant);

}  // namespace nnm::kernel
