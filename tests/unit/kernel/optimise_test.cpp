#include "compiler/kernel/optimise.h"

#include <algorithm>

#include "tests/unit/kernel/harness.h"

namespace nnm::kernel {
namespace {

Kernel optimised(const std::function<void(Builder&)>& body) {
  Kernel kernel = build(body);
  optimise(kernel);
  return kernel;
}

void give(Builder& b, Value value) { b.store(b.arguments(), b.integer(0), value); }

TEST(Optimise, FoldsSharesAndDrops) {
  const Kernel kernel = optimised([](Builder& b) {
    const Value x = argument(b, Type::F64, 1), y = argument(b, Type::F64, 2), four = sqrt(b.constant(Type::F64, 16));
    b.set(b.local(x), x - y);
    b.when(four < 0, [&] { give(b, x); });
    b.when(four > 0, [&] { give(b, (x + y) * 1 * (y + b.get(b.local(x))) / four); });
  });
  EXPECT_EQ(print(kernel), R"(kernel test {
  %1: pointer = arguments
  %4: f64 = load_stable %1, 1
  %5: f64 = load_stable %1, 2
  %6: f64 = add %4, %5
  %7: f64 = multiply %6, %6
  %9: f64 = multiply %7, 0.25
  store %1, 0, %9
}
)");
}

TEST(Optimise, SharesWhatIsComputedFromTwoLoadsOfOnePlace) {
  const Kernel kernel = optimised([](Builder& b) {
    const auto root = [&] { return sqrt(b.load(Type::F64, b.arguments(), b.integer(1))); };
    give(b, root() * root());
  });
  EXPECT_EQ(std::ranges::count(kernel.instructions, Op::Sqrt, &Instruction::op), 1);
}

TEST(Optimise, RepeatsACheckOnlyWhereItMayNotHaveRun) {
  const Kernel kernel = optimised([](Builder& b) {
    const Value x = argument(b, Type::F64, 1);
    const Value is_positive = x > 0;
    b.when(x < 1, [&] { b.check(is_positive, 0); });
    b.check(is_positive, 1);
    b.when(x < 2, [&] { b.check(is_positive, 2); });
    b.check(is_positive, 3);
  });
  std::vector<int64_t> kept;
  walk(kernel, kernel.body, [&](ValueId id) {
    if (kernel[id].op == Op::Check) kept.push_back(kernel[id].immediate);
  });
  EXPECT_EQ(kept, (std::vector<int64_t>{0, 1}));
}

TEST(Optimise, KeepsWhatOnlyLooksLikeAnIdentity) {
  const Kernel kernel = optimised([](Builder& b) { give(b, (argument(b, Type::F64, 1) + 0.0) / 3 * 0.0); });
  for (const char* text : {"add", "divide", "multiply"}) EXPECT_NE(print(kernel).find(text), std::string::npos) << text;
}

TEST(Optimise, HoistsOutOfLoopsButNotOutOfRareBranches) {
  const Kernel kernel = optimised([](Builder& b) {
    b.lanes(b.integer(0), b.integer(8), [&](Value index) {
      b.when(index > 1, [&] { give(b, sqrt(argument(b, Type::F64, 1))); });
      b.when(index > 2, [&] { give(b, floor(argument(b, Type::F64, 1))); }, rarely_taken);
    });
  });
  const std::string text = print(kernel);
  EXPECT_LT(text.find("sqrt"), text.find("lanes")) << text;
  EXPECT_GT(text.find("floor"), text.find("rarely")) << text;
  EXPECT_EQ(operations_per_element(kernel), 4) << "two comparisons and two branches";
}

TEST(Optimise, TakesAHundredThousandInstructions) {
  const Kernel kernel = optimised([](Builder& b) {
    Value x = argument(b, Type::I64, 0);
    for (int count = 0; count < 20'000; ++count) x = (x + 1) + (1 + x) - x;
    give(b, x);
  });
  EXPECT_EQ(kernel.instructions.size(), 3 * 20'000 + 5);
  EXPECT_EQ(call(Loaded(kernel, ways[0]).callable(), {{.integer = 1}}).value.integer, 40'001);
}

}  // namespace
}  // namespace nnm::kernel
