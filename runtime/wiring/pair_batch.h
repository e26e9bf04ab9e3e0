#pragma once
#include <array>

#include "runtime/machine.h"

namespace nnm::runtime {

/// The arguments and results of one call of a pair kernel.
struct PairBatch {
  static constexpr int64_t capacity = 512;

  int64_t count = 0;
  alignas(alignment) std::array<int32_t, capacity> pre, post;
  alignas(alignment) std::array<int64_t, capacity> index;
  alignas(alignment) std::array<double, capacity> results;

  /// `are_synapses` says whether `index` is filled.
  void evaluate(Machine& machine, KernelIndex kernel, bool are_synapses) {
    machine.poll();
    std::array<Slot, pair_argument_count> arguments{};
    arguments[pair_count].integer = count;
    arguments[pair_pre].pointer = pre.data();
    arguments[pair_post].pointer = post.data();
    arguments[pair_index].pointer = are_synapses ? index.data() : nullptr;
    arguments[pair_results].pointer = results.data();
    machine.call(kernel, arguments.data());
  }
};

}  // namespace nnm::runtime
