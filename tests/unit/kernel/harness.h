// Ways to run a kernel, for tests that every way must pass.
#pragma once
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <vector>

#include "compiler/codegen/engine.h"
#include "compiler/kernel/builder.h"

namespace nnm::kernel {

struct Way {
  const char* name;
  codegen::Execution execution;
  codegen::Target target;
};

inline const std::vector<Way> ways = {
    {"interpreted", codegen::Execution::Interpret},
    {"optimised_and_interpreted", codegen::Execution::Adaptive},
    {"compiled_128", codegen::Execution::Compile, {.vector_bits = 128}},
    {"compiled_256", codegen::Execution::Compile, {.vector_bits = 256}},
    {"compiled_512", codegen::Execution::Compile, {.vector_bits = 512}},
#ifdef __x86_64__
    {"compiled_sse2", codegen::Execution::Compile, {.cpu = "x86-64"}},
#endif
};

inline Kernel build(const std::function<void(Builder&)>& body) {
  Builder builder("test");
  body(builder);
  return builder.finish();
}

inline Value argument(Builder& builder, Type type, int64_t position) {
  return builder.load_stable(type, builder.arguments(), builder.integer(position));
}

struct Result {
  runtime::Status status = 0;
  runtime::Slot value{};
  std::array<double, runtime::detail_count> details{};
};

inline Result call(const runtime::Callable& callable, std::vector<runtime::Slot> arguments,
                   std::vector<runtime::Callable> table = {}) {
  runtime::Slot globals{.pointer = table.data()};
  Result result;
  result.status = callable.entry(callable.closure, &globals, arguments.data(), result.details.data());
  result.value = arguments[0];
  return result;
}

/// A kernel, ready to run in one way.
class Loaded {
 public:
  Loaded(const Kernel& kernel, const Way& way) : engine_({{kernel}}, way.execution, way.target) { engine_.wait(); }

  const runtime::Callable& callable() const { return engine_.callables()[0]; }

 private:
  codegen::Engine engine_;
};

}  // namespace nnm::kernel
