#pragma once
#include <chrono>
#include <optional>

#include "runtime/schedule/hooks.h"
#include "runtime/schedule/passes.h"

namespace nnm::runtime {

class Arrays;
class DeviceRuns;

/// The `run` and `step` statements. It advances in stretches, between which the calling thread samples values, tests
/// `until`, flushes files and reports progress.
class Runner {
 public:
  Runner(Machine& machine, const Network& network, Arrays& arrays, Recordings& recordings);
  ~Runner();

  Scheduler& scheduler() { return scheduler_; }
  const Scheduler& scheduler() const { return scheduler_; }
  Hooks& hooks() { return hooks_; }
  /// Spent in `run`. Reading the time would cost more than a very short run, so those are timed by sampling.
  double seconds() const { return std::chrono::duration<double>(spent_).count(); }

  void run(int64_t steps, std::optional<KernelIndex> until, SiteIndex site);
  /// The next `run` only prepares, and leaves its steps to one of the two functions that follow.
  void postpone_next_run() { postpones_ = true; }
  void take_postponed();
  /// For steps that were taken elsewhere, on copies of the fields.
  void note_postponed_taken(int64_t spikes, std::chrono::steady_clock::duration spent);
  int64_t postponed_steps() const { return postponed_steps_; }

  int64_t serve(NetworkService service, const Slot* arguments);
  /// Takes the first samples of recordings that no run has followed.
  void take_first_samples();
  /// Flushes the files if that has not been done for a while.
  void flush_if_due();

  std::function<void()> after_flush;

 private:
  using WallClock = std::chrono::steady_clock;

  void advance(int64_t steps, std::optional<KernelIndex> until);
  void take_steps(int64_t steps, std::optional<KernelIndex> until);
  void sample_if_due(int64_t now);
  bool holds(KernelIndex condition);
  void advance_on_device(int64_t steps, std::optional<KernelIndex> until);
  void prepare_populations();
  void fit_stretch_to_pace();
  /// Stops if asked to, and flushes files and reports progress if those are due.
  void between_stretches(int64_t start, int64_t now, int64_t steps);

  Machine& machine_;
  const Network& network_;
  Arrays& arrays_;
  Recordings& recordings_;
  Scheduler scheduler_;
  Hooks hooks_;
  Passes passes_{machine_, scheduler_};
  std::unique_ptr<DeviceRuns> on_device_;  ///< From the first run.
  int64_t longest_stretch_, shortest_timed_run_;
  int64_t steps_since_looking_ = 0, short_runs_ = 0, postponed_steps_ = 0;
  bool postpones_ = false;
  WallClock::duration spent_{};
  WallClock::time_point last_flush_ = WallClock::now(), last_progress_ = last_flush_, last_look_ = last_flush_;
};

}  // namespace nnm::runtime
