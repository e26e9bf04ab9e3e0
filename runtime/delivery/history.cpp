#include "runtime/delivery/history.h"

#include <algorithm>
#include <bit>

namespace nnm::runtime {

SpikeHistory::SpikeHistory(int64_t depth)
    : mask_(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(depth) + 1)) - 1), ends_(mask_ + 1) {}

void SpikeHistory::trim() {
  constexpr int64_t least_worth_moving_for = 1024;
  const int64_t stale = ends_[(latest_ + 1) & mask_] - dropped_;
  if (stale < least_worth_moving_for || stale < std::ssize(neurons_) / 2) return;
  neurons_.erase(neurons_.begin(), neurons_.begin() + stale);
  dropped_ += stale;
}

void SpikeHistory::merge_into_latest(Spikes spikes) {
  const int64_t earlier = std::ssize(at(latest_)), added = std::ssize(spikes);
  append(spikes);
  std::inplace_merge(neurons_.end() - added - earlier, neurons_.end() - added, neurons_.end());
  ends_[latest_ & mask_] += added;
}

void SpikeHistory::restart_at(int64_t step) {
  if (!neurons_.empty() || dropped_ > 0) std::fill_n(ends_.data(), mask_ + 1, 0);
  neurons_.clear();
  dropped_ = 0;
  latest_ = step;
}

void SpikeHistory::restart_with(int64_t step, const RecentSpikes& recent) {
  restart_at(step - recent.steps);
  for (auto spike = recent.spikes.begin(); latest_ < step; close_step()) {
    for (; spike != recent.spikes.end() && spike->first == latest_ + 1; ++spike) neurons_.push_back(spike->second);
  }
}

}  // namespace nnm::runtime
