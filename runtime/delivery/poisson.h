#pragma once
#include <cstdint>
#include <vector>

#include "runtime/support/random.h"

namespace nnm::runtime {

/// Poisson counts of one small mean, by inversion. Sixteen random bits, compared in vectors, settle nearly every draw;
/// the rest take 48 more, so that every probability is as exact as a double.
class PoissonTable {
 public:
  /// Up to this mean, a count too large for a byte is rarer than one in 2^64.
  static constexpr double largest_mean = 128;

  PoissonTable(RandomKey key, double mean);

  /// Draws for the `size` neurons from `first`. Both are multiples of `alignment`; `size` is at most `counted_at_once`.
  void draw(int64_t step, int64_t first, int64_t size, uint8_t* counts) const;

 private:
  RandomKey key_;
  /// A uniform 64-bit number gives the count of these that it reaches.
  std::vector<uint64_t> thresholds_;
  /// Their leading bits, as signed numbers. Of those at either extreme only one is kept.
  std::vector<int16_t> leading_;
  int16_t skipped_below_ = 0;
};

}  // namespace nnm::runtime
