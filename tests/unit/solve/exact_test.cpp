#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "tests/unit/solve/cell.h"

namespace nnm::solve {
namespace {

using model::Method;

TEST(Exact, CubaFollowsItsClosedForm) {
  Cell cell;
  describe_cuba(cell);
  cell.run(150);
  const double membrane = std::exp(-0.75);
  const double excitation = std::exp(-3.0);
  const double inhibition = std::exp(-1.5);
  EXPECT_EQ(cell.integration->method, "exact");
  EXPECT_NEAR(cell["v"], -49e-3 - 11e-3 * membrane + 1e-3 * (membrane - excitation) - 9e-3 * (membrane - inhibition),
              1e-15);
  EXPECT_NEAR(cell["e"], 3e-3 * excitation, 1e-17);
}

TEST(Exact, TimeConstantsMayCoincide) {
  for (const auto& [gap, expected] :
       {std::pair{0.0, 1.4715177646857693e-3}, {1e-6, 1.4715185004441611e-3}, {1e-12, 1.4715177646865050e-3}})
    for (const auto declare : {&Cell::param, &Cell::own_param}) {
      Cell cell;
      (cell.*declare)("tau", 10e-3 * (1 + gap)).state("v").state("i", 100e-12);
      cell.equation("v", "-v / 10ms + i / 250e-12").equation("i", "-i / tau").run(100);
      EXPECT_NEAR(cell["v"] / expected, 1, 1e-13);
    }
}

TEST(Exact, ChargesAMembraneInSiUnits) {
  Cell cell;
  cell.param("c", 100e-12).param("g", 10e-9).own_param("i", 200e-12).state("v", -70e-3);
  cell.equation("v", "(g * (-70mV - v) + i) / c").run(100);
  EXPECT_NEAR((cell["v"] + 70e-3) / 12.642411176571154e-3, 1, 1e-12);
}

TEST(Exact, OscillatesAtManyRadiansAStep) {
  Cell cell;
  cell.state("x", 1).state("y").equation("x", "-5e4 * y").equation("y", "5e4 * x").run(100);
  EXPECT_NEAR(cell["x"], std::cos(500.0), 1e-12);
  EXPECT_NEAR(cell["y"], std::sin(500.0), 1e-12);
}

TEST(Exact, IntegratesASingularSystem) {
  Cell cell(0.25);
  cell.state("x").state("y").state("z").equation("x", "y").equation("y", "z").equation("z", "6").run(8);
  EXPECT_NEAR(cell["x"], 8, 1e-13);
}

TEST(Exact, SurvivesExtremeTimeConstants) {
  const auto relaxed = [](double tau) {
    Cell cell;
    return cell.param("tau", tau).state("x", 1).equation("x", "(3 - x) / tau").run(2)["x"];
  };
  EXPECT_EQ(relaxed(0), 3);
  EXPECT_EQ(relaxed(INFINITY), 1);

  Cell cell;
  cell.param("tau", 1e-12).state("x").state("y", 1).equation("x", "(y - x) / tau").equation("y", "-y").run(10);
  EXPECT_NEAR(cell["x"], std::exp(-1e-3) / (1 - 1e-12), 1e-14);
  cell["tau"] = 0;
  EXPECT_FALSE(std::isfinite(cell.run(1)["x"]));
}

TEST(Exact, StoresForEachElementOnlyWhatDiffers) {
  Cell cell;
  cell.own_param("tau", 5e-3).state("v").state("e", 1).state("i", 1);
  cell.equation("v", "(-49mV - v + e + i) / 20ms").equation("e", "-e / tau").equation("i", "-i / 10ms").run(1);
  EXPECT_EQ(cell.own_coefficients(), 2) << cell.listing();
}

TEST(Exact, FollowsCoefficientsThatHandlersChange) {
  Cell alone;
  alone.state("tau", 5e-3).state("x", 1).equation("x", "-x / tau").run(50)["tau"] = 1e-3;
  EXPECT_NEAR(alone.run(10)["x"], std::exp(-2.0), 1e-15);
  EXPECT_EQ(alone.integration->method, "exact");

  Cell pair;
  pair.state("speed", 100).state("x", 1).state("y").equation("x", "-speed * y").equation("y", "speed * x");
  pair.method(Method::Exact).run(20)["speed"] = 300;
  EXPECT_NEAR(pair.run(20)["x"], std::cos(0.8), 1e-14);
}

TEST(Exact, StepsDecaysExactlyInsideANonlinearModel) {
  Cell cell;
  cell.state("v", 0.1).state("g", 1).state("rise", 1);
  cell.equation("v", "-v^3 + g").equation("g", "(rise - g) / 0.1ms").equation("rise", "-rise / 0.1ms").run(3);
  EXPECT_EQ(cell.integration->method, "fourth-order Runge-Kutta for v; exact for g, rise");
  EXPECT_NEAR(cell["g"], 4 * std::exp(-3.0), 1e-15);
}

TEST(Exact, SolvesAChainOfFiftyEquations) {
  Cell cell(0.5);
  cell.state("x0", 1).equation("x0", "-x0");
  for (int k = 1; k < 50; ++k) cell.state(fmt::format("x{}", k));
  for (int k = 1; k < 50; ++k) cell.equation(fmt::format("x{}", k), fmt::format("x{} - x{}", k - 1, k));
  cell.run(80);
  EXPECT_NEAR(cell["x49"] / (std::pow(40.0, 49) * std::exp(-40.0) / std::tgamma(50.0)), 1, 1e-12);
}

TEST(Exact, GivesWayWhenTheMatrixWouldBeTooLarge) {
  Cell cell;
  for (int k = 0; k < 70; ++k) cell.state(fmt::format("x{}", k));
  for (int k = 0; k < 70; ++k) cell.equation(fmt::format("x{}", k), fmt::format("x{}", (k + 1) % 70));
  ASSERT_TRUE(cell.solve());
  EXPECT_EQ(cell.integration->method, "exponential midpoint");
  ASSERT_FALSE(cell.method(Method::Exact).solve());
  EXPECT_NE(cell.diagnostics.sorted().front().message.find("70 coupled equations"), std::string::npos);
}

TEST(Exact, RefusesWhatItCannotSolve) {
  for (const auto& [formula, cause] : {std::pair{"-x * y", "not linear"},
                                       {"if(x > 0, -x, x)", "not linear"},
                                       {"-x * sin(t)", "varies smoothly"},
                                       {"x * noise", "size of its noise"}}) {
    Cell cell;
    cell.state("x").state("y").equation("x", formula).equation("y", "-y").method(Method::Exact);
    ASSERT_FALSE(cell.solve());
    const Diagnostic error = cell.diagnostics.sorted().front();
    EXPECT_EQ(error.kind, "unsuitable-method");
    EXPECT_NE(error.message.find(cause), std::string::npos) << error.message;
  }
}

}  // namespace
}  // namespace nnm::solve
