#include <gtest/gtest.h>

#include <cmath>

#include "tests/unit/solve/cell.h"

namespace nnm::solve {
namespace {

TEST(Singularities, RatesAreAccurateNearTheirPole) {
  Cell cell;
  cell.state("x");
  for (const auto& [x, expected] : {std::pair{0.0, 1.4}, {1e-6, 1.3999998600000047}, {1e-12, 1.39999999999986}}) {
    cell["x"] = x;
    EXPECT_NEAR(cell.value("0.28 * x / (exp(x / 5) - 1)"), expected, 1e-15);
  }
}

TEST(Singularities, TheUsualFormsKeepTheirValuesAndGainTheirLimits) {
  struct Case {
    std::string formula;
    double pole, limit;
  };
  const std::vector<Case> cases{
      {"0.1 / ms * (v + 40) / (1 - exp(-(v + 40) / 10))", -40, 1000},
      {"0.32 * (13 - v) / (exp((13 - v) / 4) - 1)", 13, 1.28},
      {"a * (v - half) / (1 - exp((half - v) / k))", 7, 15},
      {"(a * v - a * half) / (1 - exp(half / k - v / k))", 7, 15},
      {"(2.5 - 0.1 * v) / (exp(2.5 - 0.1 * v) - 1)", 25, 1},
      {"(0.1 * v + 4) / (1 - exp(-(v + 40) / 10))", -40, 1},
      {"0.32 / mV * (13mV - v * mV + half * mV) / (exp((13mV - v * mV + half * mV) / 4mV) - 1) / ms", 20, 1280},
      {"v * (2 - 6 * exp(-a * v)) / (1 - exp(-a * v))", 0, -4.0 / 3},
      {"a^2 * v / k * (2 - 6 * exp(-a * v / k)) / (1 - exp(-a * v / k))", 0, -12},
      {"1 / (2 * exp(v) - 2) * v", 0, 0.5},
      {"v / (a * (exp(v) - 1))", 0, 1.0 / 3},
      {"-v / expm1(v / k)", 0, -5},
      {"v^2 / (exp(v) - 1)^2", 0, 1},
      {"v * exp(v) / (exp(v) - 1)", 0, 1},
      {"2 / exprel(v)", 0, 2},
      {"(exp(v - half) - 1) / (half - v)", 7, -1},
      {"(1 - exp(-v * a)) / v", 0, 3},
  };
  for (const Case& each : cases) {
    Cell cell;
    cell.param("a", 3).param("half", 7).own_param("k", 5).state("v", each.pole);
    EXPECT_NEAR(cell.value(each.formula) / each.limit, 1, 1e-13) << each.formula;
    for (const double distance : {-9.0, 2.0}) {
      cell["v"] = each.pole + distance;
      EXPECT_NEAR(cell.value(each.formula) / cell.evaluate(cell.parse(each.formula)), 1, 1e-13) << each.formula;
    }
  }
}

TEST(Singularities, RealPolesAreLeftAlone) {
  for (const std::string formula : {"(v + 1) / (exp(v) - 1)", "a / (exp(v) - 1)", "v / (exp(v) + 1)",
                                    "v / (exp(v) - 2)", "(v + 40.001) / (exp(v + 40) - 1)", "(1 - exp(-v / a)) / a"}) {
    Cell cell;
    cell.param("a", 3).state("v").equation("v", formula);
    remove_singularities(cell.model);
    EXPECT_EQ(cell.model.groups[0].equations[0].derivative, cell.parse(formula)) << formula;
  }
}

TEST(Singularities, ArraysKeepTheirRank) {
  Cell cell;
  const auto array = cell.model.value_of(cell.model.add({.name = "x", .rank = 2}));
  auto& pool = cell.model.expressions;
  const auto quotient = pool.apply(model::Op::Divide, {array, pool.apply(model::Op::Expm1, {array})});
  cell.model.statements.push_back({{}, model::Report{.value = quotient}});
  remove_singularities(cell.model);
  const model::Expr& result = cell.model[std::get<model::Report>(cell.model.statements[0].node).value];
  EXPECT_EQ(result.op, model::Op::Bernoulli);
  EXPECT_EQ(result.rank, 2);
}

}  // namespace
}  // namespace nnm::solve
