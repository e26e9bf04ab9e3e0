// Generates models whose synapses run random rules. No spike or branch depends on a value that carries rounding, so
// two correct ways of running one stay within rounding of each other.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "tests/unit/pipeline/chance.h"

namespace nnm::testing {

/// What a connection's code may use, and what it has.
struct SynapseCode {
  std::string definitions;
  std::string block;                ///< Its `via` and `with` lines.
  std::vector<std::string> states;  ///< Of the synapse and its rule.
};

/// A rule `Rule`, with the parameters `eta` and `tau`, and perhaps a synapse. They may read the global `reward`.
SynapseCode generate_synapse_code(Chance& chance, bool source_has_state);

struct LearningModel {
  std::string text;
  std::string text_in_short_runs;  ///< The same, with each run cut into pieces.
  std::string text_observed;       ///< The same, but the synapses are recorded and read along the way.
};

LearningModel generate_learning(uint64_t seed);

}  // namespace nnm::testing
