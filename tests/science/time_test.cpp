// Faults that simulators have had with time and counting. Steps near 2^31 and 2^32 are tested in unit/runtime.
#include "tests/science/expectations.h"

namespace nnm::testing {
namespace {

TEST(Time, RefractorinessDoesNotJitter) {
  for (const bool f32 : {false, true}) {
    const Outcome outcome = run_model(R"(
      neuron Eager { spike when true { refractory 1 ms } }
      population cell: Eager[1]
      record cell.spikes
      run 1 s
      report count = size(cell.spikes.times)
      report gaps = round((cell.spikes.times[1:] - cell.spikes.times[:-1]) / dt))",
                                      {.f32 = f32});
    EXPECT_EQ(outcome["count"], 910);
    EXPECT_EQ(outcome.array("gaps"), Values(909, 11));
  }
}

TEST(Time, DelaysRoundToTheNearestStep) {
  const std::string start = counter + "population source: Replay[1] { times = 0 ms }\npopulation sinks: Counter[4]\n";
  for (const char* connections : {
           ("connect source -> sinks[0].total { delay = 0.3 ms }\nconnect source -> sinks[1].total { delay = 0.7 ms }\n"
            "connect source -> sinks[2].total { delay = 1.2 ms }\nconnect source -> sinks[3].total { delay = 2.3 ms }"),
           "connect source -> sinks.total { delay = [[0.3 ms], [0.7 ms], [1.2 ms], [2.3 ms]] }",
           "connect source -> sinks.total { delay = [[0.25 ms], [0.74 ms], [1.15 ms], [2.26 ms]] }",
           "connect source -> sinks.total { by indegree(1); delay = [0.3 ms, 0.7 ms, 1.2 ms, 2.3 ms] }",
           "connect link: source -> sinks.total\nlink.delay = [[0.3], [0.7], [1.2], [2.3]] * ms",
       }) {
    for (const bool f32 : {false, true})
      EXPECT_EQ(run_model(start + connections + "\nrun 3 ms\nreport at = sinks.arrival", {.f32 = f32}).array("at"),
                (Values{3, 7, 12, 23}))
          << connections;
  }
}

TEST(Time, ADelayedSpikeCanFireItsTargetOnArrivalAndAnUndelayedOneAStepLater) {
  const Outcome outcome = run_model(counter + R"(
    population source: Replay[1] { times = 1 ms }
    population sinks: Counter[2]
    connect source -> sinks[0].total
    connect source -> sinks[1].total { delay = dt }
    run 1 ms
    report total = sinks.total
    step 1
    report at = sinks.arrival)");
  EXPECT_EQ(outcome.array("total"), (Values{1, 0}));
  EXPECT_EQ(outcome.array("at"), (Values{11, 11}));
}

TEST(Counts, SeventyThousandSpikesReachOneCounter) {
  for (const char* rule : {"all", "probability(1)", "indegree(70000)"}) {
    const std::string model = counter + R"(
      neuron Once { spike when t == 0.1 ms }
      population sources: Once[70000]
      population sink: Counter[1]
      connect sources -> sink.total { delay = dt; by )" +
                              rule + " }\nstep 3\nreport total = sink.total";
    EXPECT_EQ(run_model(model)["total"], 70'000) << rule;
  }
}

TEST(Counts, EachSynapseOfAFullMatrixHasItsOwnWeight) {
  const Outcome outcome = run_model(counter + R"(
    population sources: Replay[1158] { times = zeros(1158); indices = range(1158) }
    population sinks: Counter[1158]
    connect link: sources -> sinks.total { w = pre.index + 1 }
    step 1
    report synapses = size(link)
    report total = sinks.total)");
  EXPECT_EQ(outcome["synapses"], 1158 * 1158);
  EXPECT_EQ(outcome.array("total"), Values(1158, 1158 * 1159 / 2.0));
}

TEST(Counts, SynapsesAreCountedBeyondThirtyTwoBits) {
  EXPECT_EQ(run_model(counter + R"(
    population cells: Counter[65537]
    connect link: cells -> cells.total
    report synapses = size(link))")["synapses"],
            4'295'098'369);
}

TEST(Counts, ARateMayExceedOneSpikeInEachStep) {
  const std::string model = counter + R"(
    param rate = 20 kHz
    population source: PoissonSource[1] { rate = rate }
    population sinks: Counter[3]
    connect source -> sinks[0].total
    connect background(rate) -> sinks[1].total
    connect background(rate * (t >= 0 ms)) -> sinks[2].total
    run 10 s
    report total = sinks.total)";
  for (const bool f32 : {false, true}) {
    const Outcome outcome = run_model(model, {.f32 = f32});
    for (const double total : outcome.array("total")) EXPECT_NEAR(total, 200'000, 2236);
    EXPECT_EQ(run_model(model, {.settings = {"rate=0Hz"}, .f32 = f32}).array("total"), Values(3, 0));
  }
}

TEST(Counts, ReplayTimesNeedNoOrderAndMayShareAStep) {
  EXPECT_EQ(run_model(counter + R"(
    population source: Replay[1] { times = [5 ms, 1 ms, 3 ms, 3 ms, 3.02 ms] }
    population sink: Counter[1]
    connect source -> sink.total
    run 10 ms
    report total = sink.total)")["total"],
            5);
}

TEST(Connections, EmptyOnesRunAndRecord) {
  const Outcome outcome = run_model(R"(
    population cells: Lif[50] { i_dc = 500 pA }
    connect link: cells -> cells.v { by probability(0); w = normal(1 mV, 1 mV); delay = uniform(1 ms, 2 ms) }
    record cells.spikes
    record link.w every 1 ms
    run 20 ms
    link.w *= 2
    run 5 ms
    report synapses = size(link)
    report weights = link.w
    report spikes = size(cells.spikes.times))");
  EXPECT_EQ(outcome["synapses"], 0);
  EXPECT_EQ(outcome.array("weights"), Values{});
  EXPECT_EQ(outcome["spikes"], 50);
}

TEST(Connections, AnImpossibleRuleIsAnError) {
  const std::string model = counter + R"(
    param k = 4
    population cells: Counter[5]
    connect link: cells -> cells.total { by indegree(k); where pre != post }
    report pairs = 10 * link.post + link.pre)";
  EXPECT_EQ(run_model(model).array("pairs"),
            (Values{1, 2, 3, 4, 10, 12, 13, 14, 20, 21, 23, 24, 30, 31, 32, 34, 40, 41, 42, 43}));
  EXPECT_EQ(error_kind(model, {.settings = {"k=5"}}), "impossible-rule");
}

}  // namespace
}  // namespace nnm::testing
