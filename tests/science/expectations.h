#pragma once
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "tests/support/run_model.h"

namespace nnm::testing {

using Values = std::vector<double>;

inline ::testing::AssertionResult is_close(double actual, double expected, double relative = 1e-12) {
  if (std::abs(actual - expected) <= relative * std::abs(expected)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << actual << " is not within a fraction " << relative << " of " << expected;
}

inline ::testing::AssertionResult is_between(double actual, double low, double high) {
  if (low <= actual && actual <= high) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << actual << " is outside " << low << " to " << high;
}

/// Adds up what it is sent, and notes the step in which it first has something.
inline const std::string counter = R"(
neuron Counter {
  state total = 0
  state arrival = -1
  spike when total > 0 and arrival < 0 { arrival = round(t / dt) }
}
)";

}  // namespace nnm::testing
