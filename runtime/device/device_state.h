#pragma once
#include <map>
#include <vector>

#include "runtime/arrays.h"
#include "runtime/device/abi.h"
#include "runtime/device/device.h"
#include "runtime/network.h"

namespace nnm::runtime {

/// A GPU's copy of the globals, and of the arrays that its steps use. It has the state during a run, and the host has
/// it between runs.
class DeviceState {
 public:
  DeviceState(Machine& machine, const Network& network, Arrays& arrays, Device& device);

  /// A slot that only the GPU uses.
  Slot& own(SlotIndex slot) {
    is_own_[slot] = true;
    return globals_[slot];
  }
  Slot& own(LaunchSlot slot) { return own(program_.launch + slot); }

  void begin_run();
  void launch(int64_t blocks);
  void end_run();

 private:
  struct Copy {
    void* host = nullptr;
    size_t bytes = 0;
    bool is_constant = false;
    DeviceMemory memory;
    bool is_sent = false, is_written = false;
  };

  void add_fixed(SlotIndex slot, int64_t bytes, bool is_constant = false);
  void add_tables(const Network& network, const Connection& connection);

  Machine& machine_;
  const DeviceProgram& program_;
  Arrays& arrays_;
  Device& device_;
  std::vector<Slot> globals_;
  std::vector<bool> is_own_;
  DeviceMemory sent_globals_, new_arrays_;
  std::map<const void*, Copy> fixed_;  ///< Fields and tables, by their address on the host.
  std::map<SlotIndex, Copy> changing_;
  size_t largest_field_ = 0, wanted_for_new_ = 0;
};

}  // namespace nnm::runtime
