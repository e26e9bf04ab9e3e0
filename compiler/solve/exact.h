// Exact steps for linear equations.
#pragma once
#include "compiler/solve/system.h"

namespace nnm::solve {

/// The values of a block's members when `fraction` of the step has passed. The block must be linear, with additive
/// noise, and hold every state that it reads. Its forcing is taken at the middle of the interval.
std::vector<Term> step_exactly(StepBuilder& builder, System& system, const Members& block, double fraction);

/// About how many products `step_exactly` would write out for the block's matrix exponentials.
double exact_code_size(const System& system, const Members& block);

}  // namespace nnm::solve
