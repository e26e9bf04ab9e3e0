// A run is a function of the model and the seed.
#include "tests/science/expectations.h"

namespace nnm::testing {
namespace {

/// Has noise, random draws in a handler, and each way of storing synapses.
const std::string network = R"(
  neuron Cell {
    param tau = 10 ms
    state v = 0 mV
    state g = 0
    v' = (g * (60 mV - v) - v) / tau + 2 mV * noise / sqrt(tau)
    g' = -g / 3 ms
    spike when v > 20 mV { v = uniform(5 mV, 10 mV); hold v for 2 ms }
  }
  population cells: Cell[2100] { v = uniform(0 mV, 20 mV); tau = normal(10 ms, 1 ms) }
  population inputs: PoissonSource[300] { rate = 40 Hz }
  connect ee: cells[:1600] -> cells.g { by indegree(40); w = uniform(0, 0.02); delay = uniform(0.5 ms, 3 ms) }
  connect ie: cells[1600:] -> cells.v { by probability(0.2); w = -0.1 mV; delay = 0.8 ms }
  connect ii: cells[1600:] -> cells[1600:].v { w = -0.01 mV; delay = 1 ms }
  connect feed: inputs -> cells.g { by outdegree(30); w = 0.05; delay = 0.5 ms }
  connect drive: background(18 kHz) -> cells.v { w = 0.1 mV }
)";

const std::string reports = R"(
  report v = cells.v
  report counts = cells.spike_count
  report last = cells.last_spike
  report wiring = concatenate(ee.pre, ee.post, ie.pre, ie.post, feed.pre, feed.post)
  report weights = ee.w
  report delays = ee.delay
  report draw = uniform(0, 1)
  assert mean(counts) > 1, "the network is too quiet to tell"
)";

const std::string one_run = "run 100 ms";

class Reproducibility : public ::testing::TestWithParam<bool> {
 protected:
  Outcome run(const std::string& text, RunOptions how = {}) const {
    how.f32 = GetParam();
    return run_model(text + reports, how);
  }

  const Outcome expected_ = run(network + one_run);
};

TEST_P(Reproducibility, AnotherSeedChangesEverything) {
  const Outcome other = run(network + one_run, {.seed = 2});
  for (const auto& [name, report] : expected_.reports) EXPECT_TRUE(report.values != other.array(name)) << name;
  EXPECT_EQ(first_difference(other, run("seed 2" + network + one_run)), "");
}

TEST_P(Reproducibility, ThreadsChangeNothing) {
  const std::string model = network + R"(
    record cells.spikes
    run 100 ms
    report times = cells.spikes.times
    report indices = cells.spikes.indices)";
  const Outcome alone = run(model);
  for (const int threads : {2, 3, 8}) {
    const Outcome together = run(model, {.threads = threads});
    EXPECT_EQ(together.threads, threads);
    EXPECT_EQ(first_difference(alone, together), "") << threads;
  }
}

TEST_P(Reproducibility, OneRunIsLikeMany) {
  for (const char* runs :
       {"run 33.3 ms; run 0 ms; run 66.7 ms", "for k in 0..1000 { step }", "run 1 s until t >= 100 ms",
        "run 41.7 ms; cells.v = cells.v; ee.w = ee.w; ie.w *= 1; run 58.3 ms"})
    EXPECT_EQ(first_difference(expected_, run(network + runs)), "") << runs;
}

TEST_P(Reproducibility, RecordingChangesNothing) {
  for (const char* recordings :
       {"record cells.spikes; record inputs.spikes", "record cells[:3].v; record cells.g every 0.7 ms",
        "record average = mean(cells.v) every 0.3 ms; record ee.w every 50 ms", "record jitter = normal(0, 1)"})
    EXPECT_EQ(first_difference(expected_, run(network + recordings + "\n" + one_run)), "") << recordings;
}

TEST_P(Reproducibility, AnAdditionChangesNoOtherDraws) {
  const std::string addition = R"(
    population more: Cell[500] { v = uniform(0 mV, 20 mV) }
    connect onward: cells -> more.g { by probability(0.1); w = uniform(0, 0.02) }
    connect within: more -> more.v { by total(900); w = 1 mV; delay = uniform(0.1 ms, 9 ms) }
    connect extra: background(5 kHz) -> more.v { w = 0.1 mV }
  )";
  EXPECT_EQ(first_difference(expected_, run(addition + network + one_run)), "");
  EXPECT_EQ(first_difference(expected_, run(network + addition + one_run)), "");
}

INSTANTIATE_TEST_SUITE_P(Precision, Reproducibility, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "f32" : "f64"; });

}  // namespace
}  // namespace nnm::testing
