// The exponential, and the functions made from it.
#include <numbers>
#include <vector>

#include "compiler/kernel/maths.h"
#include "compiler/kernel/maths_coefficients.h"
#include "compiler/kernel/maths_tools.h"

namespace nnm::kernel {
namespace {

using std::numbers::ln2;

/// Adds nothing to 1.
constexpr double negligible = 0x1p-60;

/// An argument as `k * log(2) + remainder`, for a whole `k`.
struct Reduced {
  Value k;
  Value remainder;   ///< Exact, but for the part of log(2) that the type cannot hold.
  Value half_scale;  ///< 2^(k - 1), since 2^k overflows a little sooner than the exponential does.
};

/// What the type of `x` lacks of log(2).
double ln2_rest(Value x) { return is_single(x) ? ln2 - double(float(ln2)) : ln2_low; }

/// At these bounds `half_scale` is exactly 0 and infinite. Beyond them its exponent bits would wrap.
Value clamp_to_exponents(Value x) {
  const auto bias = double(format_of(x).bias);
  return clamp(x, (1 - bias) * ln2, (bias + 2) * ln2);
}

Reduced reduce(Value x) {
  const FloatFormat format = format_of(x);
  const double offset = format.rounder() + double(format.bias - 1);
  const Value shifted = multiply_add(x, std::numbers::log2e, offset);
  const Value k = shifted - offset;
  return {k, multiply_add(k, -ln2, x), from_bits(to_bits(shifted) << format.fraction_bits)};
}

Value rounded_remainder(const Reduced& x) { return multiply_add(x.k, -ln2_rest(x.k), x.remainder); }

/// 2 P(r) for `exp_fit`'s P: the factor that goes with `half_scale` costs nothing in the coefficients.
Value doubled_series(Value r) {
  const auto& coefficients = is_single(r) ? exp_fit.f32 : exp_fit.f64;
  std::vector<double> doubled(coefficients);
  for (double& coefficient : doubled) coefficient *= 2;
  return polynomial(r, doubled);
}

/// Errs by less than half an ULP before its one final rounding, so that a result which fits is exact.
Value wide_exp(const Wide& x) {
  const Value clamped = clamp_to_exponents(x.high);
  const Reduced reduced = reduce(clamped);
  const Value low = multiply_add(reduced.k, -ln2_low, select(equal(clamped, x.high), x.low, 0));
  const Wide r = exact_sum(reduced.remainder, low);
  const Wide linear = exact_sum(1, r.high);
  const Value errors = multiply_add(r.low, linear.high, linear.low);
  const Value series = polynomial(r.high, exp_fit);
  return (linear.high + multiply_add(r.high * r.high, series, errors)) * 2 * reduced.half_scale;
}

/// For `x` that is not negative. F32 is worked in F64, which has bits enough to spare.
Value power_of_magnitude(Value x, Value y) {
  if (!is_single(x)) return wide_exp(wide_product(wide_log(x), y, 0));
  const Value logarithm = log(as_type(x, Type::F64));
  return as_type(exp(logarithm * as_type(y, Type::F64)), Type::F32);
}

/// Up to this bound the scale is finite, and at it the result has overflowed.
Value limit_for_expm1(Value x) { return min((double(format_of(x).bias) + 1.25) * ln2, x); }

/// May lose a negligible argument.
Value expm1_of_limited(Value limited) {
  const Reduced reduced = reduce(max(-40, limited));  // By then the result has reached -1.
  const Value r = rounded_remainder(reduced);
  const Value series = polynomial(r, exp_fit);
  const Value excess = multiply_add(r * r, series, r);
  return multiply_add(reduced.half_scale, excess, reduced.half_scale - 0.5) * 2;
}

Value is_whole(Value x) { return equal(floor(x), x); }

}  // namespace

Value exp(Value x) {
  const Reduced reduced = reduce(clamp_to_exponents(x));
  const Value r = rounded_remainder(reduced);
  const Value linear = multiply_add(r, 2, 2);
  const Value series = doubled_series(r);
  return multiply_add(r * r, series, linear) * reduced.half_scale;
}

Value expm1(Value x) {
  const Value result = expm1_of_limited(limit_for_expm1(x));
  return select(abs(x) < negligible, x, result);
}

Value exprel(Value x) {
  // A step away from 0 is cheaper than a test for it.
  const Value limited = limit_for_expm1(x + times_sign_of(constant_like(x, negligible), x));
  return expm1_of_limited(limited) / limited;
}

Value bernoulli_function(Value x, Value exp_x) {
  // The series takes over where it errs as much as the quotient, which divides the error of exp(x) by x.
  const double reach = is_single(x) ? 0.6 : 0.04;
  const Value square = x * x;
  const Value linear = multiply_add(x, -0.5, 1);
  const Value series = multiply_add(square, multiply_add(square, -1.0 / 720, 1.0 / 12), linear);
  const Value dividend = min(format_of(x).greatest, x);
  const Value quotient = dividend / (exp_x - 1);
  return select(square < reach * reach, series, quotient);
}

Value pow(Value x, Value y) {
  const Value base = abs(x);
  const Value magnitude = select(equal(base, 1), 1, power_of_magnitude(base, y));
  const Value whole = is_whole(y);
  const Value odd = whole & !is_whole(y * 0.5);
  const Value signed_power = select(odd, times_sign_of(magnitude, x), magnitude);
  const Value undefined = (x < 0) & (base < infinity) & !whole;
  return select(equal(y, 0), 1, select(undefined, not_a_number, signed_power));
}

Value tanh(Value x) {
  const Value excess = expm1(min(40, abs(x) * 2));
  return times_sign_of(excess / (excess + 2), x);
}

Value erf(Value x) {
  const Value a = min(6, abs(x));
  const Value square = a * a;
  const Value near = multiply_add(a, polynomial(square, erf_fit), a);
  const Value scaled_tail = polynomial((a - 2) / (a + 2), erfc_fit);
  const Value far = multiply_add(exp(-square), -scaled_tail, 1);
  return times_sign_of(select(a < 1, near, far), x);
}

}  // namespace nnm::kernel
