#pragma once
#include <cstdint>

#include "runtime/delivery/spike_queue.h"

namespace nnm::runtime {

/// What one connection or background brings to one tile. In an epoch, only the thread that owns the tile calls it.
class Input {
 public:
  Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  virtual ~Input() = default;

  /// Item 2 of a step: delivers what is due after a delay.
  virtual void arrive(int64_t step) = 0;
  /// Item 4: takes the source population's spikes of this step, if its route needs them at once.
  virtual void emit(int64_t /*step*/, Spikes /*spikes*/) {}
  /// Drops the spikes that it holds itself.
  virtual void clear() {}
  /// Null unless it holds any.
  virtual SpikeQueue* queue() { return nullptr; }
};

}  // namespace nnm::runtime
