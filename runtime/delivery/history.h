#pragma once
#include <span>

#include "runtime/support/memory.h"

namespace nnm::runtime {

/// The neurons of a population that fired in one step, ascending. One that fired twice is there twice.
using Spikes = std::span<const int32_t>;

/// The spikes of a population in a number of steps up to the present.
struct RecentSpikes {
  int64_t steps = 0;
  List<std::pair<int64_t, int32_t>> spikes;  ///< Step and neuron, in order.
};

/// The spikes of a population in its latest steps.
class SpikeHistory {
 public:
  /// Keeps at least `depth` steps.
  explicit SpikeHistory(int64_t depth);

  /// Empty for a step that has not been closed yet.
  Spikes at(int64_t step) const {
    if (step > latest_) return {};
    return {neurons_.data() + (ends_[(step - 1) & mask_] - dropped_),
            neurons_.data() + (ends_[step & mask_] - dropped_)};
  }

  /// Adds to the step after the latest.
  void append(Spikes spikes) { neurons_.insert(neurons_.end(), spikes.begin(), spikes.end()); }
  void close_step() { ends_[++latest_ & mask_] = dropped_ + std::ssize(neurons_); }
  /// Frees the room of steps that are no longer kept.
  void trim();

  void merge_into_latest(Spikes spikes);
  /// Forgets everything, and makes `step` the latest.
  void restart_at(int64_t step);
  void restart_with(int64_t step, const RecentSpikes& recent);

 private:
  int64_t mask_, latest_ = 0, dropped_ = 0;
  Buffer<int64_t> ends_;  ///< A ring: for each step, the count of all spikes up to and including it.
  List<int32_t> neurons_;
};

}  // namespace nnm::runtime
