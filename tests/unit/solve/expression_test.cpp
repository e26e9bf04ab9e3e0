#include <gtest/gtest.h>

#include "compiler/model/print.h"
#include "tests/unit/solve/cell.h"

namespace nnm::solve {
namespace {

using model::Op;

TEST(Expressions, FoldWhatChangesNoResult) {
  Cell cell;
  cell.state("x");
  for (const auto& [written, folded] : {std::pair{"x * 1 + 0", "x"},
                                        {"--x", "x"},
                                        {"if(1 < 2, x, 3)", "x"},
                                        {"exp(0) + 2^3^2", "513"},
                                        {"x^3", "x * x * x"},
                                        {"x^-0.5", "1 / sqrt(x)"}})
    EXPECT_EQ(cell.parse(written), cell.parse(folded)) << written;
  EXPECT_EQ(cell.model[cell.parse("0 * x")].op, Op::Multiply);
}

TEST(Expressions, FoldWholeNumbersOnlyWhereTheyFit) {
  model::Expressions pool;
  EXPECT_EQ(pool.apply(Op::FloorDivide, {pool.integer(-7), pool.integer(2)}), pool.integer(-4));
  EXPECT_EQ(pool.apply(Op::Modulo, {pool.integer(-7), pool.integer(2)}), pool.integer(1));
  EXPECT_FALSE(pool.constant(pool.apply(Op::Modulo, {pool.integer(1), pool.integer(0)})));
  EXPECT_FALSE(pool.constant(pool.apply(Op::Add, {pool.integer(INT64_MAX), pool.integer(1)})));
}

TEST(Expressions, SharedPartsAreWalkedAndPrintedOnce) {
  Cell cell;
  cell.state("x").let("y", "x");
  for (int k = 0; k < 200; ++k) cell.let("y", "y + y");
  const model::ExprId root = cell.parse("y");
  EXPECT_EQ(cell.model.expressions.reachable({&root, 1}).size(), 201);
  EXPECT_LT(print(cell.model, {{{}, model::Assign{cell.parse("x"), root}}}).size(), 10'000);
}

}  // namespace
}  // namespace nnm::solve
