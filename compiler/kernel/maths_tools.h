// What the elementary functions and the random draws are made from.
#pragma once
#include <initializer_list>
#include <limits>
#include <span>

#include "compiler/kernel/builder.h"

namespace nnm::kernel {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
/// What `std::numbers::ln2` lacks of log(2).
inline constexpr double ln2_low = 2.3190468138462996e-17;

/// The layout of F32 or F64.
struct FloatFormat {
  Type bits_type;
  int fraction_bits;
  int64_t bias;
  double least_normal;
  double greatest;

  int64_t fraction_mask() const { return (int64_t{1} << fraction_bits) - 1; }
  int64_t exponent_mask() const { return (2 * bias + 1) << fraction_bits; }
  /// Adding this rounds a float to a whole number, which can then be read from the sum's lowest bits.
  double rounder() const { return double(int64_t{3} << (fraction_bits - 1)); }
};

FloatFormat format_of(Value x);
inline bool is_single(Value x) { return x.type() == Type::F32; }
inline Value constant_like(Value model, double number) { return model.builder->constant(model.type(), number); }
/// `x` converted, unless it has that type already.
Value as_type(Value x, Type type);
Value to_bits(Value x);
Value from_bits(Value bits);
/// `x`, negated if the sign bit of `sign` is set.
Value times_sign_of(Value x, Value sign);
/// Keeps NaN.
inline Value clamp(Value x, double low, double high) { return min(high, max(low, x)); }

/// A polynomial's coefficients for each precision, constant term first.
struct Fit {
  std::initializer_list<double> f32;
  std::initializer_list<double> f64;
};

/// Sums the even and odd terms apart, which halves the latency for one more product.
Value polynomial(Value x, std::span<const double> coefficients);
Value polynomial(Value x, const Fit& fit);

/// A number held to twice the precision, as a sum in which `low` is of the order of the last bit of `high`.
struct Wide {
  Value high;
  Value low;
};

/// The exact sum, if `larger` is 0 or has at least the exponent of `smaller`.
Wide exact_sum(Term larger, Term smaller);
Wide exact_product(Term a, Term b);
Wide wide_product(const Wide& a, Term high, Term low);

/// `log` without its special cases: `x` must be positive, finite and not subnormal.
Value log_of_ordinary(Value x);
/// The logarithm of an F64, to about 64 bits. `low` means nothing where `high` is not finite.
Wide wide_log(Value x);

}  // namespace nnm::kernel
