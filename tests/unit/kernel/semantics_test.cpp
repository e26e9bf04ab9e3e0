// Known answers, which every way of running a kernel must give.
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "tests/unit/kernel/harness.h"

namespace nnm::kernel {
namespace {

class Semantics : public testing::TestWithParam<Way> {
 protected:
  static Loaded load(const std::function<void(Builder&)>& body) { return {build(body), GetParam()}; }

  /// A kernel whose arguments are the end of its lanes and an array.
  static Loaded over_array(const std::function<void(Builder&, Value array, Value index)>& body) {
    return load([&](Builder& b) {
      const Value array = argument(b, Type::Pointer, 1);
      b.lanes(b.integer(0), argument(b, Type::I64, 0), [&](Value index) { body(b, array, index); });
    });
  }

  /// `op` of each pair.
  template <class T>
  static std::vector<T> apply(Op op, Type type, std::vector<T> pairs) {
    const Loaded loaded = over_array([&](Builder& b, Value array, Value index) {
      const Value result = b.apply(op, {b.load(type, array, index * 2), b.load(type, array, index * 2 + 1)});
      b.store(argument(b, Type::Pointer, 2), index, result);
    });
    std::vector<T> results(pairs.size() / 2);
    call(loaded.callable(), {{.integer = std::ssize(results)}, {.pointer = pairs.data()}, {.pointer = results.data()}});
    return results;
  }
};

TEST_P(Semantics, IntegerEdges) {
  using Longs = std::vector<int64_t>;
  using Ints = std::vector<int32_t>;
  EXPECT_EQ(apply(Op::Divide, Type::I64, Longs{-7, 2, 5, 0, INT64_MIN, -1, 5, -1}), (Longs{-3, 0, INT64_MIN, -5}));
  EXPECT_EQ(apply(Op::ShiftRight, Type::I32, Ints{-1, 28, 8, 33}), (Ints{15, 4}));
  EXPECT_EQ(apply(Op::Add, Type::I32, Ints{INT32_MAX, 1}), Ints{INT32_MIN});
  EXPECT_EQ(apply(Op::MultiplyLow, Type::I64, Longs{-1, 2}), Longs{0x1'FFFF'FFFE});
}

TEST_P(Semantics, MinGivesItsSecondOperandUnlessTheFirstIsLess) {
  const std::vector<double> results = apply<double>(Op::Min, Type::F64, {NAN, 1, 1, NAN, 0.0, -0.0});
  EXPECT_EQ(results[0], 1);
  EXPECT_TRUE(std::isnan(results[1]));
  EXPECT_TRUE(std::signbit(results[2]));
}

TEST_P(Semantics, OnlyMultiplyAddIsFused) {
  const Loaded loaded = over_array([](Builder& b, Value array, Value index) {
    const Value x = b.load(Type::F64, array, index);
    b.store(array, index, multiply_add(x, x, -1) - (x * x - 1));
  });
  double x = 1 + 0x1p-30;
  call(loaded.callable(), {{.integer = 1}, {.pointer = &x}});
  EXPECT_EQ(x, 0x1p-60);
}

TEST_P(Semantics, LanesLeaveALoopEachInTheirOwnTime) {
  const Loaded collatz = over_array([](Builder& b, Value array, Value index) {
    const Value number = b.local(index + 1), steps = b.local(b.integer(0));
    b.loop([&] {
      const Value n = b.get(number);
      b.set(number, n >> 1);
      b.when(equal(n & 1, 1), [&] {
        b.leave_if(equal(n, 1));
        b.set(number, n * 3 + 1);
      });
      b.set(steps, b.get(steps) + 1);
    });
    b.store(array, index, b.get(steps));
  });
  std::vector<int64_t> steps(9);
  call(collatz.callable(), {{.integer = 9}, {.pointer = steps.data()}});
  EXPECT_EQ(steps, (std::vector<int64_t>{0, 1, 7, 2, 5, 8, 16, 3, 19}));
}

TEST_P(Semantics, InactiveLanesTouchNoMemory) {
  const auto page = static_cast<size_t>(getpagesize());
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto* limit = static_cast<int64_t*>(pages) + page / sizeof(int64_t);
  ASSERT_EQ(mprotect(limit, page, PROT_NONE), 0);
  const Loaded loaded = over_array([](Builder& b, Value array, Value index) {
    b.store(array, index, b.load(Type::I64, array, index) + b.load(Type::I64, array, abs(index)));
    b.when(index > 2, [&] { b.store(b.integer(0, Type::Pointer), b.integer(0), b.integer(1)); });
  });
  std::iota(limit - 3, limit, 1);
  call(loaded.callable(), {{.integer = 3}, {.pointer = limit - 3}});
  EXPECT_EQ(std::vector(limit - 3, limit), (std::vector<int64_t>{2, 4, 6}));
  munmap(pages, 2 * page);
}

TEST_P(Semantics, PaddingIsNeitherAppendedNorChecked) {
  const Loaded loaded = load([](Builder& b) {
    const Value count = b.local(b.integer(0)), end = argument(b, Type::I64, 0);
    const auto body = [&](Value index) {
      b.check(index < end, 0);
      b.when(
          index > 66, [&] { b.append(argument(b, Type::Pointer, 1), count, b.convert(index, Type::I32)); },
          rarely_taken);
    };
    b.lanes(b.integer(0), end, body, padded);
    b.store(b.arguments(), b.integer(0), b.get(count));
  });
  std::vector<int32_t> list(3);
  const Result result = call(loaded.callable(), {{.integer = 69}, {.pointer = list.data()}});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.value.integer, 2);
  EXPECT_EQ(list, (std::vector<int32_t>{67, 68, 0}));
}

TEST_P(Semantics, AFewLanesEachSumTheirOwnColumn) {
  for (const int width : {4, 8, 16}) {
    const Loaded loaded = load([&](Builder& b) {
      const Value values = argument(b, Type::Pointer, 1);
      b.lanes(b.integer(0), b.integer(width), [&](Value lane) {
        const Value sum = b.local(b.constant(Type::F32, 0));
        b.count(b.integer(0), argument(b, Type::I64, 0),
                [&](Value row) { b.set(sum, b.get(sum) + b.load(Type::F32, values, row * width + lane)); });
        b.store(values, lane, b.get(sum));
      });
    });
    std::vector<float> values(48);
    std::iota(values.begin(), values.end(), 0);
    std::vector<float> expected = values;
    for (int lane = 0; lane < width; ++lane) expected[lane] = static_cast<float>(3 * (lane + width));
    call(loaded.callable(), {{.integer = 3}, {.pointer = values.data()}});
    EXPECT_EQ(values, expected);
  }
}

TEST_P(Semantics, AGatherUsesItsIndicesAsTheyWereLoaded) {
  const Loaded loaded = load([](Builder& b) {
    const Value indices = argument(b, Type::Pointer, 1), table = argument(b, Type::Pointer, 2);
    b.lanes(b.integer(0), argument(b, Type::I64, 0), [&](Value lane) {
      const Value index = b.convert(b.load(Type::I32, indices, lane), Type::I64);
      const Value before = b.load(Type::I32, table, index);
      b.store(indices, lane, b.integer(0, Type::I32));
      b.store(indices, lane, before + b.load(Type::I32, table, index));
    });
  });
  std::vector<int32_t> indices, expected, table{5, 7, 11};
  for (int lane = 0; lane < 71; ++lane) {
    indices.push_back(lane % 3);
    expected.push_back(2 * table[lane % 3]);
  }
  call(loaded.callable(), {{.integer = 71}, {.pointer = indices.data()}, {.pointer = table.data()}});
  EXPECT_EQ(indices, expected);
}

TEST_P(Semantics, ALoadSeesStoresOfEarlierPassesAndBranches) {
  const Loaded loaded = load([](Builder& b) {
    const auto value = [&] { return b.load(Type::I64, b.arguments(), b.integer(0)); };
    const auto add = [&](Value amount) { b.store(b.arguments(), b.integer(0), value() + amount); };
    b.count(b.integer(0), value(), add);
    b.when(value() > 0, [&] { add(b.integer(100)); });
    add(value());
  });
  EXPECT_EQ(call(loaded.callable(), {{.integer = 4}}).value.integer, 2 * (4 + 6 + 100));
}

TEST_P(Semantics, ACheckReportsItsFirstFailingLane) {
  const Loaded loaded = over_array(
      [](Builder& b, Value, Value index) { b.check(index < 70, 4, std::array{b.convert(index, Type::F64)}); });
  const Result result = call(loaded.callable(), {{.integer = 100}, {}});
  EXPECT_EQ(result.status, 5);
  EXPECT_EQ(result.details[0], 70);
}

TEST_P(Semantics, AKernelMayCallItselfAndFailuresPassUp) {
  const Loaded double_factorial = load([](Builder& b) {
    const Value n = b.load(Type::I64, b.arguments(), b.integer(0));
    b.check(n > 0, 2);
    b.when(!equal(n, 1), [&] { b.store(b.arguments(), b.integer(0), n * b.call(1, std::array{n - 2}, Type::I64)); });
  });
  const auto of = [&](int64_t n) {
    return call(double_factorial.callable(), {{.integer = n}}, {{}, double_factorial.callable()});
  };
  EXPECT_EQ(of(9).value.integer, 9 * 7 * 5 * 3);
  EXPECT_EQ(of(8).status, 3);
}

INSTANTIATE_TEST_SUITE_P(Ways, Semantics, testing::ValuesIn(ways), [](const auto& way) { return way.param.name; });

}  // namespace
}  // namespace nnm::kernel
