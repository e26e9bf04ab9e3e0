// Faults that simulators have had with arithmetic and integration.
#include <fmt/format.h>

#include "tests/science/expectations.h"

namespace nnm::testing {
namespace {

TEST(Arithmetic, DivisionIsRealAndDivAndModAreFloored) {
  const Outcome outcome = run_model(R"(
    neuron Cell {
      state tenth = 0
      state quotient = 0
      on step { tenth = index / 10; quotient = div(index + 1, index + 1) }
    }
    population cells: Cell[1000]
    step 1
    var k = -7
    report ratio = 4 / 7
    report tenth = cells[3].tenth
    report quotients = concatenate(cells.quotient, div(range(1, 1001) * 1.0, range(1, 1001) * 1.0))
    report floored = [div(-7, 2), mod(-7, 2), div(k, 2), mod(k, 2)])");
  EXPECT_EQ(outcome["ratio"], 0.5714285714285714);
  EXPECT_TRUE(is_close(outcome["tenth"], 0.3));
  EXPECT_EQ(outcome.array("quotients"), Values(2000, 1));
  EXPECT_EQ(outcome.array("floored"), (Values{-4, 1, -4, 1}));
}

TEST(Arithmetic, PowersBindTightlyAndToTheRight) {
  const Outcome outcome = run_model("var x = 2\nreport bell = exp(-x^2)\nreport towers = [2^3^2, x^3^x]");
  EXPECT_TRUE(is_close(outcome["bell"], 0.01831563888873418));
  for (const double tower : outcome.array("towers")) EXPECT_TRUE(is_close(tower, 512));
}

TEST(Arithmetic, TimeConstantsMayCoincide) {
  const auto voltages = [](const std::string& epsilon) {
    return run_model(R"(
      neuron Cell {
        param tau_s = 10 ms
        state v = 0 mV
        state i = 100 pA
        v' = -v / 10 ms + i / 250 pF
        i' = -i / tau_s
      }
      run 10 ms
      report v = cells.v
      population cells: Cell[3] { tau_s = 10 ms * (1 + )" +
                     epsilon + ") }")
        .array("v");
  };
  const Values expected{1.4715177646857693, 1.4715185004441611, 1.4715177646865050};
  const Values each_its_own = voltages("[0, 1e-6, 1e-12]");
  size_t index = 0;
  for (const char* epsilon : {"0", "1e-6", "1e-12"}) {
    EXPECT_TRUE(is_close(voltages(epsilon)[0], expected[index])) << epsilon;
    EXPECT_TRUE(is_close(each_its_own[index], expected[index])) << epsilon;
    ++index;
  }
}

TEST(Arithmetic, ARateFunctionIsAccurateWhereItIsZeroOverZero) {
  const Outcome outcome = run_model(R"(
    fn quotient(x) = 0.28 * x / (exp(x / 5) - 1)
    neuron Gate {
      state x = 0
      state handled = 0
      state integral = 0
      let named = 0.28 * x / (exp(x / 5) - 1)
      integral' = named / dt
      on step { handled = quotient(x) }
    }
    population gates: Gate[3] { x = [0, 1e-6, 1e-12] }
    step 1
    report named = gates.named
    report handled = gates.handled
    report integral = gates.integral
    report of_array = quotient(gates.x))");
  const Values expected{1.4, 1.3999998600000047, 1.39999999999986};
  for (const auto& [name, report] : outcome.reports)
    for (size_t index = 0; index < expected.size(); ++index)
      EXPECT_TRUE(is_close(report.values[index], expected[index])) << name << " " << index;
}

TEST(Arithmetic, InputIsLostWhileHeld) {
  for (const char* delay : {"0 ms", "1 ms"}) {
    const Outcome outcome = run_model(R"(
      neuron Cell {
        state v = -70 mV
        v' = (-70 mV - v) / 10 ms
        spike when t == 10 ms { v = -70 mV; hold v for 2 ms }
      }
      population source: Replay[4] { times = [11 ms, 15 ms, 12 ms, 12.1 ms] - lag; indices = range(4) }
      population cells: Cell[4]
      connect source -> cells.v { by one_to_one; w = 5 mV; delay = lag }
      param lag: ms
      run 12.1 ms
      report at_the_edge = cells[2:].v
      run 0.9 ms
      report early = cells[0].v
      run 2 ms
      report late = cells[1].v)",
                                      {.settings = {fmt::format("lag={}", delay)}});
    EXPECT_TRUE(is_close(outcome["early"], -70));
    EXPECT_TRUE(is_close(outcome["late"], -65));
    EXPECT_TRUE(is_close(outcome.array("at_the_edge")[0], -70));
    EXPECT_TRUE(is_close(outcome.array("at_the_edge")[1], -65));
  }
}

TEST(Arithmetic, PrefixesSurviveEveryBoundary) {
  const auto rise = [](const char* c, const char* g, const char* i, const std::vector<std::string>& settings = {}) {
    const std::string parameters = fmt::format("param c = {}; param g = {}; param i = {}", c, g, i);
    return run_model(parameters + R"(
      neuron Cell {
        state v = -70 mV
        v' = (g * (-70 mV - v) + i) / c
      }
      population cell: Cell[1]
      run 10 ms
      report rise = cell.v + 70 mV)",
                     {.settings = settings})["rise"];
  };
  EXPECT_TRUE(is_close(rise("100 pF", "10 nS", "200 pA"), 12.642411176571154));
  EXPECT_TRUE(is_close(rise("0.1 nF", "0.01 uS", "0.2 nA"), 12.642411176571154));
  EXPECT_TRUE(is_close(rise("1 pF", "1 nS", "1 pA", {"c=0.1nF", "g=0.01 uS", "i=0.2nA"}), 12.642411176571154));
}

TEST(Arithmetic, ATraceDecaysToZeroRatherThanToADenormal) {
  // Multiplying the least denormal by a factor near 1 would leave it there for ever.
  for (const bool f32 : {false, true}) {
    const Outcome outcome = run_model(R"(
      neuron Trace { state x = 1; x' = -x / 20 ms }
      population traces: Trace[8]
      run 100 s
      report x = traces.x)",
                                      {.f32 = f32});
    EXPECT_EQ(outcome.array("x"), Values(8, 0));
  }
  const volatile double least_normal = std::numeric_limits<double>::min();
  EXPECT_GT(least_normal / 4, 0) << "the host's mode has changed";
}

}  // namespace
}  // namespace nnm::testing
