// How the code that a GPU runs and the runtime meet. Every thread runs one kernel, which takes many steps, and which
// finds all that it needs in the GPU's copy of the globals.
#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/device/geometry.h"
#include "runtime/program.h"

namespace nnm::runtime {

class Device;

/// What a thread may call. A GPU has instructions for each.
enum class Primitive : uint8_t {
  ThreadInBlock,  ///< () -> its number.
  BlockInGrid,
  MeetWarp,  ///< (): waits for the others, and then sees what they have stored.
  MeetBlock,
  MeetGrid,    ///< (pointer to an int64 that is 0 at first, the number of blocks).
  Exchange,    ///< (int64, mask) -> that of the thread of the warp whose number differs in those bits.
  AddInteger,  ///< (pointer, int64) -> what was there. This and the rest are atomic.
  AddDouble,   ///< (pointer, real).
  AddFloat,    ///< Likewise, to a float.
  Lower,       ///< (pointer, int64): keeps the smaller.
  Count,
};

/// The slots that start at `DeviceProgram::launch`.
enum LaunchSlot : uint8_t {
  launch_blocks,
  launch_origin,    ///< The steps taken before it.
  launch_step,      ///< The step that is being taken.
  launch_until,     ///< The kernel whose result ends the run, or -1. Becomes -1 when it does.
  launch_signals,   ///< Points to a `Signals`.
  launch_faults,    ///< Points to a `Fault` for each thread.
  launch_partials,  ///< Points to a slot for each block, then one for each warp.
  launch_free,      ///< The address, as an int, of the memory that new arrays take, and of its end.
  launch_free_end,
  launch_delayed,  ///< Points to `DeliveryJob`s. Their count follows.
  launch_delayed_count,
  launch_undelayed,
  launch_undelayed_count,
  launch_slot_count,
};

struct Signals {
  int64_t last_step = 0;  ///< A thread lowers it to end the launch early.
  int64_t has_failed = 0;
  alignas(2 * alignment) int64_t arrivals = 0;
};

/// The first failure of a thread. The least of all is reported.
struct Fault {
  int64_t status = 0, place_in_code = 0, element = 0;
  double details[detail_count] = {};  // NOLINT(modernize-avoid-c-arrays)
};

/// The spikes of one step in a log. They are in no order, but those of one neuron stand together.
struct LoggedStep {
  int64_t first = 0, count = 0;
};

/// One warp's share in delivering a block of static synapses.
struct DeliveryJob {
  int64_t rank = 0, warps = 1;  ///< Among those that share the block.
  int64_t most_pieces = 1;      ///< That a row is worth cutting into.

  const LoggedStep* steps = nullptr;  ///< Of the sources' log, at the origin of the launch.
  const int32_t* spikes = nullptr;
  /// It looks this far back, and takes the synapses whose delay is at most `reach` more.
  int64_t first_lag = 0, last_lag = 0, reach = 0;

  int64_t source_start = 0, source_count = 0, source_stride = 1;
  int64_t column_start = 0, column_count = 0, column_stride = 0;  ///< If every row has the same targets.
  /// An array that the block lacks has elements of 0 bytes, and points to any word.
  const void *row_starts = nullptr, *targets = nullptr, *delays = nullptr, *weights = nullptr;
  int64_t row_start_bytes = 0, target_bytes = 0, delay_bytes = 0, weight_bytes = 0;
  double weight = 0;
  /// Adding and subtracting this rounds a weight to a grid on which sums are exact, and so the same in any order.
  double rounder = 0;

  double* ring = nullptr;
  int64_t ring_mask = 0, ring_stride = 0;
};

struct DeviceProgram {
  /// Input on its way to a port, as doubles. Where the port has an inbox, that is the ring.
  struct Input {
    Port::Inbox ring;
    SlotIndex undelayed = 0;  ///< Null if there is none.
  };
  /// The spikes of a population, in the latest steps and in those of a launch.
  struct Log {
    uint32_t population = 0, other = 0;  ///< Clearing either empties it.
    SlotIndex steps = 0, spikes = 0;     ///< As in `DeliveryJob`.
    SlotIndex full = 0, capacity = 0;    ///< A launch ends with the step that passes the first.
  };
  /// For a `SynapseQueue`. The runtime fills the first two, with the range of its delays.
  struct Queue {
    SlotIndex shortest = 0, longest = 0, first_lag = 0, dequeued_at = 0;
  };
  /// The values that a recording gathers in a launch.
  struct Samples {
    uint32_t recording = 0;
    SlotIndex due = 0, width = 0, values = 0, filled = 0;
  };
  /// A slot that points to an array, and what the steps do there.
  struct Array {
    SlotIndex slot = 0;
    bool is_written = false;
  };

  Geometry geometry;
  SlotIndex launch = 0;
  std::vector<std::vector<Input>> inputs;  ///< By population and port.
  std::vector<Log> logs;                   ///< Each population's own comes first.
  std::vector<uint32_t> source_logs, tap_logs;
  std::vector<Queue> queues;
  std::vector<Samples> samples;
  std::vector<Array> arrays;
  std::vector<SlotIndex> written_slots;
  int64_t allocations = 0;  ///< How many places in the code make an array.
  std::function<std::unique_ptr<Device>()> open;
};

}  // namespace nnm::runtime
