#include "compiler/kernel/maths_tools.h"

namespace nnm::kernel {
namespace {

template <class Float>
FloatFormat format_for(Type bits_type) {
  using Limits = std::numeric_limits<Float>;
  return {bits_type, Limits::digits - 1, Limits::max_exponent - 1, Limits::min(), Limits::max()};
}

/// Horner's rule on every `stride`th coefficient.
Term horner(Value x, std::span<const double> coefficients, size_t stride) {
  if (coefficients.size() <= stride) return coefficients[0];
  return multiply_add(horner(x, coefficients.subspan(stride), stride), x, coefficients[0]);
}

}  // namespace

FloatFormat format_of(Value x) { return is_single(x) ? format_for<float>(Type::I32) : format_for<double>(Type::I64); }

Value as_type(Value x, Type type) { return x.type() == type ? x : x.builder->convert(x, type); }

Value to_bits(Value x) { return x.builder->reinterpret(x, format_of(x).bits_type); }

Value from_bits(Value bits) {
  return bits.builder->reinterpret(bits, bits.type() == Type::I32 ? Type::F32 : Type::F64);
}

Value times_sign_of(Value x, Value sign) {
  const int64_t sign_bit = is_single(x) ? INT32_MIN : INT64_MIN;
  const Value flip = to_bits(sign) & sign_bit;
  return from_bits(to_bits(x) ^ flip);
}

Value polynomial(Value x, std::span<const double> coefficients) {
  constexpr size_t most_terms_in_one_chain = 4;
  if (coefficients.size() <= most_terms_in_one_chain) return horner(x, coefficients, 1).like(x);
  const Value square = x * x;
  const Term even = horner(square, coefficients, 2);
  return multiply_add(horner(square, coefficients.subspan(1), 2), x, even);
}

Value polynomial(Value x, const Fit& fit) { return polynomial(x, std::span(is_single(x) ? fit.f32 : fit.f64)); }

Wide exact_sum(Term larger, Term smaller) {
  const Value sum = larger + smaller;
  return {sum, smaller - (sum - larger)};
}

Wide exact_product(Term a, Term b) {
  const Value product = a * b;
  return {product, multiply_add(a, b, -product)};
}

Wide wide_product(const Wide& a, Term high, Term low) {
  const Wide product = exact_product(a.high, high);
  return {product.high, multiply_add(a.high, low, multiply_add(a.low, high, product.low))};
}

}  // namespace nnm::kernel
