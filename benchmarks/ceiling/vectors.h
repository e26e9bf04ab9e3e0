// Vectors at the host's width, for AVX-512 or AVX2, and arithmetic on them. The macro REAL is float or double.
#pragma once
#include <immintrin.h>

#include <array>
#include <cstdint>
#include <numbers>
#include <vector>

namespace ceiling {

#ifdef __AVX512BW__
constexpr int vector_bytes = 64;
#else
constexpr int vector_bytes = 32;
#endif

using Real = REAL;
constexpr int lanes = vector_bytes / sizeof(Real);
constexpr bool is_double = sizeof(Real) == 8;
using Vec [[gnu::vector_size(vector_bytes)]] = Real;
using Doubles [[gnu::vector_size(vector_bytes)]] = double;
using Floats [[gnu::vector_size(vector_bytes)]] = float;
using Words [[gnu::vector_size(vector_bytes)]] = uint64_t;
/// An integer for each lane of a `Vec`.
using Counts [[gnu::vector_size(4 * lanes)]] = int32_t;

constexpr Real operator""_r(long double x) { return Real(x); }

/// One variable of a population, readable by vector or by element.
class Field {
 public:
  explicit Field(int size) : blocks_((size + lanes - 1) / lanes) {}
  Real& at(int i) { return reinterpret_cast<Real*>(blocks_.data())[i]; }
  Vec& operator[](int block) { return blocks_[block]; }

 private:
  std::vector<Vec> blocks_;
};

inline Vec splat(Real x) { return Vec{} + x; }

constexpr int exp_degree = is_double ? 12 : 6;
constexpr auto exp_series = [] {
  std::array<Real, exp_degree + 1> series{1};
  for (int i = 1; i <= exp_degree; ++i) series[i] = series[i - 1] / Real(i);
  return series;
}();

/// Horner's rule on every `stride`th term of the series, from `first`.
template <int first, int stride>
[[gnu::always_inline]] inline Vec sum_series(Vec x) {
  if constexpr (first + stride > exp_degree) {
    return splat(exp_series[first]);
  } else {
    return sum_series<first + stride, stride>(x) * x + exp_series[first];
  }
}

[[gnu::always_inline]] inline Vec less_octaves(Vec x, Vec k) {
  return x - k * 0.693359375_r + k * 2.1219444005469058e-4_r;
}

#ifdef __AVX512BW__

inline unsigned above(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ); }
inline unsigned above(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ); }
inline Doubles nearest(Doubles x) { return _mm512_roundscale_pd(x, 0); }
inline Floats nearest(Floats x) { return _mm512_roundscale_ps(x, 0); }
inline Doubles scale(Doubles x, Doubles k) { return _mm512_scalef_pd(x, k); }
inline Floats scale(Floats x, Floats k) { return _mm512_scalef_ps(x, k); }
inline Words multiply_low(Words a, uint32_t b) { return Words(_mm512_mul_epu32(__m512i(a), _mm512_set1_epi64(b))); }
inline Vec to_real(Counts counts) { return __builtin_convertvector(counts, Vec); }

[[gnu::always_inline]] inline Vec vexp(Vec x) {
  const Vec k = nearest(x * std::numbers::log2e_v<Real>);
  return scale(sum_series<0, 1>(less_octaves(x, k)), k);
}

#else

inline unsigned above(Doubles a, Doubles b) { return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_GT_OQ)); }
inline unsigned above(Floats a, Floats b) { return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ)); }
inline Words multiply_low(Words a, uint32_t b) { return Words(_mm256_mul_epu32(__m256i(a), _mm256_set1_epi64x(b))); }
// g++ would convert a generic vector half by half.
inline Doubles to_real(__v4si counts) { return _mm256_cvtepi32_pd(__m128i(counts)); }
inline Floats to_real(__v8si counts) { return _mm256_cvtepi32_ps(__m256i(counts)); }

/// Adds to the exponent bits unchecked, for no workload's exponentials come near overflow or underflow.
[[gnu::always_inline]] inline Vec vexp(Vec x) {
  using Bits = decltype(x < 0);
  constexpr Real rounder = is_double ? 0x1.8p52 : 0x1.8p23;
  const Vec shifted = x * std::numbers::log2e_v<Real> + rounder;
  const Vec r = less_octaves(x, shifted - rounder);
  const Vec series = sum_series<0, 2>(r * r) + r * sum_series<1, 2>(r * r);
  return Vec(Bits(series) + (Bits(shifted) << (is_double ? 52 : 23)));
}

#endif

/// x / (exp(x) - 1), given exp(x), with the series near the removable singularity.
[[gnu::always_inline]] inline Vec ramp(Vec x, Vec exp_x) {
  const Vec q = x * x;
  const Vec series = 1 - x * 0.5_r + q * (1.0_r / 12 + q * (-1.0_r / 720 + q * (1.0_r / 30240)));
  return q < 0.01_r ? series : x / (exp_x - 1);
}

/// Takes `next` unless refractory, resets the cells above threshold, and returns their mask.
inline unsigned fire(Vec& v, Vec next, Vec& free_at, Real step, Real threshold, Real reset, Real hold) {
  v = free_at <= step ? next : v;
  const unsigned mask = above(v, splat(threshold));
  if (mask) [[unlikely]] {
    free_at = v > threshold ? splat(step + hold + 1) : free_at;
    v = v > threshold ? splat(reset) : v;
  }
  return mask;
}

}  // namespace ceiling
