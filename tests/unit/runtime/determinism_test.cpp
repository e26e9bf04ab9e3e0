// Generated networks give the same bits however they are run.
#include <gtest/gtest.h>

#include <boost/random/mersenne_twister.hpp>
#include <cmath>
#include <set>

#include "tests/unit/runtime/rig.h"

namespace nnm::runtime::testing {
namespace {

constexpr int64_t duration = 150;

/// With dyadic values and no decay every sum is exact, so that the order of additions cannot show.
class Generator {
 public:
  Generator(uint32_t seed, bool is_dyadic) : random_(seed), is_dyadic_(is_dyadic) {}

  void fill(Rig& rig) {
    for (int64_t count = 1 + below(2); count > 0; --count) add_cells(rig);
    const int64_t cell_populations = std::ssize(sizes_);
    add_replay(rig);
    shortest_delay_ = std::array{0, 1, 3, 11, 70}[below(5)];
    for (int64_t count = 2 + below(4); count > 0; --count)
      rig.add(link(slice(std::ssize(sizes_)), slice(cell_populations)));
    if (below(2) == 0) rig.add_background(slice(cell_populations), below(4) == 0 ? 2e6 : 5e3, value(1.0 / 512));
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  double value(double dyadic) const { return is_dyadic_ ? dyadic : dyadic * 1.0137; }

  void add_cells(Rig& rig) {
    sizes_.push_back(1 + below(below(4) == 0 ? 2500 : 600));
    const int64_t hold_steps = below(2) * 4;
    rig.add(Cells{.size = sizes_.back(),
                  .decay = is_dyadic_ ? 1 : 0.995,
                  .drive = value(1.0 / 64),
                  .threshold = 1,
                  .hold_steps = hold_steps,
                  .has_inbox = hold_steps > 0 || below(2) == 0,
                  .is_single = below(3) == 0,
                  .initial = [](int64_t neuron) { return std::floor(scatter(neuron) * 64) / 64; }});
  }

  void add_replay(Rig& rig) {
    sizes_.push_back(1 + below(100));
    std::vector<double> times;
    std::vector<int64_t> indices;
    for (int spike = 0; spike < 400; ++spike) {
      times.push_back(static_cast<double>(below(duration)) * rig.dt);
      indices.push_back(below(sizes_.back()));
    }
    rig.add_replay(sizes_.back(), times, indices);
  }

  Slice slice(int64_t populations) {
    const auto population = static_cast<uint32_t>(below(populations));
    const int64_t size = sizes_[population];
    if (below(2) == 0) return {population, 0, size};
    const int64_t start = below(size / 2 + 1), stride = 1 + below(3);
    return {population, start, 1 + below((size - start + stride - 1) / stride), stride};
  }

  Link link(Slice source, Slice target) {
    Link link{.source = source, .target = target, .rule = static_cast<Rule>(below(7)), .repeats = below(3) == 0};
    const double density = below(2) == 0 ? 0.02 : 0.3;
    const auto sources = static_cast<double>(source.count), targets = static_cast<double>(target.count);
    switch (link.rule) {
      case Rule::All: break;
      case Rule::OneToOne: link.source.count = link.target.count = std::min(source.count, target.count); break;
      case Rule::Probability: link.argument = density; break;
      case Rule::Indegree: link.argument = std::floor(density * sources); break;
      case Rule::Outdegree: link.argument = std::floor(density * targets); break;
      case Rule::Total: link.argument = std::floor(density * sources * targets); break;
      case Rule::Pairs:
        for (int pair = 0; pair < 3000; ++pair) {
          link.pre.push_back(below(source.count));
          link.post.push_back(below(target.count));
        }
    }
    if (below(4) == 0) link.where = [](int32_t pre, int32_t post) { return pre != post; };
    link.weight = value(static_cast<double>(below(2) * 3 - 2) / 512);
    if (below(3) == 0) {
      link.weights = [unit = value(1.0 / 512)](int32_t, int32_t, int64_t place) {
        return std::floor(scatter(place) * 8 - 4) * unit;
      };
    }
    link.delay = static_cast<double>(shortest_delay_ + below(2) * below(20)) * 0.1 * ms;
    if (below(3) == 0) {
      link.delays = [least = link.delay](int32_t, int32_t, int64_t place) {
        return least + std::floor(scatter(place, 1) * 9) * 0.1 * ms;
      };
      link.assigns_delay = below(4) == 0;
    }
    return link;
  }

  boost::random::mt19937 random_;
  bool is_dyadic_;
  std::vector<int64_t> sizes_;
  int64_t shortest_delay_ = 0;
};

struct Manner {
  int threads = 1;
  bool plain = false;
  int64_t steps_per_run = duration;
  bool samples = false;
};

struct Outcome {
  std::vector<std::vector<double>> values;
  std::vector<std::string> spikes;

  bool operator==(const Outcome&) const = default;
};

/// Adds the first words that describe each storage and route to `choices`.
Outcome simulate(uint32_t seed, bool is_dyadic, Manner manner, std::set<std::string>* choices = nullptr) {
  Rig rig;
  rig.options = {.seed = seed, .threads = manner.threads, .plain = manner.plain};
  rig.use_folder();
  Generator(seed, is_dyadic).fill(rig);
  const uint32_t populations = rig.program.populations.size();
  for (uint32_t population = 0; population < populations; ++population)
    rig.add_spike_recording(population, std::to_string(population));
  if (manner.samples) rig.add_voltage_recording(0, {0}, 13);
  const Layout& layout = rig.configure();

  Outcome outcome;
  rig.execute([&] {
    for (uint32_t recording = 0; recording < rig.program.recordings.size(); ++recording) rig.record(recording);
    for (int64_t done = 0; done < duration; done += manner.steps_per_run)
      rig.run(std::min(manner.steps_per_run, duration - done));
    for (uint32_t population = 0; population + 1 < populations; ++population)
      outcome.values.push_back(rig.voltages(population));
    for (const SynapseField field :
         {SynapseField::Pre, SynapseField::Post, SynapseField::Weight, SynapseField::Delay}) {
      outcome.values.push_back(rig.read(0, field));
    }
  });
  for (uint32_t population = 0; population < populations; ++population)
    outcome.spikes.push_back(rig.file(std::to_string(population) + ".csv"));
  for (size_t index = 0; choices != nullptr && index < layout.connections.size(); ++index) {
    const std::string description = layout.connections[index].storage + rig.build().delivery[index];
    for (const char* choice : {"lists", "a bit", "no indices", "no delay", "one delay of", "ring", "queue"}) {
      if (description.find(choice) != std::string::npos) choices->insert(choice);
    }
  }
  return outcome;
}

TEST(Determinism, ThreadsSplitRunsAndRecordingsChangeNothing) {
  std::set<std::string> choices;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const Outcome expected = simulate(seed, false, {}, &choices);
    EXPECT_GT(expected.spikes.back().size(), 1000);
    for (const Manner manner :
         {Manner{2}, Manner{3, false, 7}, Manner{8}, Manner{0, false, 1}, Manner{2, false, 50, true}}) {
      ASSERT_TRUE(simulate(seed, false, manner) == expected) << "seed " << seed << ", threads " << manner.threads;
    }
  }
  EXPECT_EQ(choices.size(), 7);
}

TEST(Determinism, EveryFastFormMatchesThePlainOne) {
  std::set<std::string> choices;
  for (uint32_t seed = 100; seed < 170; ++seed) {
    ASSERT_TRUE(simulate(seed, true, {.threads = 3}, &choices) == simulate(seed, true, {.plain = true}))
        << "seed " << seed;
  }
  EXPECT_EQ(choices.size(), 7);
}

}  // namespace
}  // namespace nnm::runtime::testing
