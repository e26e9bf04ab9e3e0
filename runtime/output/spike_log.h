#pragma once
#include <algorithm>

#include "runtime/delivery/history.h"

namespace nnm::runtime {

/// Spikes that a host has yet to take, by time and then by neuron.
struct SpikeLog {
  /// One time may come twice, because a `Replay` can add to the step at which a run begins.
  void add(double time, Spikes spikes) {
    if (spikes.empty()) return;
    const bool follows = times.empty() || times.back() != time || neurons.back() <= spikes.front();
    times.insert(times.end(), spikes.size(), time);
    neurons.insert(neurons.end(), spikes.begin(), spikes.end());
    if (!follows) std::sort(neurons.begin() + (std::ranges::lower_bound(times, time) - times.begin()), neurons.end());
  }

  List<double> times;
  List<int32_t> neurons;
};

}  // namespace nnm::runtime
