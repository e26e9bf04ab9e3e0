// The order of the cable methods, and cases that other simulators have got wrong.
#include <numbers>

#include "tests/science/cables.h"

namespace nnm::testing {
namespace {

/// How many times smaller the change in a result is from 0.01 to 0.005 ms than from 0.02 to 0.01 ms.
double gain_on_halving(const std::string& network, const std::string& probe) {
  std::vector<Values> v;
  for (const double dt : {0.02, 0.01, 0.005}) v.push_back(traces(network, {probe}, {dt, 0.1, 12})[0]);
  EXPECT_EQ(crossings(v[2], 0.1).size(), 1);
  return errors_of(v[0], v[1]).rms / errors_of(v[1], v[2]).rms;
}

TEST(CableOrder, HalvingTheStepHalvesOrQuartersTheError) {
  const std::string members = "insert " + squid + R"( in all
    compartment soma = sphere(diameter = 20 um)
    compartment trunk = cone(length = 200 um, diameter = 3 um, end_diameter = 2 um, segments = 5) from soma
    for i in 0..2 { compartment twig[i] = cylinder(length = 100 um * (i + 1), diameter = 1 um, segments = 4) from trunk }
    insert CurrentStep(amplitude = 0.4 nA, start = 1 ms) at soma
  )";
  EXPECT_NEAR(gain_on_halving(cells(members + backward_euler), "cell.twig[1](1).v"), 2, 0.1);
  EXPECT_NEAR(gain_on_halving(cells(members + crank_nicolson), "cell.twig[1](1).v"), 4, 0.2);
}

TEST(CableOrder, ThreeTimesTheSegmentsGiveANinthOfTheError) {
  // A sealed cable one length constant long, with 0.1 nA into its middle.
  const double exact = 200 / std::numbers::pi / std::sinh(0.5);
  Values errors;
  for (const int segments : {11, 33}) {
    const Outcome outcome = run_model("dt 10 ms\n" +
                                      cells(fmt::format(R"(
      compartment cable = cylinder(length = 1000 um, diameter = 1 um, segments = {})
      insert Leak(g_max = 0.025 mS/cm^2, e_rev = 0 mV) in all
      insert CurrentStep(amplitude = 0.1 nA) at cable)",
                                                        segments)) +
                                      "run 2 s\nreport middle = cell.cable.v");
    errors.push_back(outcome["middle"] - exact * std::cosh(0.5));
  }
  EXPECT_NEAR(errors[0] / errors[1], 9, 0.05);
}

// The time constant is 0.02 ms. Crank-Nicolson damps too little to meet this bound with a step five times that.
TEST(CablePitfall, AStiffMembraneSettles) {
  for (const std::string& method : {backward_euler, crank_nicolson}) {
    const std::string network =
        cells(small_soma + "insert Leak(g_max = 50 mS/cm^2, e_rev = -75 mV) in soma\n" + method);
    EXPECT_NEAR(traces(network, {"cell.soma.v"}, {method.empty() ? 0.1 : 0.025, 1, 1})[0][1], -75, 1e-3);
  }
}

TEST(CablePitfall, RatesAreNotFromTables) {
  for (const auto& [v, steady] : {std::pair{-64.5, 0.05613717526491307}, {-120.0, 3.160786852362363e-5}}) {
    const Outcome outcome = run_model(fmt::format(R"(
      neuron Cell {{ membrane(v_init = {} mV); {} insert HhSodium in soma }}
      population cell: Cell[1]
      report m = cell.soma.HhSodium.m)",
                                                  v, small_soma));
    EXPECT_TRUE(is_close(outcome["m"], steady));
  }
}

TEST(CablePitfall, AStrongGapJunctionSettles) {
  for (const std::string& method : {backward_euler, crank_nicolson}) {
    const Outcome outcome = run_model("dt 0.025 ms\n" +
                                      cells(method + R"(
      compartment soma = cylinder(length = 100 um / pi, diameter = 100 um, segments = 1)
      insert Leak(g_max = 0.1 mS/cm^2, e_rev = -65 mV) in soma
      insert CurrentStep(amplitude = 100 pA * (1 - index)) at soma)",
                                            2) +
                                      R"(
      connect cell[0].soma <-> cell[1].soma { via Gap; w = 2000 nS }
      run 1 s
      report rise = cell.soma.v + 65 mV)");
    EXPECT_NEAR(outcome.array("rise")[0], 2010.0 / 401, 1e-9);
    EXPECT_NEAR(outcome.array("rise")[1], 2000.0 / 401, 1e-9);
  }
}

}  // namespace
}  // namespace nnm::testing
