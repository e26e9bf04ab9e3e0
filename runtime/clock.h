#pragma once
#include <cmath>
#include <optional>
#include <string>

#include "runtime/output/decimal.h"
#include "runtime/vocabulary.h"

namespace nnm::runtime {

/// Converts between steps and times, so that the time of a step is the number that a modeller would write for it.
class Clock {
 public:
  static constexpr int64_t last_step = int64_t{1} << 62;

  Clock() = default;
  /// `dt` is positive and finite.
  Clock(double dt, Unit unit);

  double dt() const { return dt_; }
  double numerator() const { return numerator_; }
  double denominator() const { return denominator_; }

  double time(int64_t step) const { return static_cast<double>(step) * numerator_ / denominator_; }
  /// The nearest whole number of steps. Halves, within 1e-9, go up.
  double steps(double duration) const { return std::floor(duration / dt_ + (0.5 + 1e-9)); }

  /// Writes the step's time in the unit of time, using up to `number_room`, and returns the end.
  char* write_time(char* out, int64_t step) const;
  /// For messages: "12.3 ms".
  std::string show_time(int64_t step) const;

 private:
  double dt_ = 1, numerator_ = 1, denominator_ = 1;
  std::optional<Decimal> decimal_;  ///< `dt`, if it is a short decimal.
  Unit unit_;
};

}  // namespace nnm::runtime
