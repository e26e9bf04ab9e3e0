// Runs a function of the kernel form over arrays.
#pragma once
#include <functional>
#include <type_traits>
#include <vector>

#include "compiler/kernel/builder.h"

namespace nnm::kernel {

template <class Number>
inline constexpr Type type_of = std::is_same_v<Number, float>    ? Type::F32
                                : std::is_same_v<Number, double> ? Type::F64
                                                                 : Type::I64;

/// Stores `element(index)` in `results` for each index below `count`, compiled at the host's width.
void fill(void* results, size_t count, const std::function<Value(Value)>& element);

template <class Number>
std::vector<Number> tabulate(size_t count, const std::function<Value(Value)>& element) {
  std::vector<Number> results(count);
  fill(results.data(), count, element);
  return results;
}

template <class Number>
Value element_of(const std::vector<Number>& values, Value index) {
  Builder& builder = *index.builder;
  return builder.load(type_of<Number>, builder.integer(reinterpret_cast<int64_t>(values.data()), Type::Pointer), index);
}

template <class Number>
std::vector<Number> evaluate(Value (*function)(Value), const std::vector<Number>& x) {
  return tabulate<Number>(x.size(), [&](Value index) { return function(element_of(x, index)); });
}

template <class Number>
std::vector<Number> evaluate(Value (*function)(Value, Value), const std::vector<Number>& a,
                             const std::vector<Number>& b) {
  return tabulate<Number>(a.size(), [&](Value index) { return function(element_of(a, index), element_of(b, index)); });
}

}  // namespace nnm::kernel
