#include "runtime/delivery/poisson.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/abi.h"
#include "runtime/support/clones.h"

namespace nnm::runtime {
namespace {

constexpr int draw_bits = 16;
constexpr int64_t draws_in_block = 16;

/// The leading bits of the draws of `alignment` neurons.
NNM_CLONED void draw_leading_bits(RandomKey key, int64_t step, int64_t first, uint16_t* draws) {
  for (int64_t index = 0; index < alignment; index += draws_in_block) {
    const auto block = random_block(key, Purpose::Counts, static_cast<uint64_t>(first + index), step, 0);
#pragma GCC unroll 4
    for (size_t word = 0; word < block.size(); ++word) std::memcpy(draws + index + 4 * word, &block[word], 8);
  }
}

}  // namespace

PoissonTable::PoissonTable(double mean) {
  std::array<double, unsettled> probabilities{std::exp(-mean)};
  for (size_t count = 1; count < probabilities.size(); ++count) {
    probabilities[count] = probabilities[count - 1] * mean / static_cast<double>(count);
  }
  // Summing from the far end keeps the small probabilities of large counts.
  double tail = 0;
  for (size_t count = probabilities.size() - 1; count > 0; --count) {
    tail += probabilities[count];
    const double draws_reaching = tail * 0x1p64;
    if (draws_reaching < 1) continue;
    thresholds_.push_back(draws_reaching < 0x1p64 ? 0 - static_cast<uint64_t>(draws_reaching) : 0);
  }
  std::ranges::reverse(thresholds_);

  constexpr int hidden_bits = 64 - guide_bits;
  auto entry = guide_.begin();
  for (size_t count = 0; count < thresholds_.size(); ++count) {
    const auto straddling = guide_.begin() + static_cast<ptrdiff_t>(thresholds_[count] >> hidden_bits);
    if (straddling < entry) continue;
    std::fill(entry, straddling, count);
    *straddling = unsettled;
    entry = straddling + 1;
  }
  std::fill(entry, guide_.end(), thresholds_.size());
}

void PoissonTable::draw(RandomKey key, int64_t step, int64_t first, int64_t size, uint8_t* counts) const {
  std::array<uint16_t, alignment> draws;
  for (int64_t done = 0; done < size; done += alignment) {
    draw_leading_bits(key, step, first + done, draws.data());
#pragma GCC unroll 16
    for (int64_t index = 0; index < alignment; ++index) {
      uint8_t count = guide_[draws[index] >> (draw_bits - guide_bits)];
      if (count == unsettled) [[unlikely]] {
        count = settle(key, step, first + done + index, draws[index]);
      }
      counts[done + index] = count;
    }
  }
}

uint8_t PoissonTable::settle(RandomKey key, int64_t step, int64_t neuron, uint64_t leading_bits) const {
  const uint64_t number =
      leading_bits << (64 - draw_bits) | random_block(key, Purpose::FinerCounts, neuron, step, 0)[0] >> draw_bits;
  return static_cast<uint8_t>(std::ranges::upper_bound(thresholds_, number) - thresholds_.begin());
}

}  // namespace nnm::runtime
