#include <gtest/gtest.h>

#include <cmath>

#include "tests/unit/solve/cell.h"

namespace nnm::solve {
namespace {

using model::Method;

/// The means of formulas over a run. With states that forget in a few steps they are good to about 1%.
std::vector<double> means(Cell& cell, const std::vector<std::string>& formulas) {
  constexpr int samples = 40'000;
  std::vector<model::ExprId> roots;
  for (const std::string& formula : formulas) roots.push_back(cell.parse(formula));
  std::vector<double> result(roots.size());
  cell.run(20);
  for (int sample = 0; sample < samples; ++sample) {
    cell.advance(1);
    for (size_t k = 0; k < roots.size(); ++k) result[k] += cell.evaluate(roots[k]) / samples;
  }
  return result;
}

TEST(Noise, ALongExactStepKeepsTheStationaryVariance) {
  const auto variance = [](Method method) {
    Cell cell(1e-3);
    cell.param("tau", 1e-3).state("x").equation("x", "-x / tau + 3e-12 * sqrt(2 / tau) * noise").method(method);
    return means(cell, {"x^2"})[0] / 9e-24;
  };
  EXPECT_NEAR(variance(Method::Automatic), 1, 0.03);
  EXPECT_NEAR(variance(Method::Euler), 2, 0.06);
  EXPECT_NEAR(variance(Method::CrankNicolson), 1, 0.03);
}

TEST(Noise, FilteredNoiseHasTheStationaryCovariance) {
  for (const auto declare : {&Cell::param, &Cell::own_param}) {
    Cell cell(2);
    (cell.*declare)("tau", 1).state("v").state("u").equation("v", "(u - v) / tau").equation("u", "-u + 2 * noise");
    const auto moments = means(cell, {"u^2", "u * v", "v^2"});
    EXPECT_NEAR(moments[0], 2, 0.06);
    EXPECT_NEAR(moments[1], 1, 0.04);
    EXPECT_NEAR(moments[2], 1, 0.03);
  }
}

TEST(Noise, OneMentionIsSharedAndTwoAreIndependent) {
  Cell cell(1);
  cell.let("common", "noise").state("a").state("b").state("c");
  cell.equation("a", "-a + common").equation("b", "-b + 2 * common").equation("c", "-c + noise + noise");
  const auto moments = means(cell, {"(b - 2 * a)^2", "a^2", "a * c", "c^2"});
  EXPECT_NEAR(moments[0], 0, 1e-20);
  EXPECT_NEAR(moments[1], 0.5, 0.015);
  EXPECT_NEAR(moments[2], 0, 0.015);
  EXPECT_NEAR(moments[3], 1, 0.03);
}

TEST(Noise, StaysSharedWithANonlinearEquation) {
  Cell cell(0.01);
  cell.let("common", "noise").state("a").state("b").equation("a", "-a + common").equation("b", "-min(b, 99) + common");
  cell.run(50);
  EXPECT_NE(cell["a"], 0);
  EXPECT_NEAR(cell["a"], cell["b"], 1e-14);
}

TEST(Noise, AnAmplitudeOfZeroIsDeterministic) {
  Cell cell(0.5);
  cell.param("sigma", 0).state("v").state("u", 1).equation("v", "u - v").equation("u", "-u + sigma * noise");
  EXPECT_NEAR(cell.run(2)["v"], std::exp(-1.0), 1e-15);
}

TEST(Noise, MultiplicativeNoiseFollowsIto) {
  // Read as Stratonovich's, the mean would be 1 / (1 - 0.125).
  for (const Method method : {Method::Automatic, Method::Rk4}) {
    Cell cell(0.25);
    cell.state("x", 1).equation("x", "1 - x + 0.5 * x * noise").method(method);
    EXPECT_NEAR(means(cell, {"x"})[0], 1, 0.02);
  }
}

TEST(Noise, MustEnterLinearly) {
  for (const std::string formula : {"noise * noise", "tanh(x + noise)", "1 / noise", "if(noise > 0, 1, 0)"}) {
    Cell cell;
    ASSERT_FALSE(cell.state("x").equation("x", formula).solve());
    EXPECT_EQ(cell.diagnostics.sorted().at(0).kind, "nonlinear-noise");
  }
}

}  // namespace
}  // namespace nnm::solve
