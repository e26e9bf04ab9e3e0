#include "runtime/delivery/poisson.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "runtime/abi.h"
#include "runtime/delivery/vector_loops.h"
#include "runtime/support/clones.h"

namespace nnm::runtime {
namespace {

constexpr int finer_bits = 48;
constexpr uint8_t unsettled = UINT8_MAX;

NNM_CLONED void draw_leading_bits(RandomKey key, int64_t step, int64_t first, int64_t size, int16_t* draws) {
  constexpr int64_t draws_in_word = 4, draws_in_block = 16;
  for (int64_t index = 0; index < size; index += draws_in_block) {
    const auto block = random_block(key, Purpose::Counts, first + index, step, 0);
#pragma GCC unroll 4
    for (size_t word = 0; word < block.size(); ++word) {
      std::memcpy(draws + index + draws_in_word * word, &block[word], sizeof block[word]);
    }
  }
}

struct Inversion {
  std::span<const int16_t> thresholds;
  int16_t skipped;
};

/// Counts the thresholds below each draw, or gives `unsettled` for one that equals a threshold.
template <class Vector>
[[gnu::always_inline]] inline void count_passed_in(Inversion inversion, const int16_t* draws, int64_t size,
                                                   uint8_t* __restrict counts) {
  constexpr int64_t lanes = sizeof(Vector) / sizeof(int16_t), together = std::min<int64_t>(4, alignment / lanes);
  alignas(alignment) std::array<int16_t, counted_at_once> wide;
  for (int64_t first = 0; first < size; first += together * lanes) {
    std::array<Vector, together> drawn, passed, tied;
#pragma GCC unroll 4
    for (int64_t part = 0; part < together; ++part) {
      std::memcpy(&drawn[part], draws + first + part * lanes, sizeof(Vector));
      passed[part] = tied[part] = Vector{};
    }
    for (const int16_t threshold : inversion.thresholds) {
#pragma GCC unroll 4
      for (int64_t part = 0; part < together; ++part) {
        passed[part] -= drawn[part] > threshold;
        tied[part] |= drawn[part] == threshold;
      }
    }
#pragma GCC unroll 4
    for (int64_t part = 0; part < together; ++part) {
      const Vector result = passed[part] | tied[part];
      std::memcpy(&wide[first + part * lanes], &result, sizeof result);
    }
  }
  for (int64_t first = 0; first < size; first += alignment) {
    for (int64_t index = 0; index < alignment; ++index) {
      // A tie has left all ones in the high byte too.
      counts[first + index] =
          static_cast<uint8_t>((wide[first + index] + inversion.skipped) | wide[first + index] >> 8);
    }
  }
}

// Each version has the processor's own width, because wider vectors would be compared a lane at a time.
#ifdef NNM_WIDE_VERSION
NNM_WIDEST_VERSION void count_passed(Inversion inversion, const int16_t* draws, int64_t size, uint8_t* counts) {
  using Vector = int16_t __attribute__((vector_size(64)));
  count_passed_in<Vector>(inversion, draws, size, counts);
}
NNM_WIDE_VERSION void count_passed(Inversion inversion, const int16_t* draws, int64_t size, uint8_t* counts) {
  using Vector = int16_t __attribute__((vector_size(32)));
  count_passed_in<Vector>(inversion, draws, size, counts);
}
#endif
NNM_BASE_VERSION void count_passed(Inversion inversion, const int16_t* draws, int64_t size, uint8_t* counts) {
  using Vector = int16_t __attribute__((vector_size(16)));
  count_passed_in<Vector>(inversion, draws, size, counts);
}

}  // namespace

PoissonTable::PoissonTable(RandomKey key, double mean) : key_(key) {
  std::array<double, unsettled> probabilities{std::exp(-mean)};
  for (size_t count = 1; count < probabilities.size(); ++count) {
    probabilities[count] = probabilities[count - 1] * mean / static_cast<double>(count);
  }
  // Summing from the far end keeps the small probabilities of large counts.
  double tail = 0;
  for (size_t count = probabilities.size() - 1; count > 0; --count) {
    tail += probabilities[count];
    const double numbers_reaching = tail * 0x1p64;
    if (numbers_reaching < 1) continue;
    thresholds_.push_back(numbers_reaching < 0x1p64 ? 0 - static_cast<uint64_t>(numbers_reaching) : 0);
  }
  std::ranges::reverse(thresholds_);

  for (const uint64_t threshold : thresholds_) {
    const auto leading = static_cast<int16_t>(static_cast<int>(threshold >> finer_bits) + INT16_MIN);
    if (leading == INT16_MIN && !leading_.empty()) {
      ++skipped_below_;
    } else if (leading_.empty() || leading_.back() != INT16_MAX) {
      leading_.push_back(leading);
    }
  }
}

void PoissonTable::draw(int64_t step, int64_t first, int64_t size, uint8_t* counts) const {
  alignas(alignment) std::array<int16_t, counted_at_once> draws;
  draw_leading_bits(key_, step, first, size, draws.data());
  count_passed({leading_, skipped_below_}, draws.data(), size, counts);
  while (auto* count = static_cast<uint8_t*>(std::memchr(counts, unsettled, size))) {
    const int64_t index = count - counts;
    const uint64_t finer = random_block(key_, Purpose::FinerCounts, first + index, step, 0)[0] >> (64 - finer_bits);
    const uint64_t number = static_cast<uint64_t>(draws[index] - INT16_MIN) << finer_bits | finer;
    *count = static_cast<uint8_t>(std::ranges::upper_bound(thresholds_, number) - thresholds_.begin());
  }
}

}  // namespace nnm::runtime
