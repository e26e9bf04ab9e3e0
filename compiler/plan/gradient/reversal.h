// Reverse-mode differentiation of `learn` blocks.
//
// It works on the plan's statements, when equations have become updates and connections have become passes, so one set
// of rules covers them all. On the way forward, each statement puts what it overwrites on a tape. On the way back, that
// is put back and the statement's adjoint runs. A run keeps only a few whole states, and is done again piece by piece.
#pragma once
#include "compiler/plan/freshness.h"
#include "compiler/plan/plan.h"

namespace nnm::plan {

/// Replaces the markers of each `learn` block, and the statements between them.
void differentiate(Composer& make, Freshness& fresh, const Plan& plan, Diagnostics& diagnostics);

}  // namespace nnm::plan
