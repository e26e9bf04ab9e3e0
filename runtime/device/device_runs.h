#pragma once
#include "runtime/device/spike_logs.h"
#include "runtime/device/static_synapses.h"

namespace nnm::runtime {

/// Takes the steps of runs on a GPU. A launch lasts about as long as a user should wait for an interruption.
class DeviceRuns {
 public:
  /// Opens the GPU and copies the synapses, so their delays must have their last values.
  DeviceRuns(Machine& machine, const Network& network, Arrays& arrays, Recordings& recordings, Scheduler& scheduler);

  /// After the scheduler has begun the run. However it ends, the host has the state again.
  void run(int64_t steps, std::optional<KernelIndex> until, const std::function<void(int64_t now)>& between_launches);
  void clear(uint32_t population);

 private:
  /// Gives whether the run may go on.
  bool launch(int64_t steps, std::optional<KernelIndex> until);
  /// Gives how many of these steps the samples have room for.
  int64_t prepare_samples(int64_t steps);
  void write_samples(int64_t now);
  [[noreturn]] void raise_fault();

  Machine& machine_;
  const DeviceProgram& program_;
  Recordings& recordings_;
  std::unique_ptr<Device> owned_device_;
  Device& device_;
  int64_t blocks_, launch_steps_ = 16;
  DeviceState state_;
  SpikeLogs logs_;
  StaticSynapses synapses_;
  DeviceMemory signals_, faults_, partials_;
  std::vector<DeviceMemory> samples_;
};

}  // namespace nnm::runtime
