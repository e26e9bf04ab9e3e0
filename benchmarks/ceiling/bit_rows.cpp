// Counts, for each target, how many of the spiking sources' rows have its bit set.
#include <algorithm>
#include <cstring>

#include "benchmarks/ceiling/brunel.h"

namespace ceiling {
namespace {

constexpr size_t batch_size = 255;

template <size_t size>
void add_weighted(const std::array<uint8_t, size>& counts, int weight, int32_t* input) {
  for (size_t k = 0; k < size; ++k) input[k] += weight * counts[k];
}

}  // namespace

void BitRows::deliver(std::span<const int> sources, int weight, int32_t* input) const {
  for (size_t first = 0; first < sources.size(); first += batch_size) {
    deliver_batch(sources.subspan(first, std::min(batch_size, sources.size() - first)), weight, input);
  }
}

#ifdef __AVX512BW__

void BitRows::connect(int source, int target) { rows_[source].words[target / 64] |= uint64_t{1} << (target % 64); }

/// The bits serve as the masks of byte additions.
void BitRows::deliver_batch(std::span<const int> sources, int weight, int32_t* input) const {
  for (size_t word = 0; word < padded_cells / 64; word += 8) {
    std::array<Words, 8> counts{};
    for (const int source : sources) {
      const uint64_t* bits = &rows_[source].words[word];
      __builtin_prefetch(bits + 16);
      for (int k = 0; k < 8; ++k) {
        counts[k] = Words(_mm512_mask_add_epi8(__m512i(counts[k]), bits[k], __m512i(counts[k]), _mm512_set1_epi8(1)));
      }
    }
    alignas(64) std::array<uint8_t, sizeof counts> bytes;
    for (size_t k = 0; k < 8; ++k) _mm512_store_si512(&bytes[64 * k], __m512i(counts[k]));
    add_weighted(bytes, weight, input + word * 64);
  }
}

#else

namespace {

/// Bit k of 256 counts is in plane k.
using Planes = std::array<Words, 8>;

/// A carry-save adder: adds `a` and `b` to `sum`, bit by bit, and returns the carries.
inline Words add_bits(Words& sum, Words a, Words b) {
  const Words differ = a ^ b;
  const Words carries = (a & b) | (differ & sum);
  sum ^= differ;
  return carries;
}

/// Adds 2^level rows to the planes below `level`, and returns the carries into that one.
template <int level>
[[gnu::always_inline]] inline Words add_rows(Planes& planes, const uint64_t* const* rows, size_t word) {
  if constexpr (level == 0) {
    __builtin_prefetch(*rows + word + 16);
    return *reinterpret_cast<const Words*>(*rows + word);
  } else {
    const Words first = add_rows<level - 1>(planes, rows, word);
    const Words second = add_rows<level - 1>(planes, rows + (1 << (level - 1)), word);
    return add_bits(planes[level - 1], first, second);
  }
}

/// One of the three exchanges that transpose the 8 by 8 bits at each byte position.
template <int distance>
[[gnu::always_inline]] inline void exchange(Planes& planes, uint64_t mask) {
#pragma GCC unroll 8
  for (int k = 0; k < 8; ++k) {
    if (k & distance) continue;
    const Words moved = ((planes[k] >> distance) ^ planes[k + distance]) & mask;
    planes[k + distance] ^= moved;
    planes[k] ^= moved << distance;
  }
}

}  // namespace

/// Within each 256, target 32 * k + j is bit k of byte j, so that transposing leaves the counts in order.
void BitRows::connect(int source, int target) {
  const int bit = target / 256 * 256 + target % 32 * 8 + target % 256 / 32;
  rows_[source].words[bit / 64] |= uint64_t{1} << (bit % 64);
}

void BitRows::deliver_batch(std::span<const int> sources, int weight, int32_t* input) const {
  constexpr int level = 3;
  constexpr size_t group = 1 << level;
  std::array<const uint64_t*, batch_size + 1> rows;
  rows.fill(rows_.back().words.data());
  for (size_t k = 0; k < sources.size(); ++k) rows[k] = rows_[sources[k]].words.data();
  for (size_t word = 0; word < padded_cells / 64; word += 4) {
    Planes planes{};
    for (size_t first = 0; first < sources.size(); first += group) {
      Words carries = add_rows<level>(planes, &rows[first], word);
#pragma GCC unroll 8
      for (int k = level; k < 8; ++k) carries = add_bits(planes[k], carries, Words{});
    }
    exchange<1>(planes, 0x5555555555555555);
    exchange<2>(planes, 0x3333333333333333);
    exchange<4>(planes, 0x0F0F0F0F0F0F0F0F);
    alignas(32) std::array<uint8_t, sizeof planes> bytes;
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; ++k) std::memcpy(&bytes[32 * k], &planes[k], sizeof(Words));
    add_weighted(bytes, weight, input + word * 64);
  }
}

#endif

}  // namespace ceiling
