// Numbers on their way between a host's units and SI.
#pragma once
#include <span>
#include <string_view>

#include "nnm/nnm.h"
#include "runtime/simulation.h"

namespace nnm::embed {

class Scale {
 public:
  explicit Scale(const runtime::Unit& unit = {});

  bool is_identity() const { return multiplier_ == 1 && divisor_ == 1 && offset_ == 0; }
  /// `to` may be where `from` is.
  void to_si(std::span<const double> from, double* to) const;
  void from_si(std::span<const double> from, double* to) const;
  /// The values in SI units, which lie in `room` unless they are so already.
  std::span<const double> in_si(std::span<const double> values, std::vector<double>& room) const;

 private:
  /// A thousandth is no double, so -65 mV is the literal's value only if it is divided by a thousand.
  double multiplier_ = 1, divisor_ = 1, offset_ = 0;
};

/// Of an array that the host gives. Throws if it does not agree with the count.
std::vector<int64_t> shape_of(const nnm_array& array, std::string_view subject);
/// Without the values.
nnm_array array_of(size_t count, std::span<const runtime::Slot> extents);
nnm_type type_of(runtime::Operand::Type type);

/// Owns what an `nnm_result` points to.
class KeptResult {
 public:
  explicit KeptResult(runtime::Result result = {});
  nnm_result view() const;

 private:
  runtime::Result result_;
  std::vector<double> widened_;
};

}  // namespace nnm::embed
