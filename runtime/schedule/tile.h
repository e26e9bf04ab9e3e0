#pragma once
#include <array>
#include <vector>

#include "runtime/delivery/input.h"
#include "runtime/plan/tiling.h"
#include "runtime/schedule/replay.h"

namespace nnm::runtime {

/// A step's spikes are listed one by one. This limit keeps an epoch's count within 32 bits.
inline constexpr int64_t most_repeats = 1'000'000;

/// Steps that tiles take without hearing from each other.
struct Epoch {
  int64_t start = 0;  ///< The step before its first.
  int64_t length = 0;
  /// Which of a tile's two outputs it fills, so that a fast thread can go on while a slow one reads the other.
  size_t parity = 0;
};

/// The spikes of a tile in an epoch.
struct alignas(alignment) TileOutput {
  List<int32_t> neurons;
  std::array<uint32_t, longest_epoch + 1> ends{};  ///< The count after each number of steps.

  Spikes in_step(int64_t offset) const { return {neurons.data() + ends[offset], neurons.data() + ends[offset + 1]}; }
};

/// Where a step kernel leaves its spikes. Each thread has one, with room for its largest tile.
struct Firing {
  Buffer<int32_t> neurons, repeats;
};

/// Neurons of one population that take their steps together, and the inputs that end in them.
struct Tile {
  uint32_t population = 0;
  Range neurons;
  Callable kernel;
  bool fires_repeatedly = false;
  Replay* replay = nullptr;
  Callable cable, cable_on_request;
  /// Inputs to an inbox come before the kernel, and those straight to a variable after it.
  std::vector<Input*> inputs_before, inputs_after;
  std::vector<Input*> inputs_on_request;
  std::array<TileOutput, 2> outputs;

  bool has_work() const {
    return kernel.entry != nullptr || cable.entry != nullptr || replay != nullptr || !inputs_before.empty() ||
           !inputs_after.empty();
  }
  void advance_cable(Machine& machine, const Callable& which, int64_t step) const;
  /// Does items 1 to 3 of each step of an epoch. If it throws, `done` says how many steps were completed.
  void advance(Machine& machine, const Epoch& epoch, Firing& firing, int64_t& done);
};

}  // namespace nnm::runtime
