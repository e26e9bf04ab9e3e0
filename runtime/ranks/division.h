// How one simulation is shared among ranks. Each runs all the statements and routines on whole copies of the neurons'
// fields, but steps only its own tiles, and stores only the static synapses that end in them.
#pragma once
#include <algorithm>

#include "runtime/ranks/ranks.h"

namespace nnm::runtime {

struct Division {
  /// The pointers among the globals that a kernel follows, with those of the kernels that it calls. Both are sorted.
  struct Use {
    std::vector<SlotIndex> all, written;
  };
  struct Population {
    uint32_t cells = 0;           ///< The population whose tiles step it: itself, unless it is a patch.
    bool is_in_lockstep = false;  ///< Whether the routines of a step depend on what its tiles do.
  };

  bool uses(std::optional<KernelIndex> kernel, SlotIndex slot, std::vector<SlotIndex> Use::* how = &Use::all) const {
    return kernel && std::ranges::binary_search(kernels[*kernel].*how, slot);
  }

  Ranks& ranks;
  std::vector<Use> kernels;
  std::vector<Population> populations;
  /// The connections with lists by source whose code, within a step, only changes synapses and sends to their targets.
  std::vector<uint32_t> separable_connections;
  /// A shorter run repeats their work on every rank: copying a synapse there and back costs several of its events.
  int64_t least_steps_for_separating = 2000;
};

}  // namespace nnm::runtime
