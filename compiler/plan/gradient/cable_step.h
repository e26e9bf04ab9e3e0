#pragma once
#include "compiler/plan/gradient/adjoints.h"
#include "compiler/plan/plan.h"

namespace nnm::plan {

/// What the cable kernels do in a step, to the bit, as passes that can be differentiated one by one.
Block cable_step(Composer& make, const Plan& plan);

/// Appends the adjoint of a solve, for when its solution is still at hand.
void reverse_solve(Adjoints& adjoints, const SolveCable& solve, Block& out);

}  // namespace nnm::plan
