#include <gtest/gtest.h>

#include <random>

#include "compiler/sema/measure.h"
#include "tests/support/run_model.h"

namespace nnm::sema {
namespace {

using testing::error_kind;
using testing::run_model;

const Dimension time{{second, 1}}, length{{metre, 1}};

TEST(Dimension, PowersThatCancelLeaveNothing) {
  EXPECT_TRUE(multiply(time, time, -1).empty());
  EXPECT_EQ(power(power({time}, Exponent(1, 3)), 3).dimension, time);
  EXPECT_TRUE(power({time}, 0).dimension.empty());
}

TEST(Dimension, OnlySimpleFractionsAreExponents) {
  EXPECT_EQ(simple_fraction(-1.5), Exponent(-3, 2));
  EXPECT_EQ(simple_fraction(1.0 / 3), Exponent(1, 3));
  EXPECT_EQ(simple_fraction(3.14159265358979), std::nullopt);
}

TEST(DimensionSolver, SolvesThroughProductsAndRoots) {
  DimensionSolver solver;
  const Measure x = solver.unknown(), y = solver.unknown();
  EXPECT_TRUE(solver.unify((x * x).dimension, (y / Measure{length}).dimension));
  EXPECT_TRUE(solver.unify(y.dimension, time));
  EXPECT_EQ(solver.resolve(x.dimension), (Dimension{{second, Exponent(1, 2)}, {metre, Exponent(-1, 2)}}));
  EXPECT_FALSE(solver.unify(x.dimension, time));
}

TEST(DimensionSolver, WhatNothingDecidesIsAPlainNumber) {
  DimensionSolver solver;
  const Measure x = solver.unknown();
  EXPECT_FALSE(solver.unify(x.dimension, (x * Measure{time}).dimension));
  EXPECT_EQ(solver.settle((x * Measure{time}).dimension), time);
}

TEST(DimensionSolver, RecoversHiddenDimensionsFromRandomRelations) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto exponent = [&] { return Exponent(static_cast<int>(random() % 5) - 2, 1 + random() % 2); };
    DimensionSolver solver;
    std::vector<std::pair<Measure, Measure>> unknowns;
    for (int count = 0; count < 4; ++count) {
      const Measure of_time = power({time}, exponent());
      unknowns.emplace_back(solver.unknown(), of_time * power({length}, exponent()));
    }
    for (int relation = 0; relation < 12; ++relation) {
      Measure written, actual;
      for (const auto& [unknown, hidden] : unknowns) {
        const Exponent raised = exponent();
        written = written * power(unknown, raised);
        actual = actual * power(hidden, raised);
      }
      ASSERT_TRUE(solver.unify(written.dimension, actual.dimension)) << seed;
    }
    for (const auto& [unknown, hidden] : unknowns)
      EXPECT_EQ(solver.resolve(unknown.dimension), hidden.dimension) << seed;
  }
}

TEST(Inference, ZeroTakesTheDimensionOfItsUse) {
  const std::string model = R"(
    neuron Cell { state v = 0 mV; state i = 0; v' = i / 1 pF }
    population cell: Cell[1]
  )";
  EXPECT_EQ(run_model(model + "report i = cell.i").reports.at("i").unit, "A");
  EXPECT_EQ(error_kind(model + "cell.i = 1 pA"), "");
  EXPECT_EQ(error_kind(model + "cell.i = 1 mV"), "unit-mismatch");
}

TEST(Inference, AFunctionIsGenericOverDimensions) {
  const std::string function = "fn norm(a, b) = sqrt(a^2 + b^2)\n";
  EXPECT_EQ(run_model(function + "report v = norm(3 mV, 4 mV); report s = norm(6 s, 8000 ms)").printed,
            "v = 5 mV\ns = 10 s\n");
  EXPECT_EQ(error_kind(function + "report x = norm(3 mV, 4 ms)"), "unit-mismatch");
}

TEST(Inference, NoiseIsPerRootOfTime) {
  EXPECT_EQ(error_kind("neuron Cell { state v = 0 mV; v' = 1 mV * noise / sqrt(1 ms) }"), "");
  EXPECT_EQ(error_kind("neuron Cell { state v = 0 mV; v' = 1 mV * noise / 1 ms }"), "unit-mismatch");
}

TEST(Inference, FunctionsRefuseTheWrongDimensions) {
  for (const char* value : {"exp(1 mV)", "floor(1 ms)", "2^(1 s)", "(1 mV)^pi", "max(1 mV, 1 s)", "uniform(1, 2 mV)",
                            "[1 mV, 1]", "if true then 1 mV else 1 nA", "1 mV > 1", "mod(1 s, 2)"})
    EXPECT_EQ(error_kind(std::string("report x = ") + value), "unit-mismatch") << value;
}

}  // namespace
}  // namespace nnm::sema
