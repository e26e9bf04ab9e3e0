#pragma once
#include <array>
#include <cstdint>
#include <vector>

#include "runtime/support/random.h"

namespace nnm::runtime {

/// Poisson counts of one small mean, by inversion. Sixteen random bits and a table settle nearly every draw; the rest
/// take 48 more, so that every probability is as exact as a double.
class PoissonTable {
 public:
  /// Up to this mean, a count too large for a byte is rarer than one in 2^64.
  static constexpr double largest_mean = 128;

  explicit PoissonTable(double mean = 0);

  /// Draws for the `size` neurons from `first`. Both are multiples of `alignment`.
  void draw(RandomKey key, int64_t step, int64_t first, int64_t size, uint8_t* counts) const;

 private:
  static constexpr int guide_bits = 13;
  static constexpr uint8_t unsettled = UINT8_MAX;

  uint8_t settle(RandomKey key, int64_t step, int64_t neuron, uint64_t leading_bits) const;

  /// A uniform 64-bit number gives the count of these that it reaches.
  std::vector<uint64_t> thresholds_;
  /// The count for each value of the number's leading bits, where they decide it.
  std::array<uint8_t, 1 << guide_bits> guide_{};
};

}  // namespace nnm::runtime
