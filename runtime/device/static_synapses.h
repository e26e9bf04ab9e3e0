#pragma once
#include <limits>

#include "runtime/device/device_state.h"

namespace nnm::runtime {

/// A GPU's copy of the static synapses, the rings that they add to, and each warp's share of their delivery.
class StaticSynapses {
 public:
  StaticSynapses(Machine& machine, const Network& network, Device& device, DeviceState& state, int64_t warps);

  /// Takes up the weights that statements may have assigned.
  void begin_run();
  /// Before each launch.
  void send_jobs(bool have_logs_moved);
  /// Drops the input that waits for a population.
  void clear(uint32_t population);

 private:
  /// Of the weights that are not 0.
  struct Magnitudes {
    double least = std::numeric_limits<double>::infinity(), most = 0;

    void add(double weight);
    double rounder() const;
  };
  struct Input {
    int64_t steps = 1, stride = 0;
    Magnitudes weights;
    DeviceMemory ring, undelayed;
  };
  /// A block of synapses, and the members of a job that describe it.
  struct Copy {
    const Block& block;
    DeliveryJob job;
    DeviceMemory row_starts, targets, delays, weights;
  };
  struct Sent {
    const Connection& connection;
    Input& input;
    uint32_t log;
    int64_t reach;
    Magnitudes weights;
    std::vector<Copy> copies;
  };

  void add(const Connection& connection, uint32_t log);
  Copy send_block(const Connection& connection, const Block& block);
  void send_weights(Sent& sent);
  void send_jobs(bool are_delayed, DeviceMemory& memory, LaunchSlot slot);

  Machine& machine_;
  Device& device_;
  DeviceState& state_;
  int64_t warps_;
  std::vector<std::vector<Input>> inputs_;
  std::vector<Sent> sent_;
  DeviceMemory any_word_, delayed_jobs_, undelayed_jobs_;
  bool are_jobs_stale_ = true;
};

}  // namespace nnm::runtime
