#include "tests/unit/pipeline/network.h"

#include <fmt/format.h>

#include <algorithm>

namespace nnm::testing {

GeneratedModel generate_network(uint64_t seed, bool rounding_decides) {
  Network network{Chance(seed), rounding_decides};
  Chance& chance = network.chance;
  network.declarations = fmt::format("seed {}\nstate drive = 0.25\nparam table = [0.1, -0.4, 0.7]\n", seed);
  network.changes.emplace_back("drive = -drive / 2");
  for (int index = chance.between(1, 2); index > 0; --index) add_neurons(network, fmt::format("cells{}", index));
  if (chance.one_in(3)) add_replay(network, "replay");
  for (int index = chance.between(1, 5); index > 0; --index) {
    const auto add = chance.pick({add_spike_connection, add_spike_connection, add_spike_connection, add_background});
    add(network, fmt::format("link{}", index));
  }

  GeneratedModel model{network.declarations, network.declarations};
  const auto add_line = [&](const std::string& line) {
    model.text += line + "\n";
    model.text_in_short_runs += line + "\n";
  };
  for (int runs = chance.between(1, 3); runs > 0; --runs) {
    const int steps = chance.between(20, 90);
    model.text += fmt::format("step {}\n", steps);
    const int piece = chance.between(1, 13);
    model.text_in_short_runs +=
        fmt::format("for piece in 0..{} {{ step {} }}\nstep {}\n", steps / piece, piece, steps % piece);
    for (int changes = runs > 1 ? chance.between(1, 3) : 0; changes > 0; --changes)
      add_line(chance.pick(network.changes));
  }
  for (const std::string& value : network.observed) {
    std::string name = value;
    std::ranges::replace(name, '.', '_');
    add_line(fmt::format("report {} = {}", name, value));
  }
  return model;
}

}  // namespace nnm::testing
