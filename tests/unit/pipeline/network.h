// Generates random models. Each kind of declaration has one function, which adds its text and says what to report and
// what may change between runs; `generate_network` puts them together.
#pragma once
#include <string>
#include <vector>

#include "tests/unit/pipeline/formulas.h"

namespace nnm::testing {

struct Population {
  std::string name;
  int size = 0;
  std::vector<std::string> states;  ///< Plain numbers that connections may add to. A `Replay` has none.
};

struct Network {
  Chance chance;
  bool rounding_decides = true;
  std::vector<Population> populations;
  std::string declarations;
  std::vector<std::string> changes;   ///< Statements that may stand between runs.
  std::vector<std::string> observed;  ///< Expressions to report.
};

void add_neurons(Network& network, const std::string& name);
void add_replay(Network& network, const std::string& name);
void add_spike_connection(Network& network, const std::string& name);
void add_background(Network& network, const std::string& name);

struct GeneratedModel {
  std::string text;
  std::string text_in_short_runs;  ///< The same, with each run cut into pieces.
};

/// Unless `rounding_decides`, no branch or spike depends on a value that carries rounding.
GeneratedModel generate_network(uint64_t seed, bool rounding_decides = true);

}  // namespace nnm::testing
