#include "tests/unit/maths/harness.h"

#include <gtest/gtest.h>

#include <array>

#include "compiler/codegen/engine.h"

namespace nnm::kernel {

void fill(void* results, size_t count, const std::function<Value(Value)>& element) {
  Builder builder("fill");
  const Value pointer = builder.integer(reinterpret_cast<int64_t>(results), Type::Pointer);
  builder.lanes(builder.integer(0), builder.integer(int64_t(count)),
                [&](Value index) { builder.store(pointer, index, element(index)); });
  const codegen::Engine engine({{builder.finish(), true}}, codegen::Execution::Compile);
  const runtime::Callable callable = engine.callables()[0];
  std::array<runtime::Slot, runtime::fixed_slot_count> globals{};
  runtime::Slot argument{};
  std::array<double, runtime::detail_count> details{};
  ASSERT_EQ(callable.entry(callable.closure, globals.data(), &argument, details.data()), 0);
}

}  // namespace nnm::kernel
