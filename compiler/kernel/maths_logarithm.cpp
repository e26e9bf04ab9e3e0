// Logarithms, from log(m) = 2 atanh((m - 1) / (m + 1)).
#include <numbers>

#include "compiler/kernel/maths.h"
#include "compiler/kernel/maths_coefficients.h"
#include "compiler/kernel/maths_tools.h"

namespace nnm::kernel {
namespace {

using std::numbers::ln2;

/// A number as `2^exponent * (1 + excess)`, with the second factor between sqrt(1/2) and sqrt(2).
struct Split {
  Value exponent;
  Value excess;
};

Split split(Value x) {
  const FloatFormat format = format_of(x);
  const Value least = to_bits(constant_like(x, std::numbers::sqrt2 / 2));
  const Value carry = to_bits(constant_like(x, 1)) - least;
  const Value bits = to_bits(x) + carry;
  // AVX2 cannot convert 64-bit integers, so the exponent goes into the lowest bits of a float.
  const Value rounder = to_bits(constant_like(x, format.rounder()));
  const Value shifted = from_bits((bits >> format.fraction_bits) | rounder);
  return {shifted - (format.rounder() + double(format.bias)), from_bits((bits & format.fraction_mask()) + least) - 1};
}

/// `logarithm` where `x` is ordinary, and the value that every logarithm has elsewhere.
Value with_special_cases(Value x, Value logarithm) {
  const double least = format_of(x).least_normal;
  const Value outside = select(x < 0, not_a_number, x);
  const Value ordinary = (x >= least) & (x < infinity);
  return select(ordinary, logarithm, select(abs(x) < least, -infinity, outside));
}

/// The logarithm times `high + low`, precise enough to round to a whole number at each power of the base.
Value scaled_log(Value x, double high, double low) {
  if (is_single(x)) return with_special_cases(x, as_type(log_of_ordinary(as_type(x, Type::F64)) * high, Type::F32));
  const Wide product = wide_product(wide_log(x), high, low);
  return select(is_finite(product.high), product.high + product.low, product.high);
}

}  // namespace

Value log_of_ordinary(Value x) {
  const auto [exponent, excess] = split(x);
  const Value s = excess / (excess + 2);
  const Value square = s * s;
  // Since 2 s = excess - s * excess, the leading term is exact and the division's error counts for little.
  const Value series = polynomial(square, log_fit);
  const Value correction = multiply_add(square, series, -excess);
  return multiply_add(exponent, ln2, multiply_add(s, correction, excess));
}

Wide wide_log(Value x) {
  const auto [exponent, excess] = split(x);
  const Wide divisor = exact_sum(2, excess);
  const Value s = excess / divisor.high;
  const Value residue = multiply_add(-s, divisor.high, excess);
  const Value s_low = multiply_add(-s, divisor.low, residue) / divisor.high;
  const Wide square = exact_product(s, s);
  const Wide cube = wide_product(square, s, 0);
  const Wide cubic_term = wide_product(cube, 2.0 / 3, 3.700743415417188e-17);
  const Value series = polynomial(square.high, wide_log_fit);
  const Value slope = 2 / (1 - square.high);
  const Value small_terms = multiply_add(s_low, slope, cubic_term.low);
  const Value tail = multiply_add(cube.high * square.high, series, small_terms);
  const Wide fraction = exact_sum(s * 2, cubic_term.high);
  const Wide whole = exact_product(exponent, ln2);
  const Wide sum = exact_sum(whole.high, fraction.high);
  const Value errors = multiply_add(exponent, ln2_low, whole.low) + sum.low + fraction.low;
  const Wide result = exact_sum(sum.high, errors + tail);
  return {with_special_cases(x, result.high), result.low};
}

Value log(Value x) { return with_special_cases(x, log_of_ordinary(x)); }

Value log1p(Value x) {
  const Value sum = x + 1;
  const Value lost = (x - (sum - 1)) / sum;
  return select(equal(sum, 1), x, with_special_cases(sum, log_of_ordinary(sum) + lost));
}

Value log2(Value x) { return scaled_log(x, std::numbers::log2e, 2.0355273740931033e-17); }

Value log10(Value x) { return scaled_log(x, std::numbers::log10e, 1.098319650216765e-17); }

}  // namespace nnm::kernel
