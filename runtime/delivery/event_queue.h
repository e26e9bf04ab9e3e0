#pragma once
#include <boost/unordered/unordered_flat_map.hpp>

#include "runtime/delivery/calendar.h"
#include "runtime/delivery/spike_queue.h"
#include "runtime/storage/connection.h"

namespace nnm::runtime {

/// What `SynapseQueue` describes.
class EventQueue final : public SpikeQueue {
 public:
  /// Throws if a delay is out of range.
  EventQueue(Machine& machine, const SynapseQueue& info, const Connection& connection);

  const ConnectionInfo& connection() const { return connection_.info(); }

  void send(int64_t step, Spikes spikes, int64_t earliest) override;
  void for_each_event(int64_t now, const Visitor& visit) const override;
  void add_event(int64_t step, const Synapse& synapse) override;
  /// Removes the events that are due, points the slots at them, and returns their number.
  int64_t take(int64_t step) { return calendar_.most_due(step) == 0 ? 0 : take_due(step); }
  void clear();
  /// The shortest and the longest on this rank, in steps.
  std::pair<int64_t, int64_t> delays() const;

 private:
  struct Event {
    int32_t synapse, source, target;
  };

  int64_t delay_of(int64_t synapse) const;
  int64_t take_due(int64_t step);
  void count_repeats(int64_t step, int64_t events);

  Machine& machine_;
  const SynapseQueue& info_;
  const Connection& connection_;
  Calendar<Event> calendar_;
  int64_t room_ = 0;
  Buffer<int32_t> due_;  ///< Synapses, sources, targets and repeats, with `room_` for each.
  /// How many events each synapse has had in `counted_step_`, whose delayed and undelayed ones are taken apart.
  boost::unordered_flat_map<int32_t, int32_t> counts_;
  int64_t counted_step_ = -1;
};

/// Throws unless a spike may wait this many steps.
void check_wait(const Machine& machine, const ConnectionInfo& connection, int64_t steps);

}  // namespace nnm::runtime
