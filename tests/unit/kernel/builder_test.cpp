#include <stdexcept>

#include "tests/unit/kernel/harness.h"

namespace nnm::kernel {
namespace {

void expect_refused(const std::string& rule, const std::function<void(Builder&)>& body) {
  try {
    build(body);
    ADD_FAILURE() << "accepted, though " << rule;
  } catch (const std::logic_error& error) {
    EXPECT_NE(std::string(error.what()).find(rule), std::string::npos) << error.what();
  }
}

void in_lanes(Builder& b, const std::function<void(Value)>& body) { b.lanes(b.integer(0), b.integer(8), body); }

TEST(Builder, RefusesWrongTypes) {
  expect_refused("one type", [](Builder& b) { b.integer(1) + b.constant(Type::F64, 1); });
  expect_refused("does not take this type", [](Builder& b) { sqrt(b.integer(1)); });
  expect_refused("keeps the size", [](Builder& b) { b.reinterpret(b.integer(1), Type::F32); });
  expect_refused("condition is a bool", [](Builder& b) { b.when(b.integer(1), [] {}); });
  expect_refused("keeps its type", [](Builder& b) { b.set(b.local(b.integer(1)), b.constant(Type::F64, 1)); });
  expect_refused("only numbers and pointers", [](Builder& b) { b.load(Type::Bool, b.globals(), b.integer(0)); });
  expect_refused("read with `get`", [](Builder& b) { b.local(b.integer(1)) + 1; });
}

TEST(Builder, RefusesWhatLanesCannotDo) {
  expect_refused("cannot call", [](Builder& b) { in_lanes(b, [&](Value) { b.call(0, {}); }); });
  expect_refused("do not nest", [](Builder& b) { in_lanes(b, [&](Value) { in_lanes(b, [](Value) {}); }); });
  expect_refused("only `append`", [](Builder& b) {
    const Value total = b.local(b.integer(0));
    in_lanes(b, [&](Value index) { b.set(total, index); });
  });
  expect_refused("no loop to leave",
                 [](Builder& b) { b.loop([&] { in_lanes(b, [&](Value index) { b.leave_if(index > 1); }); }); });
}

TEST(Builder, OnlyConstantsOutliveTheirBlock) {
  Value constant, sum;
  const auto branch = [&](Builder& b) {
    b.when(b.integer(1, Type::Bool), [&] { sum = (constant = b.integer(1)) + 1; });
  };
  build([&](Builder& b) {
    branch(b);
    EXPECT_EQ((constant + 1).type(), Type::I64);
  });
  expect_refused("outside its block", [&](Builder& b) {
    branch(b);
    sum + 1;
  });
}

TEST(Builder, ACounterVariesOnlyIfItsBeginningDoes) {
  build([](Builder& b) {
    in_lanes(b, [&](Value index) {
      b.count(b.integer(0), index, [](Value counter) { EXPECT_FALSE(counter.varying()); });
      b.count(index, b.integer(9), [](Value counter) { EXPECT_TRUE(counter.varying()); });
    });
  });
}

}  // namespace
}  // namespace nnm::kernel
