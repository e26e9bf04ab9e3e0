#include "runtime/clock.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <limits>

namespace nnm::runtime {
namespace {

/// The decimal of at most nine digits that `value` stands for, allowing for the rounding of a little arithmetic.
std::optional<Decimal> as_short_decimal(double value) {
  constexpr int largest_exact_power = 22;
  const std::string text = fmt::format("{:.15g}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  if (!std::isfinite(value)) return std::nullopt;
  const Decimal decimal = shortest_decimal(value);
  if (decimal.digits >= 1'000'000'000 || std::abs(decimal.exponent) > largest_exact_power) return std::nullopt;
  return decimal;
}

}  // namespace

Clock::Clock(double dt, Unit unit) : dt_(dt), numerator_(dt), unit_(std::move(unit)) {
  constexpr int largest_divisor = 1000;  // Finds steps such as `1 ms / 3`.
  for (int divisor = 1; divisor <= largest_divisor; ++divisor) {
    const std::optional<Decimal> decimal = as_short_decimal(dt * divisor);
    if (!decimal) continue;
    numerator_ = static_cast<double>(decimal->digits) * std::pow(10.0, std::max(decimal->exponent, 0));
    denominator_ = divisor * std::pow(10.0, std::max(-decimal->exponent, 0));
    if (divisor == 1 && unit_.factor == 1) decimal_ = decimal;
    return;
  }
  while (numerator_ != std::floor(numerator_) && denominator_ < std::numeric_limits<double>::max() / 2) {
    numerator_ *= 2;
    denominator_ *= 2;
  }
}

char* Clock::write_time(char* out, int64_t step) const {
  uint64_t digits = 0;
  if (!decimal_ || __builtin_mul_overflow(step, decimal_->digits, &digits)) return write_real(out, time(step), unit_);
  return write_decimal(out, {digits, decimal_->exponent - unit_.power_of_ten});
}

std::string Clock::show_time(int64_t step) const {
  std::array<char, number_room> text{};
  return std::string(text.data(), write_time(text.data(), step)) + (unit_.name.empty() ? "" : " ") + unit_.name;
}

}  // namespace nnm::runtime
