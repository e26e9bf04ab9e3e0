// The part of the scheduler that checkpoints use.
#include <algorithm>

#include "runtime/schedule/scheduler.h"

namespace nnm::runtime {

Spikes Scheduler::spikes_at(HistoryKey key, int64_t step) const {
  for (const Worker& worker : workers_) {
    if (const SpikeHistory* history = worker.find(key.first, key.second)) return history->at(step);
  }
  return {};
}

std::vector<SpikeQueue*> Scheduler::queue(size_t connection) const {
  std::vector<SpikeQueue*> blocks;
  if (ports_.route(connection) != Route::Queue) return blocks;
  for (Input* input : inputs_[connection]) blocks.push_back(input != nullptr ? input->queue() : nullptr);
  return blocks;
}

bool Scheduler::has_failed() const { return first_failure().has_value(); }

void Scheduler::restart(const std::map<HistoryKey, RecentSpikes>& histories) {
  const int64_t now = machine_[step_slot].integer;
  stretch_ = {now, now};
  halt_ = INT64_MAX;
  choose_epoch();
  for (Worker& worker : workers_) {
    worker.forget_failure();
    worker.restart_at(now);
    for (const auto& [key, recent] : histories) {
      if (SpikeHistory* history = worker.find(key.first, key.second)) history->restart_with(now, recent);
    }
  }
  for (const std::vector<Input*>& inputs : inputs_) {
    for (Input* input : inputs) {
      if (input != nullptr) input->clear();
    }
  }
  ports_.clear_inboxes();
  refill_rings();
}

/// Sends the spikes of the latest steps again, in the same order, so that the rings hold the same sums.
void Scheduler::refill_rings() {
  const auto span_of = [&](size_t index) {
    const Connection& connection = *network_.connections()[index];
    return ports_.route(index) == Route::Ring ? connection.longest_delay() - connection.shortest_delay() : 0;
  };
  int64_t longest = 0;
  for (size_t index = 0; index < inputs_.size(); ++index) longest = std::max(longest, span_of(index));
  for (int64_t age = longest - 1; age >= 0; --age) {
    const int64_t step = stretch_.end - age;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      if (age >= span_of(index)) continue;
      for (Input* input : inputs_[index]) {
        if (input != nullptr) input->arrive(step);
      }
      const ConnectionInfo& info = network_.connections()[index]->info();
      ports_.destinations(info.target.population, info.port).delayed.clear(step, 1);
    }
  }
}

}  // namespace nnm::runtime
