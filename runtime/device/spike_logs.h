#pragma once
#include "runtime/device/device_state.h"
#include "runtime/schedule/scheduler.h"

namespace nnm::runtime {

inline constexpr int64_t longest_launch = 8192;

/// The latest spikes, which each launch is given, and to which it adds its own.
class SpikeLogs {
 public:
  SpikeLogs(Machine& machine, const Network& network, Scheduler& scheduler, Device& device, DeviceState& state);

  /// After the scheduler has fired the spikes that a run begins with.
  void begin_run();
  void clear(uint32_t population);
  /// Gives whether a log has moved.
  bool send(int64_t now, int64_t steps);
  /// Hands the spikes of the steps that were taken to the scheduler.
  void fetch(int64_t origin, int64_t steps);

 private:
  struct Log {
    const DeviceProgram::Log& info;
    int64_t depth;
    SpikeHistory history{depth};
    DeviceMemory steps, spikes;
  };

  bool send(Log& log, int64_t now, int64_t steps);
  void add_replayed(uint32_t population, int64_t now, int64_t steps);
  void add_step(uint32_t population, int64_t step, Spikes spikes);

  Machine& machine_;
  Scheduler& scheduler_;
  Device& device_;
  DeviceState& state_;
  std::vector<Log> logs_;
  int64_t latest_ = 0;
  List<LoggedStep> steps_;
  List<int32_t> spikes_;
};

}  // namespace nnm::runtime
