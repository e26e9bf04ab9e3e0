#include <gtest/gtest.h>

#include <boost/math/distributions/poisson.hpp>
#include <cmath>
#include <map>

#include "tests/unit/runtime/rig.h"

namespace nnm::runtime::testing {
namespace {

Cells firing_once(int64_t size, int64_t at) {
  return {.size = size, .fires = [at](int64_t, int64_t step) { return step == at; }};
}

/// Runs step by step, and gives the first step at which each neuron's counter was not 0.
std::vector<int64_t> arrivals(Rig& rig, uint32_t counters, int64_t steps) {
  std::vector<int64_t> first(rig.voltages(counters).size(), -1);
  for (int64_t step = 0; step < steps; ++step) {
    rig.run(1);
    const std::vector<double> counts = rig.voltages(counters);
    for (size_t neuron = 0; neuron < first.size(); ++neuron) {
      if (first[neuron] < 0 && counts[neuron] != 0) first[neuron] = rig[step_slot].integer;
    }
  }
  return first;
}

TEST(Delivery, DelaysRoundToTheNearestStepOnEveryRoute) {
  const std::vector delays{0.3 * ms, 0.7 * ms, 1.2 * ms, 2.3 * ms, 0.05 * ms, 1.6 * ms};
  for (const std::string route : {"one delay", "ring", "queue"}) {
    Rig rig;
    const uint32_t source = rig.add(firing_once(1, 10)), counters = rig.add(Cells{6});
    if (route == "one delay") {
      for (int target = 0; target < 6; ++target)
        rig.add(Link{.source = {source}, .target = {counters, target, 1}, .delay = delays[target]});
    } else {
      rig.add(Link{.source = {source},
                   .target = {counters},
                   .delays = [&](int32_t, int32_t post, int64_t) { return delays[post]; },
                   .assigns_delay = route == "queue"});
    }
    EXPECT_NE(rig.build().delivery[0].find(route), std::string::npos);
    rig.execute([&] {
      EXPECT_EQ(arrivals(rig, counters, 200), (std::vector<int64_t>{13, 17, 22, 33, 11, 26}));
      EXPECT_EQ(rig.voltages(counters), std::vector(6, 1.0));
    });
  }
}

TEST(Delivery, VeryDifferentDelaysUseTheQueue) {
  Rig rig;
  const uint32_t source = rig.add(firing_once(1, 1)), counters = rig.add(Cells{2});
  rig.add(Link{.source = {source}, .target = {counters}, .delays = [](int32_t, int32_t post, int64_t) {
                 return post == 0 ? 1 * ms : 7.0;
               }});
  EXPECT_EQ(rig.build().delivery[0], "delays of 10 to 70000 steps, in a queue of synapses");
  rig.execute([&] {
    rig.run(70'000);
    EXPECT_EQ(rig.voltages(counters), (std::vector{1.0, 0.0}));
    rig.run(1);
    EXPECT_EQ(rig.voltages(counters), (std::vector{1.0, 1.0}));
  });
}

TEST(Delivery, StepsDoNotWrap) {
  for (const int64_t edge : {int64_t{1} << 31, int64_t{1} << 32}) {
    Rig rig;
    const uint32_t source = rig.add(firing_once(1, edge - 5)), counters = rig.add(Cells{5});
    const auto varied = [](int32_t, int32_t post, int64_t) { return (post % 2 == 1 ? 1 : 1.1) * ms; };
    rig.add(Link{.source = {source}, .target = {counters, 0, 1}, .delay = 1 * ms});
    rig.add(Link{.source = {source}, .target = {counters, 1, 2}, .delays = varied});
    rig.add(Link{.source = {source}, .target = {counters, 3, 2}, .delays = varied, .assigns_delay = true});
    rig.execute([&] {
      rig[step_slot].integer = edge - 20;
      EXPECT_EQ(arrivals(rig, counters, 40), (std::vector{edge + 5, edge + 5, edge + 6, edge + 5, edge + 6}));
    });
  }
}

TEST(Delivery, SeventyThousandSpikesInOneStepAllCount) {
  for (const Rule rule : {Rule::All, Rule::Probability}) {
    for (const int64_t targets : {1, 130}) {
      Rig rig;
      const uint32_t sources = rig.add(firing_once(70'000, 1)), counters = rig.add(Cells{targets});
      rig.add(Link{.source = {sources}, .target = {counters}, .rule = rule, .argument = 1, .delay = 1 * ms});
      EXPECT_EQ(rig.configure().connections[0].storage.starts_with("a bit"), rule != Rule::All && targets > 1);
      rig.execute([&] {
        rig.run(11);
        EXPECT_EQ(rig.voltages(counters), std::vector(targets, 70'000.0));
      });
    }
  }
}

TEST(Delivery, AWeightForEachOfMillionsOfSynapses) {
  constexpr int64_t size = 2500;
  Rig rig;
  const uint32_t sources = rig.add(firing_once(size, 1)), counters = rig.add(Cells{size});
  rig.add(Link{
      .source = {sources}, .target = {counters}, .weights = [](int32_t pre, int32_t, int64_t) { return pre + 1; }});
  rig.execute([&] {
    rig.run(1);
    EXPECT_EQ(rig.voltages(counters), std::vector(size, size * (size + 1) / 2.0));
  });
}

TEST(Delivery, TargetsBeyondSixteenBitsAreReached) {
  Rig rig;
  rig.options.threads = 1;
  const uint32_t sources = rig.add(firing_once(2, 1)), counters = rig.add(Cells{200'000});
  rig.add(
      Link{.source = {sources}, .target = {counters}, .rule = Rule::Pairs, .pre = {0, 1}, .post = {199'999, 65'536}});
  EXPECT_TRUE(rig.configure().connections[0].storage.starts_with("lists of 32-bit"));
  rig.execute([&] {
    rig.run(1);
    std::vector<double> expected(200'000);
    expected[199'999] = expected[65'536] = 1;
    EXPECT_EQ(rig.voltages(counters), expected);
  });
}

TEST(Delivery, InputIsLostWhileHeld) {
  for (const double delay : {0.0, 1 * ms}) {
    for (const int64_t arrival : {100, 110, 120, 121}) {
      if (arrival == 100 && delay > 0) continue;  // That input comes before the spike.
      Rig rig;
      Cells held = firing_once(1, 100);
      held.hold_steps = 20;
      const uint32_t source = rig.add(firing_once(1, arrival - (delay > 0 ? 10 : 0))), cell = rig.add(held);
      rig.add(Link{.source = {source}, .target = {cell}, .weight = 5, .delay = delay});
      rig.execute([&] {
        rig.run(150);
        EXPECT_EQ(rig.voltages(cell)[0], arrival > 120 ? 5 : 0) << arrival;
      });
    }
  }
}

TEST(Delivery, AWeightCountsOnArrivalAndADelayOnEmission) {
  Rig rig;
  const uint32_t source = rig.add_replay(1, {1 * ms, 3 * ms}), counters = rig.add(Cells{2});
  rig.add(Link{.source = {source},
               .target = {counters, 0, 1},
               .weights = [](int32_t, int32_t, int64_t) { return 1; },
               .delays = [](int32_t, int32_t, int64_t) { return 5 * ms; },
               .assigns_weight = true,
               .assigns_delay = true});
  rig.add(Link{.source = {source}, .target = {counters, 1, 1}, .delay = 5 * ms, .assigns_weight = true});
  rig.execute([&] {
    rig.run(20);
    rig.write(0, SynapseField::Weight, {10});
    rig.write(0, SynapseField::Delay, {0.2 * ms});
    rig[rig.program.connections[1].weight.slot].real = 100;
    rig.run(39);
    EXPECT_EQ(rig.voltages(counters), (std::vector{10.0, 0.0}));
    rig.run(1);
    EXPECT_EQ(rig.voltages(counters), (std::vector{20.0, 100.0}));
  });
}

TEST(Delivery, EmptyThingsRun) {
  Rig rig;
  const uint32_t none = rig.add(Cells{0}), some = rig.add(firing_once(3, 1));
  for (const Rule rule : {Rule::All, Rule::Probability, Rule::Indegree, Rule::Outdegree, Rule::Total, Rule::Pairs}) {
    rig.add(Link{{none}, {some}, rule});
    rig.add(
        Link{.source = {some}, .target = {none}, .rule = rule, .delays = [](int32_t, int32_t, int64_t) { return 1; }});
  }
  rig.add(Link{{some}, {some}, Rule::Probability, 0});
  rig.add_background({none}, 1000, 1);
  rig.execute([&] {
    rig.run(100);
    EXPECT_TRUE(rig.read(0, SynapseField::Pre).empty());
    EXPECT_EQ(rig.voltages(some), std::vector(3, 0.0));
  });
  EXPECT_EQ(rig.simulation().statistics().synapses, 0);
  EXPECT_EQ(rig.simulation().statistics().spikes, 3);
}

TEST(Delivery, RepeatedSpikesAllCountUpToALimit) {
  Rig rig;
  const uint32_t source = rig.add(Cells{.fires = [](int64_t, int64_t step) { return step < 3 ? 300 : INT32_MAX; }});
  const uint32_t counter = rig.add(Cells{});
  rig.add(Link{{source}, {counter}});
  const Error error = rig.error_of([&] {
    rig.run(2);
    EXPECT_EQ(rig.voltages(counter)[0], 600);
    rig.run(1);
  });
  EXPECT_EQ(error.kind, "too-many-spikes");
}

TEST(Replay, TimesNeedNoOrderAndAllCount) {
  Rig rig;
  const uint32_t source = rig.add_replay(2, {5 * ms, 1 * ms, 3 * ms, 3 * ms, 3.02 * ms}, {0, 1, 1, 0, 1});
  const uint32_t counter = rig.add(Cells{});
  rig.add(Link{{source}, {counter}});
  rig.execute([&] {
    rig.run(100);
    EXPECT_EQ(rig.voltages(counter)[0], 5);
    const PopulationInfo::Replay& info = rig.program.populations[source].replay.value();
    EXPECT_EQ(static_cast<int64_t*>(rig[info.spike_count].pointer)[1], 3);
    EXPECT_EQ(static_cast<double*>(rig[info.last_spike].pointer)[1], 0.003);
  });
}

TEST(Replay, ASpikeAtThePresentTimeFiresOnce) {
  Rig rig;
  const uint32_t source = rig.add_replay(1, {0, 1 * ms, 9 * ms}), counters = rig.add(Cells{2});
  rig.add(Link{.source = {source}, .target = {counters, 0, 1}});
  rig.add(Link{.source = {source}, .target = {counters, 1, 1}, .delay = 0.2 * ms});
  rig.execute([&] {
    rig.run(0);
    EXPECT_EQ(rig.voltages(counters), (std::vector{1.0, 0.0}));
    rig.run(10);
    rig.run(0);
    EXPECT_EQ(rig.voltages(counters), (std::vector{2.0, 1.0}));
    rig.set_times(source, {1 * ms});
    rig.run(200);
    EXPECT_EQ(rig.voltages(counters), (std::vector{3.0, 3.0}));
  });
  EXPECT_EQ(rig.simulation().statistics().spikes, 3);
}

TEST(Replay, BadSpikesAreErrors) {
  const auto error_of = [](const std::vector<double>& times, const std::vector<int64_t>& indices) {
    Rig rig;
    const uint32_t source = rig.add_replay(2, std::vector(indices.size(), 1.0), indices);
    return rig.error_of([&] {
      rig.run(20);
      rig.set_times(source, times);
      rig.run(1);
    });
  };
  EXPECT_STREQ(error_of({1 * ms}, {}).what(), "`source` has a spike at 1 ms, but the time is already 2 ms");
  EXPECT_EQ(error_of({NAN}, {}).kind, "invalid-time");
  EXPECT_EQ(error_of({1}, {2}).kind, "out-of-bounds");
  EXPECT_EQ(error_of({1, 1}, {0}).kind, "size-mismatch");
}

TEST(Background, CountsArePoisson) {
  constexpr int64_t size = 200'000;
  for (const double mean : {0.001, 0.3, 2.0, 40.0, 127.9, 129.0, 5000.0}) {
    Rig rig;
    rig.add_background({rig.add(Cells{size})}, mean / rig.dt, 1);
    std::map<double, double> seen;
    rig.execute([&] {
      rig.run(1);
      for (const double count : rig.voltages(0)) ++seen[count];
    });
    const boost::math::poisson_distribution<> poisson(mean);
    for (const auto& [count, times] : seen) {
      const double expected = size * pdf(poisson, count);
      EXPECT_NEAR(times, expected, 5 * std::sqrt(expected) + 2) << "mean " << mean << ", count " << count;
    }
    EXPECT_GT(seen.size(), 1);
  }
}

TEST(Background, StepsAreIndependentAndOnlyTargetsReceive) {
  Rig rig;
  const uint32_t counters = rig.add(Cells{.size = 80, .has_inbox = false});
  rig.add_background({counters, 61, 3, 5}, 20'000, 1);
  rig.add_background({counters}, 0, 1);
  rig.execute([&] {
    rig.run(100'000);
    const std::vector<double> counts = rig.voltages(counters);
    for (int neuron = 0; neuron < 80; ++neuron) {
      const bool is_target = neuron == 61 || neuron == 66 || neuron == 71;
      EXPECT_NEAR(counts[neuron], is_target ? 200'000 : 0, is_target ? 2236 : 0);
    }
    rig[rig.program.backgrounds[0].rate].real = 0;
    rig.run(10);
    EXPECT_EQ(rig.voltages(counters), counts);
  });
}

TEST(Background, ABadRateIsAnError) {
  for (const double rate : {-1.0, HUGE_VAL, std::nan("")}) {
    Rig rig;
    rig.add_background({rig.add(Cells{})}, rate, 1);
    EXPECT_EQ(rig.error_of([&] { rig.run(1); }).kind, "bad-rate");
  }
}

}  // namespace
}  // namespace nnm::runtime::testing
