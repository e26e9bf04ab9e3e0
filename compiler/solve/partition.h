// Decides which integrator steps which states.
#pragma once
#include <map>

#include "compiler/solve/system.h"

namespace nnm::solve {

enum class Scheme : uint8_t { Euler, ExponentialEuler, ExponentialMidpoint, Rk4, BackwardEuler, CrankNicolson };

struct Partition {
  /// Linear blocks that read no other state, and share no noise with one.
  std::vector<Members> exact;
  /// The rest. Each part reads only itself and the exact blocks.
  std::map<Scheme, Members> approximate;
};

/// Gives nothing, after reporting why, if the group's `method` does not suit its equations.
std::optional<Partition> partition(StepBuilder& builder, System& system, const model::Group& group,
                                   Diagnostics& diagnostics);

/// Fills in `method` and `reason`.
void describe(const Partition& partition, const System& system, model::Method asked, Integration& integration);

}  // namespace nnm::solve
