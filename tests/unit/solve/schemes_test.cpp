#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <functional>

#include "tests/unit/solve/cell.h"

namespace nnm::solve {
namespace {

using model::Method;

constexpr std::array approximate_methods{Method::Euler, Method::ExponentialEuler, Method::Rk4, Method::BackwardEuler,
                                         Method::CrankNicolson};
constexpr std::array all_methods{Method::Automatic,        Method::Exact, Method::Euler,
                                 Method::ExponentialEuler, Method::Rk4,   Method::BackwardEuler,
                                 Method::CrankNicolson};

/// Equations whose `x` is known at t = 1.
struct Problem {
  std::function<void(Cell&)> describe;
  double answer;
};

const Problem coupled{[](Cell& cell) {
                        cell.state("x", 1).state("y", 1).state("z", 1).state("g", 1);
                        cell.equation("x", "x * (cos(t) - y - g)").equation("y", "-y * z").equation("z", "-y * z");
                        cell.equation("g", "-g");
                      },
                      std::exp(std::sin(1.0) - 1 + std::exp(-1.0)) / 2};

const Problem curved{[](Cell& cell) {
                       cell.state("x", 1).state("g", 1).state("s");
                       cell.equation("x", "-x^2 * (g + s + t)").equation("g", "-g").equation("s", "cos(t)");
                     },
                     1 / (3.5 - std::exp(-1.0) - std::cos(1.0))};

const Problem driven{[](Cell& cell) { cell.state("x").state("y").equation("x", "y").equation("y", "t - x"); },
                     1 - std::sin(1.0)};

double observed_order(const Problem& problem, Method method) {
  const auto error = [&](int steps) {
    Cell cell(1.0 / steps);
    problem.describe(cell);
    return std::abs(cell.method(method).run(steps)["x"] - problem.answer);
  };
  return std::log2(error(100) / error(200));
}

TEST(Schemes, ConvergeAtTheirOrders) {
  constexpr std::array orders{1, 1, 4, 1, 2};
  for (size_t k = 0; k < orders.size(); ++k)
    for (const Problem* problem : {&coupled, &curved, &driven}) {
      if (problem == &curved && approximate_methods[k] == Method::ExponentialEuler) continue;
      EXPECT_NEAR(observed_order(*problem, approximate_methods[k]), orders[k], 0.1) << "method " << k;
    }
  EXPECT_NEAR(observed_order(coupled, Method::Automatic), 2, 0.1);
  EXPECT_NEAR(observed_order(curved, Method::Automatic), 4, 0.1);
  EXPECT_NEAR(observed_order(driven, Method::Automatic), 2, 0.1);
}

TEST(Schemes, IndependentEquationsGetTheirOwnMethods) {
  Cell cell;
  cell.state("a").state("b").state("c").state("d").equation("a", "-a^2").equation("b", "-b * c").equation("c", "-c");
  ASSERT_TRUE(cell.equation("d", "d * noise").solve());
  EXPECT_EQ(cell.integration->method,
            "Euler-Maruyama for d; exponential midpoint for b; fourth-order Runge-Kutta for a; exact for c");
}

TEST(Schemes, ExponentialEulerMatchesTheWorkloadsDefinition) {
  Cell cell;
  describe_cobahh(cell);
  cell.method(Method::ExponentialEuler);
  const auto ramp = [](double x) { return x / std::expm1(x); };
  const auto relax = [](double x, double gain, double rate) {
    return gain / rate + (x - gain / rate) * std::exp(-0.1 * rate);
  };
  double highest = -100;
  for (int step = 0; step < 100; ++step) {
    const double v = cell["v"] * 1e3;
    const double u = v + 63;
    const double sodium = 20000 * std::pow(cell["m"], 3) * cell["h"];
    const double potassium = 6000 * std::pow(cell["n"], 4);
    const double gain = -600 + 50 * sodium - 90 * potassium - 80e9 * cell["i"];
    const double rate = 10 + sodium + potassium + 1e9 * (cell["e"] + cell["i"]);
    const auto gate = [&](const char* name, double alpha, double beta) {
      return relax(cell[name], alpha, alpha + beta);
    };
    const double m = gate("m", 1.28 * ramp((13 - u) / 4), 1.4 * ramp((u - 40) / 5));
    const double h = gate("h", 0.128 * std::exp((17 - u) / 18), 4 / (1 + std::exp((40 - u) / 5)));
    const double n = gate("n", 0.16 * ramp((15 - u) / 5), 0.5 * std::exp((10 - u) / 40));
    cell.run(1);
    ASSERT_NEAR(cell["v"] * 1e3, relax(v, gain / 200, rate / 200), 1e-12);
    ASSERT_NEAR(cell["m"], m, 1e-14);
    ASSERT_NEAR(cell["h"], h, 1e-14);
    ASSERT_NEAR(cell["n"], n, 1e-14);
    highest = std::max(highest, v);
  }
  EXPECT_GT(highest, 20) << "the test should include a spike";
}

TEST(Schemes, ExponentialEulerIsSafeAtARateOfZero) {
  for (const double rate : {0.0, 1e-300, 1e-14}) {
    Cell cell(0.5);
    cell.state("rate", rate).state("x", 1).equation("x", "2 - rate * x").method(Method::ExponentialEuler);
    EXPECT_NEAR(cell.run(2)["x"], 3, 1e-13);
  }
}

TEST(Schemes, ExponentialEulerRefusesACurvedEquation) {
  Cell cell;
  EXPECT_FALSE(cell.state("x").equation("x", "-x^2").method(Method::ExponentialEuler).solve());
  EXPECT_EQ(cell.diagnostics.sorted().at(0).kind, "unsuitable-method");
}

TEST(Schemes, BackwardEulerSolvesItsEquations) {
  for (const std::string formula :
       {"-50 * x^3", "-exp(x)", "-9 * tanh(x) - sqrt(x + 2)", "-x^2.2", "-log(1 + x) / (2 + sin(x))",
        "-erf(x) * cos(x)", "-exprel(x)", "x / (exp(x) - 1) - 3 * abs(x)", "-max(x, 0) - atan2(x, 2) - expm1(x)"}) {
    Cell cell(0.5);
    cell.state("x", 1).equation("x", formula).method(Method::BackwardEuler).run(1);
    EXPECT_NEAR(cell["x"], 1 + 0.5 * cell.value(formula), 1e-10) << formula;
  }
}

TEST(Schemes, BackwardEulerPassesThroughASpikeWithNoSolution) {
  Cell cell(1);
  cell.state("x", 1).equation("x", "exp(x)").method(Method::BackwardEuler);
  EXPECT_DOUBLE_EQ(cell.run(1)["x"], 1 + std::exp(1.0));
}

TEST(Schemes, RungeKuttaPassesThroughExponentialSpikes) {
  const auto spikes_in_a_second = [](int steps, Method method) {
    Cell cell(1.0 / steps);
    cell.state("v", -70e-3).state("w").method(method);
    cell.equation("v", "(-70mV - v + 2mV * exp((v + 50mV) / 2mV) - w + 35mV) / 10ms");
    cell.equation("w", "(0.13 * (v + 70mV) - w) / 144ms");
    cell.model.groups[0].kind = model::Population{.firing = model::Firing{.condition = cell.parse("v > 20mV")}};
    int spikes = 0;
    cell.run(0);
    for (int step = 0; step < steps; ++step) {
      if (cell.advance(1)["v"] <= 20e-3) continue;
      ++spikes;
      cell["v"] = -70e-3;
      cell["w"] += 2.7e-3;
    }
    return spikes;
  };
  EXPECT_NEAR(spikes_in_a_second(10'000, Method::Automatic), spikes_in_a_second(100'000, Method::Euler), 1);
}

TEST(Schemes, ADrawKeepsItsValueThroughTheStages) {
  Cell cell(0.5);
  cell.state("x", 1);
  const model::ExprId x = cell.parse("x");
  const model::ExprId draw = cell.model.expressions.intern({.op = model::Op::Draw,
                                                            .id = static_cast<int64_t>(cell.model.add(model::Site{})),
                                                            .operands = {x, cell.parse("0")}});
  cell.model.groups[0].equations.push_back({cell.model[x].variable(), draw});
  EXPECT_DOUBLE_EQ(cell.method(Method::Rk4).run(1)["x"], 1.5);
}

TEST(Schemes, ImplicitMethodsSettleAStiffRingOfFifty) {
  Cell cell(1);
  for (int k = 0; k < 50; ++k) cell.state(fmt::format("x{}", k), k);
  for (int k = 0; k < 50; ++k)
    cell.equation(fmt::format("x{}", k), fmt::format("1e4 * (x{} + x{} - 2 * x{})", (k + 1) % 50, (k + 49) % 50, k));
  cell.method(Method::BackwardEuler).run(10);
  EXPECT_NEAR(cell["x0"], 24.5, 1e-8);
  EXPECT_EQ(cell.count(model::Op::Divide), 0);
}

TEST(Schemes, APulseActsForExactlyItsSteps) {
  for (const std::string pulse : {"and(t >= 0.3ms, t < 0.7ms)", "and(t > 0.3ms, t <= 0.7ms)"})
    for (const Method method : all_methods) {
      Cell cell;
      cell.state("x").equation("x", "if(" + pulse + ", 1 / dt, 0)").method(method);
      EXPECT_EQ(cell.run(3)["x"], 0);
      EXPECT_NEAR(cell.run(4)["x"], 4, 1e-14);
      EXPECT_NEAR(cell.run(2)["x"], 4, 1e-14);
    }
}

TEST(Schemes, OthersSeeAHeldVariableAsConstant) {
  for (const Method method : all_methods) {
    Cell cell(0.1);
    cell.state("v", 2).state("w").equation("v", "5 - v - w").equation("w", "v").hold("v", 10).method(method).run(10);
    EXPECT_EQ(cell["v"], 2);
    EXPECT_NEAR(cell["w"], 2, 1e-14);
    EXPECT_GT(cell.run(1)["v"], 2.05);
  }
  for (const std::string formula : {"5 - v * w", "5 - v * v * w"}) {
    Cell cell(0.1);
    cell.state("v", 2).state("w").equation("v", formula).equation("w", "v").hold("v", 10).run(10);
    EXPECT_EQ(cell["v"], 2);
    EXPECT_NEAR(cell["w"], 2, 1e-14);
  }
}

TEST(Schemes, HoldsMayEndAtDifferentTimes) {
  Cell cell(0.1);
  cell.state("a", 1).state("b", 1).state("sum").equation("a", "1").equation("b", "2").equation("sum", "a + b");
  cell.hold("a", 10).hold("b", 20).run(30);
  EXPECT_NEAR(cell["sum"], 6 + 2 + 1, 1e-13);
}

}  // namespace
}  // namespace nnm::solve
