// Refusals of steps that would give a finite but wrong answer.
#pragma once
#include "compiler/solve/partition.h"

namespace nnm::solve {

/// At 32 bits, a variable whose time constant is this many steps can stall 0.06% short of where it is heading.
inline constexpr int most_narrow_steps = 10'000;
/// The least share of the way that it may go in a step, with room for rounding.
inline constexpr double least_narrow_share = (1 - 1e-6) / most_narrow_steps;

/// Stops the run if a state decays by itself too fast for its explicit scheme, or two drive each other too fast for
/// theirs. Constant rates are checked before the run. The rest are checked in one step of many, and whenever the cheap
/// part of a state's own rate is too great.
void check_stability(StepBuilder& builder, System& system, const Partition& partition);

/// Refuses, before the run, a 32-bit state whose constant rate is too slow for it.
void check_rounding(StepBuilder& builder, System& system);

}  // namespace nnm::solve
