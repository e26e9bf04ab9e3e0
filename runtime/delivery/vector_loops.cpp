#include "runtime/delivery/vector_loops.h"

#include <array>
#include <cstring>

#include "runtime/storage/block.h"
#include "runtime/support/clones.h"

#ifdef NNM_WIDE_VERSION
#include <immintrin.h>
#endif

namespace nnm::runtime {
namespace {

/// Each spike's row is a stream of its own, and they are too many for the processor to follow.
constexpr int64_t bytes_ahead = 128;

using Group [[gnu::vector_size(BitPlace::group_bytes), gnu::may_alias, gnu::aligned(1)]] = uint64_t;

/// Plane k holds bit k of a count for each target of some neighbouring groups.
template <int groups>
struct Planes {
  using Bits [[gnu::vector_size(groups * BitPlace::group_bytes), gnu::may_alias, gnu::aligned(1)]] = uint64_t;
  Bits bits[8];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector's attributes.

  /// A carry-save adder: adds `a` and `b` to one plane.
  [[gnu::always_inline]] void add_two(int plane, const Bits& a, const Bits& b, Bits& carry) {
    const Bits either = a ^ b;
    carry = (a & b) | (bits[plane] & either);
    bits[plane] ^= either;
  }

  template <int first_plane>
  [[gnu::always_inline]] void add_one(const Bits& addend) {
    Bits carry = addend;
#pragma GCC unroll 8
    for (int plane = first_plane; plane < 8; ++plane) {
      const Bits next = bits[plane] & carry;
      bits[plane] ^= carry;
      carry = next;
    }
  }

  /// Adds `2^(plane + 1)` rows, leaving what carries out of that plane.
  template <int plane>
  [[gnu::always_inline]] void add_rows(const uint8_t* const* rows, int64_t offset, Bits& carry) {
    if constexpr (plane < 0) {
      __builtin_prefetch(*rows + offset + bytes_ahead);
      carry = *reinterpret_cast<const Bits*>(*rows + offset);
    } else {
      Bits first, second;
      add_rows<plane - 1>(rows, offset, first);
      add_rows<plane - 1>(rows + (1 << plane), offset, second);
      add_two(plane, first, second, carry);
    }
  }

  /// Adds rows, `2^planes` at a time, while that many are left.
  template <int planes>
  [[gnu::always_inline]] void take(std::span<const uint8_t* const>& rows, int64_t offset) {
    for (; rows.size() >= 1 << planes; rows = rows.subspan(1 << planes)) {
      Bits carry;
      add_rows<planes - 1>(rows.data(), offset, carry);
      add_one<planes>(carry);
    }
  }

  /// One of the three rounds that transpose the 8 by 8 bits at each byte, turning planes into counts.
  template <int distance>
  [[gnu::always_inline]] void exchange(uint64_t mask) {
#pragma GCC unroll 8
    for (int plane = 0; plane < 8; ++plane) {
      if ((plane & distance) != 0) continue;
      const Bits differences = ((bits[plane] >> distance) ^ bits[plane + distance]) & mask;
      bits[plane + distance] ^= differences;
      bits[plane] ^= differences << distance;
    }
  }

  [[gnu::always_inline]] void count(std::span<const uint8_t* const> rows, int64_t offset, uint8_t* counts) {
    take<3>(rows, offset);
    take<1>(rows, offset);
    take<0>(rows, offset);
    exchange<1>(0x5555555555555555);
    exchange<2>(0x3333333333333333);
    exchange<4>(0x0F0F0F0F0F0F0F0F);
#pragma GCC unroll 16
    for (int part = 0; part < 8 * groups; ++part)
      reinterpret_cast<Group*>(counts)[part] = reinterpret_cast<const Group*>(&bits[part % 8])[part / 8];
  }
};

template <int together>
[[gnu::always_inline]] inline void count_groups_by(std::span<const uint8_t* const> rows, int64_t offset, int64_t groups,
                                                   uint8_t* counts) {
  int64_t group = 0;
  for (; group + together <= groups; group += together)
    Planes<together>{}.count(rows, offset + group * BitPlace::group_bytes, counts + group * bit_group);
  if (together > 1 && group < groups)
    Planes<1>{}.count(rows, offset + group * BitPlace::group_bytes, counts + group * bit_group);
}

#ifdef NNM_WIDE_VERSION
NNM_WIDEST_VERSION void count_groups(std::span<const uint8_t* const> rows, int64_t offset, int64_t groups,
                                     uint8_t* counts) {
  count_groups_by<2>(rows, offset, groups, counts);
}
NNM_WIDE_VERSION void count_groups(std::span<const uint8_t* const> rows, int64_t offset, int64_t groups,
                                   uint8_t* counts) {
  count_groups_by<1>(rows, offset, groups, counts);
}

// g++ would widen the bytes in several steps.
NNM_WIDEST_VERSION void add_scaled(double* values, const uint8_t* counts, int64_t size, double weight) {
#pragma GCC unroll 4
  for (int64_t index = 0; index < size; index += 8) {
    const __m512d eight = _mm512_cvtepi64_pd(_mm512_maskz_cvtepu8_epi64(0xFF, _mm_loadu_si64(counts + index)));
    _mm512_storeu_pd(values + index, _mm512_loadu_pd(values + index) + weight * eight);
  }
}
NNM_WIDEST_VERSION void add_scaled(float* values, const uint8_t* counts, int64_t size, double weight) {
#pragma GCC unroll 4
  for (int64_t index = 0; index < size; index += 16) {
    const __m512i wide = _mm512_maskz_cvtepu8_epi32(0xFFFF, _mm_loadu_epi8(counts + index));
    const __m512 sixteen = _mm512_maskz_cvtepi32_ps(0xFFFF, wide);
    _mm512_storeu_ps(values + index, _mm512_loadu_ps(values + index) + static_cast<float>(weight) * sixteen);
  }
}

/// Widening bytes to doubles would take slow shuffles. Instead each lane keeps its own byte of a broadcast word, within
/// the mantissa of a power of two so chosen that the byte counts in ones.
NNM_WIDE_VERSION void add_scaled(double* values, const uint8_t* counts, int64_t size, double weight) {
  using Doubles = double __attribute__((vector_size(sizeof(Group)), may_alias));
  using Words = uint32_t __attribute__((vector_size(sizeof(Group))));
  constexpr Group own_byte{0xFF, 0xFF00, 0xFF0000, 0xFF000000};
  constexpr Doubles power{0x1p52, 0x1p44, 0x1p36, 0x1p28};
  for (int64_t first = 0; first < size; first += alignment) {
#pragma GCC unroll 16
    for (int64_t index = 0; index < alignment; index += 4) {
      uint32_t four = 0;
      std::memcpy(&four, counts + first + index, sizeof four);
      const Group placed = (reinterpret_cast<Group>(Words{} + four) & own_byte) | reinterpret_cast<Group>(power);
      *reinterpret_cast<Doubles*>(values + first + index) += weight * (reinterpret_cast<Doubles>(placed) - power);
    }
  }
}
NNM_WIDE_VERSION void add_scaled(float* values, const uint8_t* counts, int64_t size, double weight) {
#pragma GCC unroll 4
  for (int64_t index = 0; index < size; index += 8) {
    const __m256 eight = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(counts + index)));
    _mm256_storeu_ps(values + index, _mm256_loadu_ps(values + index) + static_cast<float>(weight) * eight);
  }
}
#endif

NNM_BASE_VERSION void count_groups(std::span<const uint8_t* const> rows, int64_t offset, int64_t groups,
                                   uint8_t* counts) {
  count_groups_by<1>(rows, offset, groups, counts);
}

// The inner loops below have fixed lengths, so that they vectorise with no remainder.
template <class Real>
void add_scaled_as(Real* __restrict values, const uint8_t* __restrict counts, int64_t size, double weight) {
  for (int64_t first = 0; first < size; first += alignment) {
    for (int64_t index = 0; index < alignment; ++index) {
      values[first + index] += static_cast<Real>(weight) * static_cast<Real>(counts[first + index]);
    }
  }
}
NNM_BASE_VERSION void add_scaled(double* values, const uint8_t* counts, int64_t size, double weight) {
  add_scaled_as(values, counts, size, weight);
}
NNM_BASE_VERSION void add_scaled(float* values, const uint8_t* counts, int64_t size, double weight) {
  add_scaled_as(values, counts, size, weight);
}

template <class Real>
[[gnu::always_inline]] inline void add_row_as(Real* __restrict values, const Real* __restrict weights, int64_t size) {
  constexpr int64_t lanes = 16;
  int64_t first = 0;
  for (; first + lanes <= size; first += lanes) {
#pragma GCC unroll 16
    for (int64_t index = 0; index < lanes; ++index) values[first + index] += weights[first + index];
  }
  for (; first < size; ++first) values[first] += weights[first];
}

}  // namespace

void count_bits(std::span<const uint8_t* const> rows, int64_t offset, int64_t groups, uint8_t* counts) {
  count_groups(rows, offset, groups, counts);
}

void add_counts(const Destination& destination, int64_t first, int64_t step, uint8_t* counts, int64_t size,
                double weight) {
  destination.with_sink(first, step, [&](auto sink) {
    if constexpr (sink.is_guarded) {
      for (int64_t index = 0; index < size; ++index) counts[index] = sink.is_held(index) ? 0 : counts[index];
    }
    add_scaled(sink.values, counts, size, weight);
  });
}

NNM_CLONED void add_row(double* values, const double* weights, int64_t size) { add_row_as(values, weights, size); }
NNM_CLONED void add_row(float* values, const float* weights, int64_t size) { add_row_as(values, weights, size); }

}  // namespace nnm::runtime
