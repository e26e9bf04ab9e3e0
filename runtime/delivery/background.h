#pragma once
#include <memory>

#include "runtime/delivery/destination.h"
#include "runtime/delivery/input.h"
#include "runtime/delivery/poisson.h"
#include "runtime/plan/shapes.h"

namespace nnm::runtime {

/// An independent Poisson train for each target. Counts are keyed by the seed, the stream, the neuron and the step.
class Background {
 public:
  Background(const Machine& machine, const BackgroundInfo& info, const Destination& destination);

  const BackgroundInfo& info() const { return info_; }

  /// Takes the rate and the weight from the globals, and checks them. Call it before each run.
  void refresh() {
    if (machine_[info_.rate].real != rate_ || machine_[info_.weight].real != weight_) read_settings();
  }

  /// Null if the tile holds none of the targets. The background must outlive it, and stay where it is.
  std::unique_ptr<Input> make_input(Range tile) const;

 private:
  class TileInput;

  void read_settings();
  void add_small_counts(Range span, int64_t step) const;
  void add_large_counts(Range span, int64_t step) const;

  const Machine& machine_;
  const BackgroundInfo& info_;
  Destination destination_;
  Selection target_;
  RandomKey key_;
  double rate_ = 0, weight_ = 0, mean_ = 0;
  PoissonTable table_;
};

}  // namespace nnm::runtime
