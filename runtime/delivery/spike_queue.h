#pragma once
#include "runtime/delivery/history.h"
#include "runtime/storage/synapse.h"

namespace nnm::runtime {

/// Spikes that wait synapse by synapse, as a checkpoint sees them.
class SpikeQueue {
 public:
  using Visitor = std::function<void(int64_t step, int64_t number)>;

  /// Visits the events. Those that are due in one step come in the order of their delivery.
  virtual void for_each_event(int64_t now, const Visitor& visit) const = 0;
  virtual void add_event(int64_t step, const Synapse& synapse) = 0;
  /// Sends spikes that were fired in `step` over their synapses, and keeps the events that are due from `earliest`.
  virtual void send(int64_t step, Spikes spikes, int64_t earliest) = 0;

 protected:
  SpikeQueue() = default;
  SpikeQueue(const SpikeQueue&) = default;
  SpikeQueue& operator=(const SpikeQueue&) = default;
  ~SpikeQueue() = default;
};

}  // namespace nnm::runtime
