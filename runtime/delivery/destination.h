#pragma once
#include <cstdint>
#include <cstring>

namespace nnm::runtime {

/// One step's element of a destination for each neuron.
template <class Real, bool may_be_held>
struct Sink {
  using Value = Real;
  static constexpr bool is_guarded = may_be_held;

  Real* values;
  const int64_t* held_until;
  int64_t step;

  bool is_held(size_t neuron) const { return may_be_held && step <= held_until[neuron]; }
  void add(size_t neuron, Real amount) const {
    if (!is_held(neuron)) values[neuron] += amount;
  }
};

/// Where input goes: a variable, or the ring of its inbox.
struct Destination {
  void* values = nullptr;
  bool is_single = false;
  int64_t mask = 0, stride = 0;
  const int64_t* held_until = nullptr;

  /// Zeroes some steps of an inbox, which do not wrap around.
  void clear(int64_t first_step, int64_t steps) const {
    const size_t step_bytes = stride * (is_single ? sizeof(float) : sizeof(double));
    std::memset(static_cast<char*>(values) + (first_step & mask) * step_bytes, 0, steps * step_bytes);
  }

  /// Calls `use` with the `Sink` of a step, in which neurons are counted from `first`.
  template <class Use>
  void with_sink(int64_t first, int64_t step, Use use) const {
    const auto use_as = [&]<class Real>(Real* typed) {
      typed += (step & mask) * stride + first;
      held_until == nullptr ? use(Sink<Real, false>{typed, nullptr, step})
                            : use(Sink<Real, true>{typed, held_until + first, step});
    };
    is_single ? use_as(static_cast<float*>(values)) : use_as(static_cast<double*>(values));
  }
};

}  // namespace nnm::runtime
