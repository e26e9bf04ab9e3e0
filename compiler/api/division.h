#pragma once
#include "compiler/api/compilation.h"
#include "runtime/ranks/division.h"

namespace nnm {

/// What the runtime must know of a lowered model to share it among ranks. Give it to `Machine::divide`.
runtime::Division plan_division(const Compilation& compilation, runtime::Ranks& ranks);

}  // namespace nnm
