#include "runtime/output/decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace nnm::runtime {
namespace {

/// Copies have this fixed length, which compiles to two moves; what lies past the number is written over later.
constexpr int most_digits = 24;

double without_offset_and_factor(double value, const Unit& unit) {
  if (unit.offset != 0) {
    // The subtraction would bare the rounding error of the addition that made the value.
    constexpr double resolution = 1e12;
    value -= unit.offset;
    if (std::abs(value) < unit.offset) value = std::round(value * resolution) / resolution;
  }
  return unit.factor == 1 ? value : value / unit.factor;
}

using Words [[gnu::vector_size(16)]] = uint64_t;
using Fours [[gnu::vector_size(16)]] = uint32_t;
using Twos [[gnu::vector_size(16)]] = uint16_t;

/// The characters of a number below 10^16, with its leading zeros. Each step halves the digits in every lane.
[[gnu::always_inline]] inline Words sixteen_digits(uint64_t number) {
  static_assert(std::endian::native == std::endian::little);
  const auto halve = [](uint32_t eight) { return eight / 10'000 | uint64_t{eight % 10'000} << 32; };
  const auto fours = std::bit_cast<Twos>(Words{halve(number / 100'000'000), halve(number % 100'000'000)});
  const Twos hundreds = fours / 100;
  const Twos twos = hundreds | std::bit_cast<Twos>(std::bit_cast<Fours>(fours - 100 * hundreds) << 16);
  const Twos tens = twos / 10;
  return std::bit_cast<Words>(tens | (twos - 10 * tens) << 8 | 0x3030);
}

template <class Real>
char* write_in_unit(char* out, Real value, int power_of_ten) {
  if (std::isnan(value)) return std::copy_n("nan", 3, out);
  *out = '-';
  out += value < 0 ? 1 : 0;
  if (std::isinf(value)) return std::copy_n("inf", 3, out);
  const auto [digits, exponent] = fmt::detail::dragonbox::to_decimal(value);
  return write_decimal(out, {digits, exponent - power_of_ten});
}

}  // namespace

Decimal shortest_decimal(double value) {
  const auto [digits, exponent] = fmt::detail::dragonbox::to_decimal(value);
  return {digits, exponent};
}

char* write_decimal(char* out, Decimal number) {
  if (number.digits == 0) return std::fill_n(out, 1, '0');
  for (; number.digits % 10 == 0; number.digits /= 10) ++number.exponent;
  constexpr uint64_t part = 10'000'000'000'000'000;
  // A real has at most 17 digits, so only a time has more than one here.
  const uint64_t top = number.digits / part;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a template argument would lose the type's attributes.
  const Words text[4]{top < 10 ? Words{0, ('0' + top) << 56} : sixteen_digits(top),
                      sixteen_digits(number.digits % part)};
  const int count = fmt::detail::count_digits(number.digits);
  const char* const digits = reinterpret_cast<const char*>(text + 2) - count;
  const auto copy = [&](char* to, int first) { std::memcpy(to, digits + first, most_digits); };
  const auto write_with_point_after = [&](int whole) {
    copy(out, 0);
    out[whole] = '.';
    copy(out + whole + 1, whole);
    return out + count + (count > whole ? 1 : 0);
  };

  const int point = count + number.exponent;
  if (point < -4 || point > 16) return fmt::format_to(write_with_point_after(1), "e{:+03}", point - 1);
  if (number.exponent >= 0) {
    copy(out, 0);
    return std::fill_n(out + count, number.exponent, '0');
  }
  if (point > 0) return write_with_point_after(point);
  std::ranges::copy(std::string_view("0.0000"), out);
  copy(out + 2 - point, 0);
  return out + 2 - point + count;
}

char* write_real(char* out, double value, const Unit& unit) {
  return write_in_unit(out, without_offset_and_factor(value, unit), unit.power_of_ten);
}

char* write_single(char* out, double value, const Unit& unit) {
  if (unit.offset != 0 || unit.factor != 1) return write_real(out, shorten_single(value), unit);
  return write_in_unit(out, static_cast<float>(value), unit.power_of_ten);
}

double shorten_single(double value) {
  std::array<char, number_room> text{};
  std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), static_cast<float>(value)).ptr, value);
  return value;
}

double in_unit(double value, const Unit& unit) {
  double shown = without_offset_and_factor(value, unit);
  if (unit.power_of_ten == 0) return shown;
  std::array<char, number_room> text{};
  const bool is_in_range = std::from_chars(text.data(), write_real(text.data(), value, unit), shown).ec == std::errc();
  return is_in_range ? shown : shown * std::pow(10.0, -unit.power_of_ten);
}

}  // namespace nnm::runtime
