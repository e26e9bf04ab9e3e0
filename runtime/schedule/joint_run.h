// A lone neuron fills one vector lane, and waits for its own previous step. Simulations of one program with a few
// unconnected neurons each can take their steps together instead, side by side in the lanes.
#pragma once
#include <span>

#include "runtime/simulation.h"

namespace nnm::runtime {

/// A population's step kernel, for which each number that it reads from the globals is an array with an element for
/// each lane.
struct JointStep {
  uint32_t population = 0;
  SlotIndex index = 0;  ///< Points to int64s: each lane's place in the population of its own simulation.
  std::vector<SlotIndex> columns;
};

/// Whether the step kernels do all of a step.
bool can_run_jointly(const Program& program);

/// Takes the runs that the simulations have postponed, which must begin and end at the same steps. If one of them fails
/// or is asked to stop, none has changed, and each still has its run to take.
void run_jointly(std::span<Simulation* const> simulations, std::span<const JointStep> steps,
                 std::span<const Callable> kernels);

}  // namespace nnm::runtime
