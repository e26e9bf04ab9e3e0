#include "runtime/device/spike_logs.h"

#include "runtime/delivery/event_queue.h"

namespace nnm::runtime {

SpikeLogs::SpikeLogs(Machine& machine, const Network& network, Scheduler& scheduler, Device& device, DeviceState& state)
    : machine_(machine), scheduler_(scheduler), device_(device), state_(state), latest_(machine[step_slot].integer) {
  const Program& program = machine.program();
  const DeviceProgram& on_device = *program.device;
  std::vector<int64_t> depths(on_device.logs.size(), 1);
  const auto keep = [&](uint32_t log, int64_t steps) { depths[log] = std::max(depths[log], steps); };
  for (size_t index = 0; index < program.connections.size(); ++index)
    keep(on_device.source_logs[index], network.connections()[index]->longest_delay());
  for (size_t tap = 0; tap < program.taps.size(); ++tap)
    keep(on_device.tap_logs[tap], machine[program.taps[tap].lag].integer);
  for (size_t index = 0; index < program.queues.size(); ++index) {
    const SynapseQueue& queue = program.queues[index];
    const auto [shortest, longest] = EventQueue(machine, queue, *network.connections()[queue.connection]).delays();
    state.own(on_device.queues[index].shortest).integer = shortest;
    state.own(on_device.queues[index].longest).integer = longest;
    keep(on_device.source_logs[queue.connection], longest);
  }
  for (size_t index = 0; index < depths.size(); ++index) {
    Log& log = logs_.emplace_back(Log{on_device.logs[index], depths[index]});
    log.history.restart_at(latest_);
    log.steps.reserve(device, (log.depth + longest_launch) * sizeof(LoggedStep));
    state.own(log.info.steps).pointer = log.steps.data<LoggedStep>() + log.depth - 1;
    state.own(log.info.spikes);
  }
}

void SpikeLogs::begin_run() {
  const int64_t now = machine_[step_slot].integer;
  for (Log& log : logs_) {
    if (now != latest_) log.history.restart_at(now);
    if (const Spikes first = scheduler_.first_spikes(log.info.population); !first.empty())
      log.history.merge_into_latest(first);
  }
  latest_ = now;
}

void SpikeLogs::clear(uint32_t population) {
  for (Log& log : logs_) {
    if (log.info.population == population || log.info.other == population) log.history.restart_at(latest_);
  }
}

bool SpikeLogs::send(int64_t now, int64_t steps) {
  bool has_moved = false;
  for (Log& log : logs_) has_moved |= send(log, now, steps);
  return has_moved;
}

bool SpikeLogs::send(Log& log, int64_t now, int64_t steps) {
  const PopulationInfo& info = machine_.program().populations[log.info.population];
  if (!info.step && !info.replay) return false;
  steps_.clear();
  spikes_.clear();
  for (int64_t step = now - log.depth + 1; step <= now; ++step) {
    const Spikes spikes = log.history.at(step);
    steps_.push_back({std::ssize(spikes_), std::ssize(spikes)});
    spikes_.insert(spikes_.end(), spikes.begin(), spikes.end());
  }
  steps_.resize(log.depth + steps);
  if (info.replay) add_replayed(log.info.population, now, steps);
  log.steps.assign(device_, steps_.data(), steps_.size() * sizeof(LoggedStep));

  // The room beyond `full` is for the one step that passes it.
  const int64_t size = info.replay ? 0 : machine_[info.size].integer;
  const int64_t full = std::ssize(spikes_) + std::min<int64_t>(size * longest_launch, 1 << 22);
  const int64_t capacity = full + (info.fires_repeatedly ? 16 * size + (1 << 22) : size);
  const bool has_moved = log.spikes.reserve(device_, std::bit_ceil(capacity * sizeof(int32_t)));
  state_.own(log.info.spikes).pointer = log.spikes.assign(device_, spikes_.data(), spikes_.size() * sizeof(int32_t));
  state_.own(log.info.full).integer = full;
  state_.own(log.info.capacity).integer = capacity;
  return has_moved;
}

void SpikeLogs::add_replayed(uint32_t population, int64_t now, int64_t steps) {
  const auto [due, neurons] = scheduler_.replay(population).to_come();
  const std::span<LoggedStep> coming = std::span(steps_).last(steps);
  for (size_t spike = 0; spike < due.size() && due[spike] <= now + steps; ++spike) {
    LoggedStep& step = coming[due[spike] - now - 1];
    if (step.count++ == 0) step.first = std::ssize(spikes_);
    spikes_.push_back(neurons[spike]);
  }
}

void SpikeLogs::fetch(int64_t origin, int64_t steps) {
  latest_ = origin + steps;
  const std::vector<PopulationInfo>& populations = machine_.program().populations;
  for (uint32_t population = 0; population < populations.size() && steps > 0; ++population) {
    if (populations[population].replay) {
      for (int64_t step = origin + 1; step <= latest_; ++step)
        add_step(population, step, scheduler_.replay(population).fire(step));
    }
    if (!populations[population].step || populations[population].replay) continue;
    const Log& log = logs_[population];
    steps_.resize(steps);
    device_.fetch(steps_.data(), log.steps.data<LoggedStep>() + log.depth, steps * sizeof(LoggedStep));
    const int64_t first = steps_.front().first;
    spikes_.resize(steps_.back().first + steps_.back().count - first);
    if (!spikes_.empty())
      device_.fetch(spikes_.data(), log.spikes.data<int32_t>() + first, spikes_.size() * sizeof(int32_t));
    for (int64_t offset = 0; offset < steps; ++offset) {
      const std::span<int32_t> fired = std::span(spikes_).subspan(steps_[offset].first - first, steps_[offset].count);
      std::ranges::sort(fired);
      add_step(population, origin + offset + 1, fired);
    }
  }
}

void SpikeLogs::add_step(uint32_t population, int64_t step, Spikes spikes) {
  const auto add = [&](Log& log) {
    log.history.trim();
    log.history.append(spikes);
    log.history.close_step();
  };
  add(logs_[population]);
  for (Log& log : std::span(logs_).subspan(machine_.program().populations.size())) {
    if (log.info.population == population) add(log);
  }
  if (!spikes.empty()) scheduler_.publish(population, step, spikes);
}

}  // namespace nnm::runtime
