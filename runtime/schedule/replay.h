#pragma once
#include <span>

#include "runtime/delivery/history.h"
#include "runtime/machine.h"

namespace nnm::runtime {

/// A population that fires at given times.
class Replay {
 public:
  Replay(Machine& machine, uint32_t population);

  uint32_t population() const { return population_; }
  /// Call it before each run. If the arrays have been assigned, their spikes replace those still to come.
  void refresh(int64_t now) {
    if (machine_[info_.changed].integer != 0 || !is_loaded_) load(now);
  }
  /// Fires the spikes due by `step` that have not fired yet. They last until the next `refresh`.
  Spikes fire(int64_t step) { return next_ < steps_.size() && steps_[next_] <= step ? fire_due(step) : Spikes(); }
  /// The steps and the neurons of the spikes that have yet to fire, in order.
  std::pair<std::span<const int64_t>, Spikes> to_come() const {
    return {std::span(steps_).subspan(next_), std::span(neurons_).subspan(next_)};
  }
  /// Makes these neurons fire, besides those of the arrays, when the next run begins.
  void inject(std::span<const int32_t> neurons) { injected_.insert(injected_.end(), neurons.begin(), neurons.end()); }
  /// `fire`, for the step at which a run begins.
  Spikes fire_first(int64_t now) { return injected_.empty() ? fire(now) : fire_injected(now); }

  /// How many spikes of the arrays have been fired. Nothing if no run has begun since they were assigned.
  std::optional<int64_t> fired() const;
  void resume(std::optional<int64_t> fired);

 private:
  void load(int64_t now);
  Spikes fire_injected(int64_t now);
  void count(Spikes spikes, int64_t step);
  Spikes fire_due(int64_t step);

  Machine& machine_;
  uint32_t population_;
  PopulationInfo::Replay info_;
  bool is_loaded_ = false;
  List<int64_t> steps_;
  List<int32_t> neurons_;
  size_t next_ = 0;
  List<int32_t> injected_, first_;
};

}  // namespace nnm::runtime
