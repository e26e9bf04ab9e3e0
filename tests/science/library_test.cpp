// The fact that each doc comment in stdlib/ states.
#include <algorithm>

#include "tests/science/expectations.h"

namespace nnm::testing {
namespace {

const std::string one_spike = "population source: Replay[1] { times = 0 ms }\n";
const std::string report_intervals = "\nreport intervals = cell.spikes.times[1:] - cell.spikes.times[:-1]\n";

TEST(Lif, ItsPeriodTendsToTheClosedForm) {
  const double period = 2 + 10 * std::log((-50.0 + 70) / (-50 + 55));
  for (const double step : {0.1, 0.001}) {
    const Outcome outcome = run_model("dt " + std::to_string(step) + R"( ms
      population cell: Lif[1] { i_dc = 500 pA }
      record cell.spikes
      run 100 ms)" + report_intervals);
    EXPECT_EQ(outcome.array("intervals").size(), 5);
    for (const double interval : outcome.array("intervals")) EXPECT_TRUE(is_between(interval, period, period + step));
  }
}

TEST(LifExp, ASpikeGivesADifferenceOfExponentials) {
  const Outcome outcome = run_model(one_spike + R"(
    population cells: LifExp[2]
    connect source -> cells[0].i_e { w = 100 pA }
    connect source -> cells[1].i_i { w = -100 pA }
    run 3 ms
    report rise = cells.v - cells.v_rest)");
  const auto rise = [](double tau) { return 0.4 * (std::exp(-0.3) - std::exp(-3 / tau)) / (1 / tau - 0.1); };
  EXPECT_TRUE(is_close(outcome.array("rise")[0], rise(2), 1e-11));
  EXPECT_TRUE(is_close(outcome.array("rise")[1], -rise(5), 1e-11));
}

TEST(LifAlpha, TheWeightIsThePeakCurrent) {
  const Outcome outcome = run_model(one_spike + R"(
    population cell: LifAlpha[1]
    connect source -> cell.alpha_e { w = 100 pA }
    connect source -> cell.alpha_i { w = -50 pA }
    run 2 ms
    report excitatory_peak = cell.i_e
    run 3 ms
    report excitatory_later = cell.i_e
    report inhibitory_peak = cell.i_i)");
  EXPECT_TRUE(is_close(outcome["excitatory_peak"], 100));
  EXPECT_TRUE(is_close(outcome["excitatory_later"], 100 * 2.5 * std::exp(-1.5)));
  EXPECT_TRUE(is_close(outcome["inhibitory_peak"], -50));
}

TEST(LifConductance, InhibitionStopsAtItsReversalPotential) {
  const Outcome outcome = run_model(one_spike + R"(
    population cells: LifConductance[10]
    connect source -> cells.g_i { w = 10^post.index * nS }
    var lowest = cells.v
    for k in 0..300 { step; lowest = min(lowest, cells.v) }
    report low = lowest)");
  for (const double lowest : outcome.array("low")) EXPECT_TRUE(is_between(lowest, -80, -70));
  EXPECT_NEAR(outcome.array("low").back(), -80, 1e-5);
}

TEST(AdEx, ItsIntervalsGrowFrom14To36Milliseconds) {
  for (const bool f32 : {false, true}) {
    const Values intervals =
        run_model("population cell: AdEx[1] { i_dc = 1 nA }\nrecord cell.spikes\nrun 1 s" + report_intervals,
                  {.f32 = f32})
            .array("intervals");
    EXPECT_NEAR(intervals.front(), 14, 0.5);
    EXPECT_NEAR(intervals.back(), 36, 0.5);
    EXPECT_TRUE(std::is_sorted(intervals.begin(), intervals.begin() + 8));
  }
}

TEST(Izhikevich, ItRestsAtMinus70AndFiresForEverAbove4Picoamperes) {
  const Outcome outcome = run_model(R"(
    population cells: Izhikevich[3] { i_dc = [0 pA, 3.5 pA, 4.01 pA] }
    run 5 s
    report rest = cells[0].v
    report silence = t - cells.last_spike)");
  EXPECT_NEAR(outcome["rest"], -70, 1e-9);
  EXPECT_GT(outcome.array("silence")[1], 4000);
  EXPECT_LT(outcome.array("silence")[2], 200);
}

TEST(TraubMiles, ItFiresAbout14TimesASecondUnlessHeldDown) {
  const Outcome outcome = run_model(R"(
    population cells: TraubMiles[2] { i_dc = [0 pA, -50 pA] }
    run 4 s
    report rate = cells.spike_count / 4 s)");
  EXPECT_NEAR(outcome.array("rate")[0], 14, 0.5);
  EXPECT_EQ(outcome.array("rate")[1], 0);
}

TEST(PoissonSource, ItsCountsAreIndependentWithEqualMeanAndVariance) {
  constexpr double sources = 10'000, expected = 10;
  const auto counts = [](const std::string& population, const std::string& rate) {
    return run_model("param rate = " + rate + "\npopulation sources: " + population + R"(
      run 10 / rate
      let counts = sources.spike_count
      report average = mean(counts)
      report variance = std(counts)^2
      report covariance = mean((counts[1:] - 10) * (counts[:-1] - 10)))");
  };
  const double variance_margin = 4 * std::sqrt((expected + 2 * expected * expected) / sources);
  for (const char* rate : {"100 Hz", "25 kHz"}) {
    const Outcome outcome = counts("PoissonSource[10000] { rate = rate }", rate);
    EXPECT_NEAR(outcome["average"], expected, 4 * std::sqrt(expected / sources)) << rate;
    EXPECT_NEAR(outcome["variance"], expected, variance_margin) << rate;
    EXPECT_NEAR(outcome["covariance"], 0, 4 * expected / std::sqrt(sources)) << rate;
  }
  // One yes-or-no draw in each step gets the mean right, but not the variance.
  const Outcome control = counts("Coin[10000]\nneuron Coin { spike when bernoulli(rate * dt) }", "2 kHz");
  EXPECT_LT(control["variance"], expected - variance_margin);
}

TEST(RegularSource, ItFiresAtTheNearestSteps) {
  const Outcome outcome = run_model(R"(
    population source: RegularSource[1] { period = 0.25 ms; start = 0.3 ms }
    population fast: RegularSource[1] { period = 0.1 ms }
    record source.spikes
    run 1.3 ms
    report steps = round(source.spikes.times / dt)
    report most = fast.spike_count)");
  EXPECT_EQ(outcome.array("steps"), (Values{3, 6, 8, 11, 13}));
  EXPECT_EQ(outcome["most"], 13);
}

TEST(RegularSource, ItNeverDrifts) {
  for (const bool f32 : {false, true}) {
    const Outcome outcome = run_model(R"(
      population source: RegularSource[1] { period = 0.25 ms }
      var counts = zeros(100)
      for second in 0..100 {
        run 1 s
        counts[second] = source[0].spike_count - 4000 * second
      }
      report each_second = counts)",
                                      {.f32 = f32});
    EXPECT_EQ(outcome.array("each_second"), Values(100, 4000)) << "f32: " << f32;
  }
}

}  // namespace
}  // namespace nnm::testing
