// The fact that each channel, receptor and stimulus of stdlib/ states, and cells built of them against NEURON.
#include <numbers>

#include "tests/science/cables.h"

namespace nnm::testing {
namespace {

using std::numbers::pi;

/// A small cell that starts at `v` mV with its channels at rest there, and is clamped. `statements` follow.
Outcome clamped(double v, const std::string& members, const std::string& statements) {
  return run_model(fmt::format(R"(
    dt 0.01 ms
    neuron Cell {{
      membrane(v_init = {0} mV)
      {1}
      insert clamp = VoltageClamp(command = {0} mV, r_series = 0.001 ohm) at soma
      {2}
    }}
    population cell: Cell[1]
    {3})",
                               v, small_soma, members, statements));
}

/// The value of a channel's member at rest at `v` mV.
double steady(double v, const std::string& channel, const std::string& member) {
  return clamped(v, "insert it = " + channel + " in soma", "report x = cell.soma.it." + member)["x"];
}

/// Statements that move the clamp. The gates feel it from the first step on.
std::string step_to(double v, double duration) {
  return fmt::format("cell.clamp.command = {} mV\nrun {} ms\n", v, duration);
}

TEST(HhSodium, WithHhPotassiumItFiresEvery14Point6Milliseconds) {
  const std::string members =
      small_soma + "insert " + squid + " in soma\ninsert CurrentStep(amplitude = 0.1 nA) at soma\n";
  const Values times =
      crossings(traces(cells(members + crank_nicolson), {"cell.soma.v"}, {0.025, 0.025, 80})[0], 0.025);
  ASSERT_EQ(times.size(), 6);
  EXPECT_NEAR(times[5] - times[4], 14.6, 0.05);
}

TEST(HhPotassium, OneInAHundredIsOpenAtRest) { EXPECT_NEAR(std::pow(steady(-65, "HhPotassium", "n"), 4), 0.01, 5e-4); }

TEST(Channels, TenDegreesTrebleTheRates) {
  for (const auto& [channel, gate] : {std::pair{"HhSodium", "m"},
                                      {"HhSodium", "h"},
                                      {"HhPotassium", "n"},
                                      {"TTypeCalcium", "m"},
                                      {"TTypeCalcium", "h"}}) {
    const auto after = [&](int degrees, double duration) {
      return clamped(-80, fmt::format("membrane(temperature = {} degC)\ninsert it = {} in soma", degrees, channel),
                     step_to(-20, duration) + "report x = cell.soma.it." + gate)["x"];
    };
    EXPECT_TRUE(is_close(after(20, 0.1), after(10, 0.3), 1e-6)) << channel << "." << gate;
  }
}

TEST(Leak, ItsTimeConstantIsCapacitanceOverConductance) {
  const std::string members = small_soma + "insert Leak(e_rev = -75 mV) in soma\n" + crank_nicolson;
  EXPECT_NEAR(traces(cells(members), {"cell.soma.v"}, {0.025, 10, 10})[0][1], -75 + 10 / std::numbers::e, 1e-5);
}

TEST(ATypePotassium, ItsMidpoints) {
  EXPECT_TRUE(is_close(steady(11, "ATypePotassium", "m"), 0.5));
  EXPECT_TRUE(is_close(steady(-56, "ATypePotassium", "h"), 0.5));
}

TEST(MTypePotassium, ItOpensSlowlyToAHalf) {
  const Outcome outcome = clamped(-200, "insert it = MTypePotassium(tau_scale = 43 ms) in soma",
                                  step_to(-35, 10) + "report m = cell.soma.it.m");
  EXPECT_NEAR(outcome["m"], 0.5 * (1 - 1 / std::numbers::e), 1e-6);
}

TEST(HCurrent, ItMakesTheVoltageSag) {
  EXPECT_TRUE(is_close(steady(-82, "HCurrent(v_half = -82 mV)", "m"), 0.5));
  const Values v =
      traces(cells(small_soma + "insert Leak, HCurrent in soma\ninsert CurrentStep(amplitude = -25 pA) at soma"),
             {"cell.soma.v"}, {0.1, 10, 1000})[0];
  EXPECT_GT(v.back(), std::ranges::min(v) + 5);
}

TEST(LTypeCalcium, ItIsShutAtRestAndInactivatesSlowly) {
  const Outcome outcome = clamped(-65, "insert it = LTypeCalcium in soma", R"(
    report at_rest = cell.soma.it.m^2
    cell.clamp.command = 0 mV
    var peak = cell.soma.it.current
    for k in 0..200 { run 0.1 ms; peak = min(peak, cell.soma.it.current) }
    report left = cell.soma.it.current / peak)");
  EXPECT_LT(outcome["at_rest"], 1e-6);
  EXPECT_TRUE(is_between(outcome["left"], 0.5, 0.99));
}

TEST(TTypeCalcium, ACellReboundsFromHyperpolarisation) {
  EXPECT_TRUE(is_close(steady(-81, "TTypeCalcium", "h"), 0.5));
  const auto peak_after = [](int picoamps) {
    const Values v = traces(cells(small_soma + fmt::format(R"(
      membrane(temperature = 36 degC)
      insert Leak, TTypeCalcium in soma
      insert CurrentStep(amplitude = {} pA, stop = 300 ms) at soma)",
                                                           picoamps)),
                            {"cell.soma.v"}, {0.05, 1, 400})[0];
    return *std::max_element(v.begin() + 300, v.end());
  };
  EXPECT_LT(peak_after(0), -55);
  EXPECT_GT(peak_after(-30), -30);
}

TEST(CalciumActivatedPotassium, ItIsHalfOpenAtCaHalf) {
  for (const double v : {-80, 20}) {
    const Outcome outcome = clamped(v, "membrane(ca_inside = 0.43 uM)\ninsert it = CalciumActivatedPotassium in soma",
                                    "run 1 ms\nreport m = cell.soma.it.m");
    EXPECT_TRUE(is_close(outcome["m"], 0.5));
  }
}

TEST(CalciumPool, ASteadyCurrentRaisesItInProportion) {
  const Outcome outcome = clamped(-65, "insert Influx, CalciumPool(tau = 2 ms) in soma", R"(
    channel Influx { current ca: -3 uA/cm^2 }
    run 60 ms
    report rise = (cell.soma.ca.inside - 50 nM) / mM)");
  EXPECT_TRUE(is_close(outcome["rise"], 0.05 * 0.03 * 2e-3 / (2 * 96485.33212 * 1e-7), 1e-9));
}

TEST(MarkovSodium, WithoutInactivationItIsTheGateCubed) {
  const Outcome outcome = clamped(-65, "insert HhSodium, it = MarkovSodium(k_1 = 0, k_2 = 0, k_open = 0) in soma", R"(
    let at_rest = cell.soma.it.open / cell.soma.HhSodium.m^3
    cell.clamp.command = -20 mV
    run 1 ms
    report ratios = concatenate(at_rest, cell.soma.it.open / cell.soma.HhSodium.m^3))");
  EXPECT_NEAR(outcome.array("ratios")[0], 1, 1e-9);
  EXPECT_NEAR(outcome.array("ratios")[1], 1, 0.01);
}

TEST(MarkovSodium, OnceOpenItInactivatesAtKOpen) {
  const Outcome outcome = clamped(-65, "insert it = MarkovSodium in soma", step_to(100, 1) + R"(
    let before = cell.soma.it.open
    run 1 ms
    report k = log(before / cell.soma.it.open))");
  EXPECT_NEAR(outcome["k"], 1.5, 0.02);
}

/// A receptor at `v` mV that gets a spike of 1 nS at time 0.
Outcome after_a_spike(double v, const std::string& receptor, const std::string& statements) {
  return clamped(
      v, "insert it = " + receptor + " at soma",
      "population source: Replay[1] { times = 0 ms }\nconnect source -> cell.it.g { w = 1 nS }\n" + statements);
}

TEST(Receptors, TheFastOnesDecayExponentially) {
  const std::string report = " ms\nreport i = cell.it.current / pA";
  EXPECT_TRUE(is_close(after_a_spike(-65, "Ampa", "run 2" + report)["i"], -65 / std::numbers::e, 1e-9));
  EXPECT_TRUE(is_close(after_a_spike(-65, "GabaA", "run 6" + report)["i"], 10 / std::numbers::e, 1e-9));
}

TEST(GabaB, ItPeaksAfter92Milliseconds) {
  const Outcome outcome = after_a_spike(-65, "GabaB", R"(
    var i = zeros(150) * pA
    for k in 0..150 { i[k] = sum(cell.it.current); run 1 ms }
    report peak = argmax(i))");
  EXPECT_EQ(outcome["peak"], 92);
}

TEST(NmdaReceptor, MagnesiumBlocksHalfAtMinus20Point5) {
  const std::string statements = "run 10 ms\nreport g = cell.it.current / cell.soma.v / nS";
  const double open = 100.0 / 98 * (std::exp(-0.1) - std::exp(-5));
  EXPECT_TRUE(is_close(after_a_spike(-65, "NmdaReceptor(magnesium = 0)", statements)["g"], open, 1e-9));
  EXPECT_NEAR(after_a_spike(-20.5, "NmdaReceptor", statements)["g"], open / 2, 1e-3);
  EXPECT_LT(after_a_spike(-65, "NmdaReceptor", statements)["g"], open / 10);
}

/// In pC, into a cell with no channels.
double charge_of(const std::string& stimulus) {
  const std::string network = cells(small_soma + "insert " + stimulus + " at soma");
  return (traces(network, {"cell.soma.v"}, {0.1, 30, 30})[0][1] + 65) / 100;
}

TEST(Stimuli, EachInjectsItsCharge) {
  EXPECT_TRUE(is_close(charge_of("CurrentStep(amplitude = 0.1 nA)"), 3, 1e-9));
  EXPECT_TRUE(is_close(charge_of("CurrentStep(amplitude = 0.1 nA, start = 0.3 ms, stop = 7.12 ms)"), 0.68, 1e-9));
  EXPECT_TRUE(is_close(charge_of("CurrentRamp(slope = 0.01 nA/ms, start = 5 ms, stop = 25 ms)"), 2, 1e-9));
  EXPECT_TRUE(is_close(charge_of("CurrentSine(amplitude = 0.1 nA, frequency = 25 Hz, start = 5 ms, stop = 25 ms)"),
                       4 / pi, 2e-5));
  EXPECT_TRUE(is_close(charge_of("CurrentNoise(amplitude = 0.1 nA, start = 5 ms, stop = 25 ms)"), 2, 1e-9));
}

TEST(CurrentNoise, ItsDeviationIsSigmaAtAnyStep) {
  for (const char* dt : {"dt 0.1 ms\n", "dt 5 ms\n"}) {
    const Outcome outcome = run_model(
        dt + cells(small_soma + "insert it = CurrentNoise(amplitude = 5 pA, sigma = 10 pA) at soma", 4000) + R"(
        run 30 ms
        report centre = mean(cell.it.current) / pA
        report spread = std(cell.it.current) / pA)");
    EXPECT_NEAR(outcome["centre"], -5, 0.6);
    EXPECT_NEAR(outcome["spread"], 10, 0.4);
  }
}

TEST(VoltageClamp, ItSuppliesTheMembraneCurrentUntilItStops) {
  for (const std::string& method : {backward_euler, crank_nicolson}) {
    const auto probes = traces(cells(small_soma + method + R"(
      insert Leak in soma
      insert it = VoltageClamp(command = -15 mV, stop = 5 ms) at soma)"),
                               {"cell.soma.v", "cell.it.current / pA"}, {0.1, 4, 8});
    EXPECT_NEAR(probes[0][1], -15, 1e-4);
    EXPECT_NEAR(probes[1][1], -50, 1e-4);
    EXPECT_NEAR(probes[0][2], -65 + 50 * std::exp(-0.3), 0.1);
    EXPECT_EQ(probes[1][2], 0);
  }
}

/// With each method and step, each probe must be within twice NEURON's own error of the converged solution.
/// `order` is that which Crank-Nicolson has for the cell, and chooses the method of NEURON's that it is held to.
void expect_neurons_solution(const std::string& name, int order, const std::string& members,
                             const std::vector<std::string>& probes, double interval, double duration) {
  const std::string stem = NNM_SOURCE_DIR "/tests/science/neuron/" + name;
  const std::vector<Values> expected = reference_traces(stem + ".csv");
  // The time steps, then a column for each probe. The first half of the rows are of first order.
  const std::vector<Values> neurons = reference_traces(stem + "_errors.csv");
  const size_t half = neurons[0].size() / 2;
  for (size_t row = 0; row < 2 * half; ++row) {
    const std::string method = row < half ? backward_euler : crank_nicolson;
    const auto actual = traces(cells(members + method), probes, {neurons[0][row], interval, duration});
    for (size_t k = 0; k < probes.size(); ++k) {
      EXPECT_LT(errors_of(actual[k], expected[k]).rms, 2 * neurons[k + 1][order == 2 ? row : row % half])
          << probes[k] << ", row " << row;
    }
  }
}

// What depends on an ion's current is of first order with either method.
TEST(Channels, ACellWithCalciumMatchesNeuron) {
  expect_neurons_solution("calcium", 1, R"(
    membrane(temperature = 16 degC)
    compartment soma = sphere(diameter = 20 um)
    compartment dend = cylinder(length = 200 um, diameter = 2 um, segments = 5) from soma
    insert Leak, CalciumPool, CalciumActivatedPotassium(g_max = 2 mS/cm^2) in all
    insert LTypeCalcium(g_max = 1 mS/cm^2), TTypeCalcium(g_max = 2 mS/cm^2) in all
    insert HhSodium(g_max = 240 mS/cm^2), HhPotassium, MTypePotassium(g_max = 1 mS/cm^2) in soma
    insert ATypePotassium(g_max = 5 mS/cm^2), HCurrent(g_max = 0.2 mS/cm^2) in dend
    insert down = CurrentStep(amplitude = -0.1 nA, start = 5 ms, stop = 80 ms) at soma
    insert up = CurrentStep(amplitude = 0.2 nA, start = 120 ms, stop = 180 ms) at soma
    )",
                          {"cell.soma.v", "cell.dend(0.9).v", "cell.soma.ca.inside / uM"}, 1, 200);
}

TEST(Channels, ACellWithAMarkovChannelMatchesNeuron) {
  expect_neurons_solution("markov", 2, R"(
    membrane(temperature = 10 degC)
    compartment soma = sphere(diameter = 20 um)
    insert MarkovSodium, HhPotassium, Leak(g_max = 0.3 mS/cm^2, e_rev = -54.3 mV) in soma
    insert CurrentStep(amplitude = 0.2 nA, start = 5 ms, stop = 45 ms) at soma
    )",
                          {"cell.soma.v", "cell.soma.MarkovSodium.open"}, 0.5, 50);
}

}  // namespace
}  // namespace nnm::testing
