// What three runs, each at half the step of the last, say about one number.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace nnm::cli {

constexpr size_t step_count = 3;

struct Trend {
  enum class Kind : uint8_t { Unchanged, WithinNoise, Converges, Settles, BeyondNoise, Unsteady, NotFinite };

  Kind kind = Kind::Unchanged;
  double change = 0;            ///< From the first step to the last.
  double noise = 0;             ///< Half the width of its confidence interval, or 0 if seeds make no difference to it.
  double order = 0, error = 0;  ///< If it converges. The error is that at the first step, by Richardson's method.
};

class TrendFinder {
 public:
  /// `rounding` is the relative change that counts as none. The confidence of 95% is for all the `elements` together.
  TrendFinder(size_t seeds, size_t elements, double rounding);

  /// From the value at each step with each seed.
  Trend operator()(const std::array<std::vector<double>, step_count>& values) const;

 private:
  double standard_errors_ = 0, rounding_;
};

double mean_of(const std::vector<double>& values);

}  // namespace nnm::cli
