// Poisson input: each 32 random bits are looked up among the cumulative probabilities.
#include <cmath>
#include <cstring>

#include "benchmarks/ceiling/brunel.h"

namespace ceiling {
namespace {

using Thresholds = std::array<uint32_t, 16>;
constexpr int words_per_vector = vector_bytes / 8;

Thresholds poisson_thresholds(double mean) {
  Thresholds thresholds{};
  double term = std::exp(-mean);
  double sum = 0;
  for (int k = 0; k < int(thresholds.size()); ++k) {
    sum += term;
    thresholds[k] = uint32_t(sum * 4294967295.0);
    term *= mean / (k + 1);
  }
  return thresholds;
}

#ifdef __AVX512BW__

constexpr int interleaved = 1;
constexpr Words lane_numbers{0, 1, 2, 3, 4, 5, 6, 7};

/// A binary search in a register.
inline Words count_exceeded(Words random, const Thresholds& thresholds) {
  const __m512i table = _mm512_loadu_si512(thresholds.data());
  __m512i count = _mm512_setzero_si512();
  for (int stride = 8; stride; stride /= 2) {
    const __m512i probe = _mm512_permutexvar_epi32(_mm512_add_epi32(count, _mm512_set1_epi32(stride - 1)), table);
    count =
        _mm512_mask_add_epi32(count, _mm512_cmpgt_epu32_mask(__m512i(random), probe), count, _mm512_set1_epi32(stride));
  }
  return Words(count);
}

#else

/// One generator alone would wait on its own products.
constexpr int interleaved = 2;
constexpr Words lane_numbers{0, 1, 2, 3};

/// AVX2 compares signed numbers, so the thresholds are shifted. The bits are as random either way.
inline Words count_exceeded(Words random, const Thresholds& thresholds) {
  constexpr int common_counts = 8;
  const auto exceeds = [&](int k) { return __v8si(random) > int32_t(thresholds[k] ^ 0x80000000); };
  __v8si count{};
#pragma GCC unroll 8
  for (int k = 0; k < common_counts; ++k) count -= exceeds(k);
  if (_mm256_movemask_epi8(__m256i(exceeds(common_counts - 1)))) [[unlikely]] {
    for (int k = common_counts; k < int(thresholds.size()); ++k) count -= exceeds(k);
  }
  return Words(count);
}

#endif

struct Philox {
  Words a, b, c, d;

  void mix(uint32_t round) {
    const Words p = multiply_low(a, 0xD2511F53), q = multiply_low(c, 0xCD9E8D57);
    const uint32_t first_key = 1 + round * 0x9E3779B9, second_key = round * 0xBB67AE85;
    *this = {(q >> 32) ^ (b ^ first_key), q, (p >> 32) ^ (d ^ second_key), p};
  }
};

}  // namespace

void draw_background(int step, int32_t* input) {
  const Thresholds thresholds = poisson_thresholds(2);
  constexpr int cells_per_generator = 4 * words_per_vector;
  for (int first = 0; first < padded_cells; first += interleaved * cells_per_generator) {
    std::array<Philox, interleaved> generators{};
    for (int k = 0; k < interleaved; ++k) {
      const int cell = first + k * cells_per_generator;
      generators[k] = {lane_numbers + cell, Words{} + step, Words{}, Words{}};
    }
#pragma GCC unroll 10
    for (uint32_t round = 0; round < 10; ++round) {
      for (Philox& generator : generators) generator.mix(round);
    }
    for (const auto& [a, b, c, d] : generators) {
      for (const Words random : {(a & 0xFFFFFFFF) | b << 32, (c & 0xFFFFFFFF) | d << 32}) {
        const Words counts = count_exceeded(random, thresholds);
        std::memcpy(input, &counts, sizeof counts);
        input += sizeof counts / sizeof *input;
      }
    }
  }
}

}  // namespace ceiling
