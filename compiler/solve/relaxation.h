#pragma once
#include "compiler/solve/system.h"

namespace nnm::solve {

/// Where a state gets to in `duration`, if `derivative` is linear in it and all else in `derivative` stays as `stage`
/// gives it. Accurate at any rate, including 0.
Term relax(System& system, size_t state, Term derivative, Rewriter& stage, Term duration);

}  // namespace nnm::solve
