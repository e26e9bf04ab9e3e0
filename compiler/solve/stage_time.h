// The time that equations see within a step.
#pragma once
#include "compiler/solve/walk.h"

namespace nnm::solve {

/// The time when `fraction` of the step has passed. Equations are written with the time at 1.
Term time_at(model::Expressions& pool, double fraction);

/// Fixes the time inside comparisons, roundings and draws, so that they have one value at all the stages of a step. A
/// pulse whose edges fall on steps then acts for exactly those steps, however its edges round.
void fix_time_in_jumps(std::span<Term> derivatives);

}  // namespace nnm::solve
