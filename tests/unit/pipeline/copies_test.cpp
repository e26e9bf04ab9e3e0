// Copies do what one network does in turn, and their gradient is the mean of its gradients.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/support/run_model.h"
#include "tests/unit/pipeline/chance.h"

namespace nnm::testing {
namespace {

/// Populations `first` and `second` with the members `level` and `r`, and the connections `link` and `back`.
std::string generate_network(Chance& chance) {
  std::string model = "dt 1 ms\nstate gain = 0.9\nstate table = uniform(0.5, 1, shape = 3)\n";
  model +=
      "neuron Unit {\nparam bias = 0\nparam tau = 5 ms\ninput h\nstate level = 0\nstate v = 0.1\nstate trace = 0\n";
  model += chance.pick({"let r = tanh(v + trace)\n", "let r = v - mean(first.v) / 2 + trace\n",
                        "let r = v * table[mod(index, 3)] + first[1].level + trace\n"});
  model += chance.pick({"v' = (3 * level + gain * h + bias - v) / tau\n",
                        "v' = (3 * level + gain * h + bias - v * (1 + level^2)) / tau\n",
                        "v' = (3 * level + gain * h + bias - v + sin(v) / 2) / tau\n"});
  model += chance.pick({"", "trace' = -trace / tau\n", "on step { if mean(second.v) > 0.3 { trace += v / 9 } }\n"});
  model += chance.pick({"spike when v > 0.8 { v = 0; trace += 0.1 }\n", "spike when v > 1 { v = 0; hold v for 2 ms }\n",
                        "spike when v crosses 0.7\n"});
  model += "}\nsynapse Slow { state s = 0; s' = (pre.r * w - s) / 3 ms; send s * (2 - post.v) }\n";
  model += "synapse Shared { state s = 0; on step { s = w * pre.v - mean_post(s) / 2 }; send s }\n";
  model += "synapse Both { send w * pre.v / 3; send -w * post.level to pre.h }\n";
  for (const char* name : {"first", "second"})
    model += fmt::format("population {}: Unit[{}] {{ bias = uniform(0, 1); tau = uniform(3 ms, 6 ms) }}\n", name,
                         chance.pick({3, 5, 9, 70}));
  for (const char* ends : {"link: first{}{} -> second{}", "back: second{}{} -> first{}"}) {
    const bool spikes = chance.one_in(2);
    const char* via = spikes ? chance.pick({"", "", "via Depressing;"})
                             : chance.pick({"", "", "", "via Slow;", "via Shared;", "via Both;"});
    model += "connect " + fmt::format(fmt::runtime(ends), chance.pick({"", "", "[1:]", "[::2]"}), spikes ? "" : ".r",
                                      std::string(chance.pick({"", "[1:]"})) + (spikes ? ".v" : ".h"));
    model +=
        fmt::format(" {{ by {}; {} w = normal(0, 0.1); delay = {} }}\n", chance.pick({"all", "all", "indegree(2)"}),
                    via, chance.pick({"0 ms", "0 ms", "2 ms", "1 ms * (1 + mod(post.index + pre.index, 3))"}));
  }
  return model;
}

/// `batches` is what a loop over seven trials runs through.
std::string with_trials(const std::string& network, const std::string& batches) {
  return network + fmt::format(R"(
      let levels = uniform(0, 1, shape = [7, size(first)])
      var rates = zeros(7, size(second))
      var counts = zeros(7, size(first))
      var by_link = 0 * link.w
      var by_back = 0 * back.w
      var by_bias = 0 * first.bias
      var by_gain = 0
      for batch in {} {{
        learn link.w, back.w, first.bias, gain {{
          reset first, second, link, back
          first.level = levels[batch]
          run 11 ms
          minimize sum(second.r^2, axis = -1) + sum(first.spike_count, axis = -1) / 9 + first[2].v
        }}
        rates[batch] = second.r
        counts[batch] = first.spike_count
        by_link += size(batch) * gradient(link.w)
        by_back += size(batch) * gradient(back.w)
        by_bias += size(batch) * gradient(first.bias)
        by_gain += size(batch) * gradient(gain)
      }}
      report all_rates = rates
      report all_counts = counts
      report for_link = by_link
      report for_back = by_back
      report for_bias = by_bias
      report for_gain = by_gain
      assert sum(counts) > 0 and any(by_bias != 0))",
                               batches);
}

class GeneratedCopies : public ::testing::TestWithParam<int> {};

TEST_P(GeneratedCopies, DoWhatOneNetworkDoesInTurn) {
  Chance chance(GetParam());
  const std::string network = generate_network(chance);
  const int copies = chance.between(1, 6);
  const std::string text =
      fmt::format("copies {}\n", copies) + with_trials(network, fmt::format("batches(7, {})", copies));
  SCOPED_TRACE(text);
  const Outcome together = run_model(text);
  EXPECT_EQ(first_difference(run_model(with_trials(network, "0..7")), together, 1e-9), "");
  if (GetParam() % 8 == 0) {
    EXPECT_EQ(first_difference(together, run_model(text, {.threads = 2, .code = Code::Compiled})), "");
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, GeneratedCopies, ::testing::Range(0, seed_count(6)));

/// The sizes cross the blocks of the runtime's products, and leave parts of vectors.
TEST(Copies, SumsAndTheirGradientsAreProductsOfMatrices) {
  const std::string text = R"(
      param n = 1; param sources = 1; param targets = 1
      copies n
      population first: InputUnit[sources]
      population second: LinearUnit[targets]
      connect link: first.r -> second.h { w = normal(0, 1) }
      let x = max(normal(0, 1, shape = [n, sources]), 0)
      let seed = max(normal(0, 1, shape = [n, targets]), 0)
      first.r = x
      learn link.w, first.r { minimize sum(seed * second.h) }
      report sums = second.h
      report slopes = gradient(link.w)
      report error = max([max(abs(second.h - x @ transpose(link.w))), max(abs(gradient(first.r) - seed @ link.w)),
                          max(abs(gradient(link.w) - transpose(seed) @ x))]))";
  for (const auto& [n, sources, targets] : {std::array{1, 1, 1}, {1, 130, 72}, {3, 1030, 9}, {131, 197, 147}})
    for (const bool f32 : {false, true}) {
      RunOptions how{
          .settings = {fmt::format("n={}", n), fmt::format("sources={}", sources), fmt::format("targets={}", targets)},
          .f32 = f32};
      const Outcome alone = run_model(text, how);
      EXPECT_LT(alone["error"], f32 ? 1e-4 : 1e-12) << how.settings[1];
      how.threads = 3;
      EXPECT_EQ(first_difference(alone, run_model(text, how)), "") << how.settings[1];
    }
}

TEST(Copies, BatchesWithinALearnBlockEachHaveTheirOwnNumberAtWork) {
  const std::string text = R"(
      population first: InputUnit[3]
      population second: TanhUnit[2]
      connect link: first.r -> second.h {{ w = normal(0, 1) }}
      let x = normal(0, 1, shape = [7, 3])
      {}
      learn link.w, second.bias {{ for batch in {} {{ first.r = x[batch]; minimize sum(second.r^2) }} }}
      report by_weight = gradient(link.w)
      report by_bias = gradient(second.bias))";
  EXPECT_EQ(first_difference(run_model(fmt::format(fmt::runtime(text), "", "0..7")),
                             run_model(fmt::format(fmt::runtime(text), "copies 3", "batches(7, 3)")), 1e-12),
            "");
}

}  // namespace
}  // namespace nnm::testing
