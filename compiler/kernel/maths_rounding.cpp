// Rounding, signs and floored division.
#include <bit>
#include <cmath>

#include "compiler/kernel/maths.h"
#include "compiler/kernel/maths_tools.h"

namespace nnm::kernel {
namespace {

struct Division {
  Value quotient;
  Value remainder;
};

/// The kernels' shift is unsigned, so it works on the distance from the least integer.
Division divide_by_power_of_two(Value a, int exponent) {
  constexpr uint64_t sign = uint64_t{1} << 63;
  return {((a ^ INT64_MIN) >> exponent) - static_cast<int64_t>(sign >> exponent), a & ((int64_t{1} << exponent) - 1)};
}

/// Exact while the quotient fits in a float's digits. The estimate can be 1 too large, but never too small.
Division divide(Value a, Value b) {
  const bool is_integer = a.type() == Type::I64;
  if (const Instruction& divisor = (*b.builder)[b]; is_integer && divisor.op == Op::Constant && divisor.immediate > 0)
    if (const auto bits = static_cast<uint64_t>(divisor.immediate); std::has_single_bit(bits))
      return divide_by_power_of_two(a, std::countr_zero(bits));
  const Value estimate = is_integer ? a / b : floor(a / b);
  // An infinite divisor must not be multiplied by 0.
  const Value rest = is_integer ? a - estimate * b : select(equal(estimate, 0), a, multiply_add(-estimate, b, a));
  const Value opposed = select(b < 0, -rest, rest) < 0;
  return {select(opposed, estimate - 1, estimate), select(opposed, rest + b, rest)};
}

/// Takes multiples of `b` from `a`, exactly, until `divide` can finish the job.
Value shorten_quotient(Value a, Value b) {
  Builder& builder = *a.builder;
  const FloatFormat format = format_of(a);
  const int bits_per_round = format.fraction_bits - 4;
  const Value limit = abs(b) * std::ldexp(1.0, bits_per_round + 2);
  const Value rest = builder.local(a);
  const auto take_multiples = [&] {
    const Value dividend = builder.get(rest);
    // `b` times the power of 2 that leaves a quotient of about `bits_per_round` bits.
    const Value exponent =
        (to_bits(dividend) & format.exponent_mask()) - (int64_t{bits_per_round} << format.fraction_bits);
    const Value divisor = from_bits((to_bits(b) & format.fraction_mask()) | exponent);
    const Value remainder = multiply_add(-round_even(dividend / divisor), divisor, dividend);
    builder.set(rest, remainder);
    builder.leave_if(!(abs(remainder) > limit));
  };
  const Value too_long = abs(a) > limit;
  builder.when(too_long & (abs(b) >= format.least_normal), [&] { builder.loop(take_multiples); }, rarely_taken);
  return builder.get(rest);
}

}  // namespace

Value round(Value x) {
  // Adding a whole half would carry the float just below 0.5 up to 1.
  const double nearly_half = is_single(x) ? std::nextafter(0.5F, 0.0F) : std::nextafter(0.5, 0.0);
  return times_sign_of(floor(abs(x) + nearly_half), x);
}

Value sign(Value x) {
  const Value unless_positive = select(x < 0, -1, x);
  return select(x > 0, 1, unless_positive);
}

Value floor_divide(Value a, Value b) { return divide(a, b).quotient; }

Value modulo(Value a, Value b) { return divide(a.type() == Type::I64 ? a : shorten_quotient(a, b), b).remainder; }

Value is_finite(Value x) { return abs(x) < infinity; }

}  // namespace nnm::kernel
