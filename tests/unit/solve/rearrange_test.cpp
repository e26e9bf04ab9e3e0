#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "tests/unit/solve/cell.h"

namespace nnm::solve {
namespace {

using model::Method;
using model::Op;

int arithmetic(const Cell& cell) {
  return cell.count(Op::Add) + cell.count(Op::Subtract) + cell.count(Op::Multiply) + cell.count(Op::MultiplyAdd);
}

TEST(Rearrange, CubaTakesFiveOperations) {
  Cell cell;
  describe_cuba(cell);
  cell.hold("v", 0).run(1);
  EXPECT_EQ(arithmetic(cell), 5) << cell.listing();
  EXPECT_EQ(cell.count(Op::Divide), 0);
  EXPECT_EQ(cell.count(Op::Select), 1);
}

TEST(Rearrange, CobaTakesSevenOperations) {
  Cell cell;
  describe_coba(cell);
  cell.method(Method::Euler).run(1);
  EXPECT_EQ(arithmetic(cell), 7) << cell.listing();
  EXPECT_EQ(cell.count(Op::Divide), 0);
}

TEST(Rearrange, CobahhSharesItsExponentials) {
  Cell cell;
  describe_cobahh(cell);
  cell.method(Method::ExponentialEuler).run(1);
  EXPECT_EQ(cell.count(Op::Exp), 2) << cell.listing();
  EXPECT_EQ(cell.count(Op::Exprel), 4);
  EXPECT_EQ(cell.count(Op::Bernoulli), 3);
  EXPECT_EQ(cell.count(Op::Divide), 1);
  EXPECT_LE(arithmetic(cell), 50) << cell.listing();
}

TEST(Rearrange, AGateWithATimeConstantNeedsNoDivisionForIt) {
  Cell cell;
  cell.state("v").state("m").let("alpha", "exp(v / 10)").let("tau", "1 / (alpha + 4 * exp(-v / 17))");
  cell.equation("m", "(alpha * tau - m) / tau").run(1);
  EXPECT_EQ(cell.count(Op::Divide), 1) << cell.listing();
  EXPECT_EQ(cell.count(Op::Exprel), 0);
}

TEST(Rearrange, StoresForEachElementOnlyWhatSavesWork) {
  Cell cell;
  cell.own_param("tau", 1e-2).own_param("bias", 1).state("v").state("w");
  cell.equation("v", "(v^2 - w) / tau").equation("w", "(2 * bias - w) / 5ms").method(Method::Euler).run(1);
  EXPECT_EQ(cell.own_coefficients(), 1) << cell.listing();
  EXPECT_EQ(cell.count(Op::Divide), 0);
}

TEST(Rearrange, LeavesComparisonsAsWritten) {
  Cell cell(1);
  cell.param("k", 49).state("v", 49).state("x").equation("x", "if(v / k >= 1, 1, 0) + floor(v / k)");
  EXPECT_EQ(cell.run(1)["x"], 2);
}

TEST(Rearrange, KeepsTheLimitOfASharpThreshold) {
  Cell cell(1);
  cell.param("width", 0).param("threshold", -50e-3).state("v", -60e-3);
  cell.equation("v", "1mV + width * exp((v - threshold) / width)").method(Method::Euler);
  EXPECT_DOUBLE_EQ(cell.run(1)["v"], -59e-3);
}

TEST(Rearrange, StaysInTheRangeOfSinglePrecision) {
  Cell cell(1);
  cell.single_precision = true;
  cell.state("i", 2e-12).state("j", 3e-12).state("v", -900).state("x").state("y");
  cell.equation("x", "(i / 1e-12)^4 + (i / 1e-12) * (j / 1e-12) * (i / 2e-12) * (j / 3e-12)");
  cell.equation("y", "v / 5 / (exp(v / 5) - 1) + 1 / (1 + exp(-v / 5)) + 1 / (1 + exp(-v / 20))").run(1);
  EXPECT_NEAR(cell["x"], 22, 1e-5);
  EXPECT_NEAR(cell["y"], 180, 1e-4);
}

TEST(Rearrange, KeepsASlowDecayInSinglePrecision) {
  Cell cell;
  cell.single_precision = true;
  cell.state("x", 1).equation("x", "-x / 10").run(50'000);
  EXPECT_NEAR(cell["x"], std::exp(-0.5), 2e-5);
}

std::string random_formula(std::mt19937& random, int depth) {
  static constexpr std::array leaves{"x", "y", "z", "x", "y", "p", "q", "own", "other", "t", "0.5", "3", "1", "input"};
  static constexpr std::array forms{"({0} + {1})",
                                    "({0} - {1})",
                                    "({0} - {1})",
                                    "({0} * {1})",
                                    "({0} * {1})",
                                    "(-{0})",
                                    "({0} / p)",
                                    "({0} / own)",
                                    "({0} / (2 + {1}^2))",
                                    "(0.3 * {0} - {0} * {1})",
                                    "tanh({0})",
                                    "min({0}, {1})",
                                    "if(t > 0.02, {0}, {1})",
                                    "sqrt(1 + {0}^2)",
                                    "({0} * exp((x - 1) / 4))",
                                    "exp(0.5 - x / 2)",
                                    "exp(x / 6)",
                                    "(x / (1 - exp(-x)))",
                                    "(1 / (1 / (1 + {0}^2)))",
                                    "({0} / other * {1})"};
  if (depth == 0) return leaves.at(random() % leaves.size());
  const std::string first = random_formula(random, depth - 1);
  const std::string second = random_formula(random, static_cast<int>(random() % depth));
  return fmt::format(fmt::runtime(forms.at(random() % forms.size())), first, second);
}

TEST(Rearrange, ChangesOnlyTheRoundingOfGeneratedSystems) {
  constexpr std::array methods{Method::Automatic, Method::Automatic, Method::Euler, Method::Rk4, Method::CrankNicolson};
  for (unsigned seed = 0; seed < 1500; ++seed) {
    std::array<Cell, 2> cells{Cell(0.01), Cell(0.01)};
    for (Cell& cell : cells) {
      std::mt19937 random(seed);
      cell.param("p", 1.7).param("q", -0.6).own_param("own", 2.3).own_param("other", -1.1);
      cell.state("x", 0.4).state("y", -0.7).state("z", 1.2).state("input", 0.9).hold("y", 2);
      for (const char* name : {"x", "y", "z"})
        cell.equation(name, random_formula(random, static_cast<int>(1 + seed % 4)) + (seed % 7 == 0 ? "+ noise" : ""));
      ASSERT_TRUE(cell.method(methods.at(seed % methods.size())).solve({.rearrange = &cell == cells.data()}));
      cell.run(4);
    }
    for (const char* name : {"x", "y", "z"})
      ASSERT_NEAR(cells[0][name], cells[1][name], 1e-13) << "seed " << seed << "\n" << cells[0].listing();
  }
}

TEST(Rearrange, HandlesAnExpressionOfAHundredThousandOperations) {
  Cell cell(1e-3);
  cell.param("p", 0.5).state("x", 0.3).let("sum", "x");
  for (int k = 1; k <= 12'500; ++k)
    cell.let("sum", fmt::format("p * sum + (x - {0}) / (exp((x - {0}) / 7) - 1) / {0}", k));
  const double slope = cell.value("sum");
  cell.equation("x", "sum").method(Method::Euler);
  EXPECT_NEAR(cell.run(1)["x"], 0.3 + 1e-3 * slope, 1e-15);
}

}  // namespace
}  // namespace nnm::solve
