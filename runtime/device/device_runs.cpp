#include "runtime/device/device_runs.h"

#include <chrono>

#include "runtime/support/first_failure.h"

namespace nnm::runtime {
namespace {

constexpr double launch_seconds = 0.05;
constexpr int64_t most_sampled_values = 1 << 22;

/// More blocks take longer to meet, and one alone hardly any time.
int64_t choose_blocks(const Program& program, const Network& network, const Device& device) {
  constexpr int64_t neurons_for_each = 128, static_synapses_for_each = 1 << 16, other_synapses_for_each = 1 << 11;
  int64_t neurons = 0, for_synapses = 0, for_cables = 0;
  for (size_t index = 0; index < network.sizes().size(); ++index) {
    const PopulationInfo& info = program.populations[index];
    if (!info.is_patch) neurons += round_up(network.sizes()[index], program.device->geometry.warp_threads);
    if (info.cable)
      for_cables = std::max(for_cables, (network.sizes()[index] + info.cable->block - 1) / info.cable->block);
  }
  for (const auto& connection : network.connections())
    for_synapses +=
        connection->size() / (connection->info().tables ? other_synapses_for_each : static_synapses_for_each);
  const int64_t for_neurons = neurons <= program.device->geometry.block_threads ? 1 : neurons / neurons_for_each + 2;
  return std::min(std::max({for_neurons, for_synapses, for_cables}), device.most_blocks());
}

int64_t warps_in(int64_t blocks, Geometry geometry) { return blocks * geometry.block_threads / geometry.warp_threads; }

}  // namespace

DeviceRuns::DeviceRuns(Machine& machine, const Network& network, Arrays& arrays, Recordings& recordings,
                       Scheduler& scheduler)
    : machine_(machine),
      program_(*machine.program().device),
      recordings_(recordings),
      owned_device_(program_.open()),
      device_(*owned_device_),
      blocks_(choose_blocks(machine.program(), network, device_)),
      state_(machine, network, arrays, device_),
      logs_(machine, network, scheduler, device_, state_),
      synapses_(machine, network, device_, state_, warps_in(blocks_, program_.geometry)),
      signals_(device_, sizeof(Signals)),
      faults_(device_, blocks_ * program_.geometry.block_threads * sizeof(Fault)),
      partials_(device_, (blocks_ + warps_in(blocks_, program_.geometry)) * sizeof(Slot)),
      samples_(program_.samples.size()) {
  state_.own(launch_signals).pointer = signals_.data();
  state_.own(launch_faults).pointer = faults_.data();
  state_.own(launch_partials).pointer = partials_.data();
  for (const LaunchSlot jobs : {launch_delayed, launch_undelayed}) state_.own(jobs);
  for (const DeviceProgram::Samples& samples : program_.samples) state_.own(samples.values);
}

void DeviceRuns::clear(uint32_t population) {
  logs_.clear(population);
  synapses_.clear(population);
}

void DeviceRuns::run(int64_t steps, std::optional<KernelIndex> until,
                     const std::function<void(int64_t)>& between_launches) {
  logs_.begin_run();
  if (steps == 0) return;
  synapses_.begin_run();
  state_.begin_run();
  const int64_t& now = machine_[step_slot].integer;
  FirstFailure failure;
  failure.attempt([&, end = now + steps] {
    for (bool goes_on = true; goes_on && now < end;) {
      goes_on = launch(prepare_samples(std::min(end - now, launch_steps_)), until);
      between_launches(now);
    }
  });
  const int64_t last_good = now;
  failure.attempt([&] { state_.end_run(); });
  machine_[step_slot].integer = last_good;
  failure.rethrow();
}

bool DeviceRuns::launch(int64_t steps, std::optional<KernelIndex> until) {
  const int64_t origin = state_.own(launch_origin).integer = machine_[step_slot].integer;
  state_.own(launch_until).integer = until ? int64_t{*until} : -1;
  Signals signals{.last_step = origin + steps};
  device_.send(signals_.data(), &signals, sizeof(signals));
  synapses_.send_jobs(logs_.send(origin, steps));

  const auto began = std::chrono::steady_clock::now();
  state_.launch(blocks_);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  device_.fetch(&signals, signals_.data(), sizeof(signals));
  const int64_t now = state_.own(launch_step).integer - (signals.has_failed != 0 ? 1 : 0);
  const double fitting = static_cast<double>(now - origin) * launch_seconds / taken.count();
  launch_steps_ = static_cast<int64_t>(std::clamp<double>(fitting, 1, longest_launch));

  machine_[step_slot].integer = now;
  logs_.fetch(origin, now - origin);
  write_samples(now);
  if (signals.has_failed != 0) raise_fault();
  return !until || state_.own(launch_until).integer >= 0;
}

int64_t DeviceRuns::prepare_samples(int64_t steps) {
  const int64_t now = machine_[step_slot].integer;
  for (size_t index = 0; index < samples_.size(); ++index) {
    const DeviceProgram::Samples& slots = program_.samples[index];
    const RecordingInfo& info = machine_.program().recordings[slots.recording];
    const int64_t due = state_.own(slots.due).integer = recordings_.next_sample_of(info);
    if (due > now + steps) continue;
    // The host took the first sample.
    const int64_t width = state_.own(slots.width).integer = std::ssize(machine_.elements(info.values));
    const int64_t interval = std::min(machine_[info.interval].integer, longest_launch);
    const int64_t rows =
        std::clamp<int64_t>(most_sampled_values / std::max<int64_t>(width, 1), 1, longest_launch / interval + 1);
    steps = std::min(steps, due - now + (rows - 1) * interval);
    samples_[index].reserve(device_, rows * width * sizeof(Slot));
    state_.own(slots.values).pointer = samples_[index].data();
    state_.own(slots.filled).integer = 0;
  }
  return steps;
}

void DeviceRuns::write_samples(int64_t now) {
  List<Slot> values;
  for (size_t index = 0; index < samples_.size(); ++index) {
    const DeviceProgram::Samples& slots = program_.samples[index];
    const RecordingInfo& info = machine_.program().recordings[slots.recording];
    if (recordings_.next_sample_of(info) > now) continue;
    values.resize(state_.own(slots.filled).integer);
    if (!values.empty()) device_.fetch(values.data(), samples_[index].data(), values.size() * sizeof(Slot));
    const auto width = static_cast<size_t>(state_.own(slots.width).integer);
    for (size_t first = 0; recordings_.next_sample_of(info) <= now; first += width)
      recordings_.add_sample(info, std::span(values).subspan(first, width));
  }
}

void DeviceRuns::raise_fault() {
  List<Fault> faults(faults_.bytes() / sizeof(Fault));
  device_.fetch(faults.data(), faults_.data(), faults_.bytes());
  device_.clear(faults_.data(), faults_.bytes());
  const Fault& first = *std::ranges::min_element(
      faults, {}, [](const Fault& fault) { return std::tuple(fault.status == 0, fault.place_in_code, fault.element); });
  machine_.raise(static_cast<Status>(first.status), first.details, machine_[step_slot].integer + 1);
}

}  // namespace nnm::runtime
