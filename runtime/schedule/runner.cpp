#include "runtime/schedule/runner.h"

#include <utility>

#include "runtime/device/device_runs.h"
#include "runtime/ranks/mirror.h"
#include "runtime/shuffle.h"
#include "runtime/support/first_failure.h"

namespace nnm::runtime {
namespace {

using namespace std::chrono_literals;

constexpr double stretch_nanoseconds = 1e6, timed_run_nanoseconds = 2e3;
/// One in this many short runs is timed. It is prime, so as not to fall in step with a protocol.
constexpr int64_t short_runs_for_each_timed = 61;

int64_t steps_lasting(double nanoseconds, double step_nanoseconds) {
  return static_cast<int64_t>(nanoseconds / std::max(step_nanoseconds, 1.0)) + 1;
}

}  // namespace

Runner::Runner(Machine& machine, const Network& network, Arrays& arrays, Recordings& recordings)
    : machine_(machine),
      network_(network),
      arrays_(arrays),
      recordings_(recordings),
      scheduler_(machine, network, recordings),
      hooks_(machine, network, scheduler_),
      longest_stretch_(
          has_hooks(machine.program()) ? 1 : steps_lasting(stretch_nanoseconds, network.tiling().step_nanoseconds)),
      shortest_timed_run_(steps_lasting(timed_run_nanoseconds, network.tiling().step_nanoseconds)) {}

Runner::~Runner() = default;

void Runner::run(int64_t steps, std::optional<KernelIndex> until, SiteIndex site) {
  if (steps < 0) throw run_error(site, "bad-duration", "a run cannot last a negative time ({} steps)", steps);
  if (steps >= Clock::last_step - machine_[step_slot].integer) {
    throw run_error(site, "bad-duration", "a run of {} steps would pass the limit of 2^62 steps in all", steps);
  }
  if (std::exchange(postpones_, false)) {
    postponed_steps_ = steps;
    return prepare_populations();
  }
  if (machine_.program().device && !on_device_)
    on_device_ = std::make_unique<DeviceRuns>(machine_, network_, arrays_, recordings_, scheduler_);
  int64_t runs_represented = 1;
  if (steps < shortest_timed_run_ && ++short_runs_ > short_runs_for_each_timed) {
    if (short_runs_ % short_runs_for_each_timed != 0) return advance(steps, until);
    runs_represented = short_runs_for_each_timed;
  }
  const WallClock::time_point began = WallClock::now();
  FirstFailure failure;
  failure.attempt([&] { advance(steps, until); });
  spent_ += (WallClock::now() - began) * runs_represented;
  failure.rethrow();
}

void Runner::take_postponed() {
  if (postponed_steps_ > 0) run(std::exchange(postponed_steps_, 0), std::nullopt, 0);
}

void Runner::note_postponed_taken(int64_t spikes, WallClock::duration spent) {
  machine_[step_slot].integer += std::exchange(postponed_steps_, 0);
  scheduler_.count_spikes(spikes);
  spent_ += spent;
}

void Runner::advance(int64_t steps, std::optional<KernelIndex> until) {
  if (on_device_) return advance_on_device(steps, until);
  if (scheduler_.mirror() == nullptr) return take_steps(steps, until);
  scheduler_.mirror()->run([&] { take_steps(steps, until); });
}

inline void Runner::sample_if_due(int64_t now) {
  if (recordings_.next_sample() > now) return;
  if (Mirror* mirror = scheduler_.mirror()) mirror->fetch_for_samples();
  recordings_.sample(now);
}

inline bool Runner::holds(KernelIndex condition) {
  if (Mirror* mirror = scheduler_.mirror()) mirror->fetch_for(condition);
  return machine_.call(condition).integer != 0;
}

void Runner::take_steps(int64_t steps, std::optional<KernelIndex> until) {
  prepare_populations();
  hooks_.begin_run();
  const int64_t start = machine_[step_slot].integer, end = start + steps;
  sample_if_due(start);

  for (int64_t now = start; now < end;) {
    int64_t stretch = until ? 1 : std::min(end, recordings_.next_sample()) - now;
    if (stretch > longest_stretch_) stretch = std::min(stretch, round_up(longest_stretch_, scheduler_.epoch_steps()));
    hooks_.advance(stretch);
    now += stretch;
    sample_if_due(now);
    steps_since_looking_ += stretch;
    if (steps_since_looking_ >= longest_stretch_) {
      if (has_hooks(machine_.program())) fit_stretch_to_pace();
      steps_since_looking_ = 0;
      between_stretches(start, now, steps);
    }
    if (until && holds(*until)) return;
  }
}

void Runner::advance_on_device(int64_t steps, std::optional<KernelIndex> until) {
  prepare_populations();
  const int64_t start = machine_[step_slot].integer, earlier_spikes = scheduler_.spikes();
  hooks_.begin_run();
  // The host has done what those spikes do at once, and the GPU does the rest.
  if (scheduler_.spikes() != earlier_spikes) hooks_.restart({});
  sample_if_due(start);
  on_device_->run(steps, until, [&](int64_t now) { between_stretches(start, now, steps); });
}

/// What hooks cost is unknown, so it is measured.
void Runner::fit_stretch_to_pace() {
  const WallClock::time_point now = WallClock::now();
  const std::chrono::duration<double, std::nano> passed = now - std::exchange(last_look_, now);
  const double step_nanoseconds = passed.count() / static_cast<double>(steps_since_looking_);
  longest_stretch_ = std::min(steps_lasting(stretch_nanoseconds, step_nanoseconds), 2 * longest_stretch_);
  shortest_timed_run_ = steps_lasting(timed_run_nanoseconds, step_nanoseconds);
}

int64_t Runner::serve(NetworkService service, const Slot* arguments) {
  const auto first = static_cast<uint32_t>(arguments[0].integer);
  switch (service) {
    case NetworkService::Spikes: return hooks_.show_spikes(first);
    case NetworkService::Enqueue: return hooks_.enqueue(first);
    case NetworkService::Dequeue: return hooks_.dequeue(first);
    case NetworkService::Deliver: scheduler_.deliver(first); break;
    case NetworkService::AdvanceCables: scheduler_.advance_cables(); break;
    case NetworkService::RunInParts: passes_.run(arguments, hooks_.step_of_hook()); break;
    case NetworkService::ClearSpikes:
      hooks_.clear(first);
      if (on_device_) on_device_->clear(first);
      break;
    case NetworkService::Shuffle:
      shuffle(machine_, {static_cast<int64_t*>(arguments[0].pointer), static_cast<size_t>(arguments[1].integer)},
              arguments[2].integer);
      break;
  }
  return 0;
}

void Runner::prepare_populations() {
  for (const PopulationInfo& info : machine_.program().populations) {
    if (!info.prepare || machine_[info.stale].integer == 0) continue;
    machine_.call(*info.prepare);
    machine_[info.stale].integer = 0;
  }
}

void Runner::take_first_samples() {
  const int64_t now = machine_[step_slot].integer;
  if (recordings_.next_sample() > now) return;
  prepare_populations();
  sample_if_due(now);
}

void Runner::flush_if_due() {
  if (recordings_.file_names().empty() && !after_flush) return;
  const WallClock::time_point now = WallClock::now();
  if (now - last_flush_ < 1s) return;
  last_flush_ = now;
  recordings_.flush();
  machine_.tell_host(after_flush);
}

void Runner::between_stretches(int64_t start, int64_t now, int64_t steps) {
  machine_.poll_between_steps();
  flush_if_due();
  const WallClock::time_point time = WallClock::now();
  if (time - last_progress_ < 100ms) return;
  last_progress_ = time;
  const double fraction = static_cast<double>(now - start) / static_cast<double>(steps);
  machine_.tell_host(machine_.options().on_progress, machine_.clock().time(now), fraction);
}

}  // namespace nnm::runtime
