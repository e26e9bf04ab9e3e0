// Synapses and learning rules, against answers worked out by hand.
#include <fmt/format.h>

#include "tests/science/expectations.h"

namespace nnm::testing {
namespace {

const std::vector<RunOptions> both_forms{{.code = Code::Compiled}, {.plain = true, .code = Code::Interpreted}};

/// One synapse, whose neurons fire at the given milliseconds.
std::string pairing(const std::string& pre, const std::string& post, const std::string& block) {
  return fmt::format(R"(
    let firing = {1} * ms
    neuron Paced {{ state total = 0; spike when any(round(t / dt) == round(firing / dt)) }}
    population source: Replay[1] {{ times = {0} * ms }}
    population target: Paced[1]
    connect link: source -> target.total {{ {2} }}
    run 50 ms
    report w = link.w
    report total = target.total
  )",
                     pre, post, block);
}

const std::string additive = "w = 1; with Stdp(w_max = 2, a_plus = 0.005, a_minus = 0.005); ";

TEST(Stdp, TheDelayIsOnTheAxon) {
  for (const RunOptions& how : both_forms)
    for (const std::string delay : {"delay = 3 ms", "delay = 3 ms + post.index * 1 ms"}) {
      EXPECT_TRUE(is_close(run_model(pairing("[10]", "[15]", additive + delay), how)["w"], 1.0090483741803596));
      EXPECT_TRUE(is_close(run_model(pairing("[10]", "[11]", additive + delay), how)["w"], 0.9909516258196404));
    }
}

TEST(Stdp, AtOneInstantPrePrecedesPost) {
  for (const RunOptions& how : both_forms) {
    EXPECT_TRUE(is_close(run_model(pairing("[10]", "[10]", additive), how)["w"], 1.01));
    EXPECT_TRUE(is_close(run_model(pairing("[10]", "[13]", additive + "delay = 3 ms"), how)["w"], 1.01));
  }
}

TEST(Stdp, EveryPairOfSpikesCounts) {
  const Values pre{2, 2, 9.5, 41};
  Values post;
  for (int spike = 0; spike < 40; ++spike) post.push_back(1.2 + 1.1 * spike);
  double expected = 1;
  for (const double arrival : pre)
    for (const double firing : post)
      expected += std::copysign(0.01 * std::exp(-std::abs(firing - arrival) / 20), firing - arrival);
  const auto list = [](const Values& times) { return fmt::format("[{}]", fmt::join(times, ", ")); };
  for (const RunOptions& how : both_forms)
    EXPECT_TRUE(is_close(run_model(pairing(list(pre), list(post), additive), how)["w"], expected));
}

TEST(Depression, SendsWhatHasRecoveredSinceTheLastSpike) {
  const double second = 1 - 0.5 * std::exp(-10.0 / 800);
  const double third = 1 - (1 - 0.5 * second) * std::exp(-25.0 / 800);
  const std::string model = pairing("[5, 15, 40]", "[1]", "via Depressing(u = 0.5, tau_rec = 800 ms); w = 2");
  for (const RunOptions& how : both_forms) EXPECT_TRUE(is_close(run_model(model, how)["total"], 1 + second + third));
}

TEST(GapJunction, AStrongOneSettlesWhereOhmsLawSays) {
  for (const RunOptions& how : both_forms) {
    const Outcome outcome = run_model(R"(
      neuron Cell { param drive; state v = 0 mV; input I: pA; v' = (drive + I - 10 nS * v) / 100 pF }
      population cells: Cell[2] { drive = [100 pA, 0 pA] }
      connect cells <-> cells.I { by pairs([0], [1]); via Gap; w = 2000 nS }
      run 1 s
      report v = cells.v)",
                                      how);
    EXPECT_TRUE(is_close(outcome.array("v")[0], 2010.0 / 401, 1e-9));
    EXPECT_TRUE(is_close(outcome.array("v")[1], 2000.0 / 401, 1e-9));
  }
}

TEST(Reproducibility, ANoisyLearningNetworkGivesTheSameBitsOnAnyThreads) {
  const std::string model = R"(
    neuron Cell {
      state v = uniform(0 mV, 20 mV)
      v' = (22 mV - v) / 10 ms + 3 mV * noise / sqrt(10 ms)
      spike when v > 20 mV { v = 10 mV; hold v for 2 ms }
    }
    population cells: Cell[2100]
    connect ee: cells[:1600] -> cells.v { by indegree(40); with Stdp(w_max = 0.4 mV); w = 0.2 mV; delay = 1 ms }
    connect ie: cells[1600:] -> cells.v {
      by probability(0.02); via Depressing; w = -1 mV; delay = uniform(0.5 ms, 2 ms)
    }
    record cells.spikes
    run 60 ms
    report wiring = concatenate(ee.pre, ee.post, ie.pre, ie.post)
    report times = cells.spikes.times
    report indices = cells.spikes.indices
    report w = ee.w
    report spread = std(ee.w))";
  const Outcome expected = run_model(model);
  EXPECT_GT(expected.array("times").size(), 2100);
  EXPECT_GT(expected["spread"], 1e-4);
  for (const int threads : {2, 3, 8})
    EXPECT_EQ(first_difference(expected, run_model(model, {.threads = threads})), "") << threads << " threads";
}

}  // namespace
}  // namespace nnm::testing
