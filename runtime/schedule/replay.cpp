#include "runtime/schedule/replay.h"

#include <algorithm>

#include "runtime/output/text.h"

namespace nnm::runtime {

Replay::Replay(Machine& machine, uint32_t population)
    : machine_(machine), population_(population), info_(machine.program().populations[population].replay.value()) {}

void Replay::load(int64_t now) {
  const PopulationInfo& population = machine_.program().populations[population_];
  const std::span<const Slot> times = machine_.elements(info_.times), indices = machine_.elements(info_.indices);
  if (!indices.empty() && indices.size() != times.size()) {
    throw machine_.value_error(population.site, "size-mismatch", "`{}` has {} `times` but {} `indices`",
                               population.name, times.size(), indices.size());
  }
  const int64_t size = machine_[population.size].integer;
  const Unit& unit = machine_.program().time_unit;
  List<std::pair<int64_t, int32_t>> spikes(times.size());
  for (size_t spike = 0; spike < times.size(); ++spike) {
    const double time = times[spike].real, step = machine_.clock().steps(time);
    const int64_t neuron = indices.empty() ? 0 : indices[spike].integer;
    if (neuron < 0 || neuron >= size) {
      throw machine_.value_error(population.site, "out-of-bounds", "`{}` has a spike for neuron {}, but its size is {}",
                                 population.name, neuron, size);
    }
    if (!std::isfinite(time)) {
      throw machine_.value_error(population.site, "invalid-time", "`{}` has a spike at {}, but times must be finite",
                                 population.name, show_real(time, unit));
    }
    if (step < static_cast<double>(now)) {
      throw machine_.value_error(population.site, "time-in-past", "`{}` has a spike at {}, but the time is already {}",
                                 population.name, show_real(time, unit), machine_.clock().show_time(now));
    }
    spikes[spike] = {static_cast<int64_t>(std::min<double>(step, Clock::last_step)), static_cast<int32_t>(neuron)};
  }
  std::ranges::sort(spikes);
  steps_.resize(spikes.size());
  neurons_.resize(spikes.size());
  for (size_t spike = 0; spike < spikes.size(); ++spike) std::tie(steps_[spike], neurons_[spike]) = spikes[spike];
  next_ = 0;
  is_loaded_ = true;
  machine_[info_.changed].integer = 0;
}

std::optional<int64_t> Replay::fired() const {
  return is_loaded_ && machine_[info_.changed].integer == 0 ? std::optional<int64_t>(next_) : std::nullopt;
}

void Replay::resume(std::optional<int64_t> fired) {
  is_loaded_ = false;
  if (!fired) return;
  load(0);
  next_ = std::clamp<int64_t>(*fired, 0, std::ssize(steps_));
}

Spikes Replay::fire_due(int64_t step) {
  const size_t first = next_;
  while (next_ < steps_.size() && steps_[next_] == steps_[first]) ++next_;
  const Spikes due{neurons_.data() + first, next_ - first};
  count(due, step);
  return due;
}

Spikes Replay::fire_injected(int64_t now) {
  count(injected_, now);
  const Spikes due = fire(now);
  first_.assign(due.begin(), due.end());
  first_.insert(first_.end(), injected_.begin(), injected_.end());
  injected_.clear();
  std::ranges::sort(first_);
  return first_;
}

void Replay::count(Spikes spikes, int64_t step) {
  // Unsigned, so that an assigned count wraps round as it does in a kernel.
  auto* const counts = static_cast<uint64_t*>(machine_[info_.spike_count].pointer);
  auto* const last_spikes = static_cast<double*>(machine_[info_.last_spike].pointer);
  const double time = machine_.clock().time(step);
  for (const int32_t neuron : spikes) {
    ++counts[neuron];
    last_spikes[neuron] = time;
  }
}

}  // namespace nnm::runtime
