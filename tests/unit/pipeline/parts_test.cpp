// Passes over synapses that are large enough to be cut into parts give the same bits on any number of threads.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>

#include "tests/support/run_model.h"

namespace nnm::testing {
namespace {

/// Rows that are whole, evenly spread, bunched at one end or empty, and that have a pair twice.
constexpr std::array wirings{"by all", "by probability(0.7)", "where pre.index > post.index + 20",
                             "by indegree(150, repeats = true)"};

class PassInParts : public ::testing::TestWithParam<int> {
 protected:
  static std::string wiring() { return wirings.at(GetParam() % wirings.size()); }
  static std::string targets() { return GetParam() % 3 == 0 ? "[5::2]" : "[3:]"; }

  static void expect_same_on_any_threads(const std::string& text) {
    SCOPED_TRACE(text);
    RunOptions how{.seed = GetParam(), .f32 = GetParam() >= 4, .code = Code::Interpreted};
    const Outcome expected = run_model(text, how);
    how.threads = 2 + GetParam() % 4;
    how.code = GetParam() % 2 == 0 ? Code::Compiled : Code::Interpreted;
    EXPECT_EQ(first_difference(expected, run_model(text, how)), "");
  }
};

TEST_P(PassInParts, SharesSpikesThatRepeatAndDraw) {
  expect_same_on_any_threads(fmt::format(R"(
dt 1 ms
neuron Cell {{
  state v = 0
  v' = -v / 10 ms
  spike when v > 20 {{ v = 0 }}
}}
plasticity Rule {{
  state x = 0
  state y = 0
  x' = -x / 20 ms
  y' = -y / 20 ms
  on pre {{ w += 0.001 * (uniform(0, 1) + x - y); x += 1 }}
  on post {{ w += 0.001 * x; y += 1 }}
  every 4 ms {{ w *= 0.99 }}
}}
population inputs: PoissonSource[300] {{ rate = 200 Hz }}
population cells: Cell[400]
connect feed: inputs -> cells{}.v {{ {}; with Rule; w = uniform(0, 0.3); delay = 1 ms }}
run 12 ms
assert sum(cells.spike_count) > 50
report v = cells.v
report w = feed.w
)",
                                         targets(), wiring()));
}

TEST_P(PassInParts, SharesSumsAndContinuousRules) {
  expect_same_on_any_threads(fmt::format(R"(
dt 1
population pixels: InputUnit[300] {{ r = uniform(0, 1) }}
population units: LinearUnit[400]
connect field: pixels.r -> units{}.h {{ {}; with Oja(eta = 0.001); w = uniform(0, 0.01) }}
step 3
report h = units.h
report w = field.w
)",
                                         targets(), wiring()));
}

INSTANTIATE_TEST_SUITE_P(Seeds, PassInParts, ::testing::Range(0, 7));

TEST(PassInPartsOfAnyLength, SumsRowsOfAMatrixSideBySide) {
  for (const auto& [sources, targets] : {std::pair{15, 5}, {16, 4}, {23, 3}, {41, 11}, {30'001, 7}, {403, 402}}) {
    const Outcome outcome = run_model(fmt::format(R"(
dt 1
population pixels: InputUnit[{}] {{ r = index + 1 }}
population units: LinearUnit[{}]
connect pixels.r -> units[1:].h {{ w = post.index + pre.index }}
step 1
report h = units.h
)",
                                                  sources, targets + 1),
                                      {.threads = 3, .code = Code::Compiled});
    const double n = sources;
    EXPECT_EQ(outcome.array("h")[0], 0);
    for (int target = 1; target <= targets; ++target)
      EXPECT_EQ(outcome.array("h")[target], target * n * (n + 1) / 2 + (n - 1) * n * (n + 1) / 3) << sources;
  }
}

TEST(PassInPartsOfAnyLength, SumsEachSynapseOnce) {
  const Outcome outcome = run_model(R"(
dt 1
population pixels: InputUnit[300] { r = index + 1 }
population units: LinearUnit[300]
connect pixels.r -> units.h { where pre.index < post.index; w = 1 + 0 * uniform(0, 1) }
step 1
pixels.r = pixels.r + 0
report h = units.h
)",
                                    {.threads = 3, .code = Code::Compiled});
  for (int unit = 0; unit < 300; ++unit) EXPECT_EQ(outcome.array("h").at(unit), unit * (unit + 1) / 2) << unit;
}

TEST(PassInPartsWhileBuilding, FillsAHistory) {
  const Outcome outcome = run_model(R"(
dt 1
population pixels: InputUnit[300] { r = 1 }
population first: LinearUnit[300]
population second: LinearUnit[300]
connect field: pixels.r -> first.h { with Oja(eta = 0); w = 2 + 0 * uniform(0, 1) }
connect first.r -> second.h { w = mean(field.w + 1); delay = 2 }
step 1
report h = second[0].h
)",
                                    {.threads = 2});
  EXPECT_EQ(outcome["h"], 300 * 3 * 600);
}

TEST(PassInPartsThatFails, NamesTheSynapseThatOneThreadMeetsFirst) {
  // The first spike fails in the last part, and the second in the first.
  const std::string text = R"(
dt 1 ms
neuron Cell { state v = 0 }
plasticity Rule { on pre { w /= abs(post.index - (19999 - 19990 * pre.index)) } }
population inputs: Replay[2] { times = [2 ms, 2 ms]; indices = [0, 1] }
population cells: Cell[20000]
connect feed: inputs -> cells.v { with Rule; w = 1; delay = 1 ms }
run 5 ms
)";
  for (const int threads : {1, 2, 3}) {
    try {
      run_model(text, {.threads = threads});
      ADD_FAILURE() << threads;
    } catch (const Failure& failure) {
      EXPECT_NE(std::string(failure.what()).find("from 0 to 19999 in `feed` became inf (at t = 3 ms)"),
                std::string::npos)
          << failure.what();
    }
  }
}

}  // namespace
}  // namespace nnm::testing
