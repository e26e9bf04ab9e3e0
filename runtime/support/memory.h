// Allocations that are refused with an error, rather than granted and then killed, when memory is short.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/support/host.h"

namespace nnm::runtime {

constexpr int64_t round_up(int64_t value, int64_t multiple) { return (value + multiple - 1) / multiple * multiple; }

struct ReleaseMemory {
  size_t bytes = 0;
  void operator()(void* data) const;
};
using Memory = std::unique_ptr<void, ReleaseMemory>;

/// Zeroed, aligned to `alignment`, and never null.
Memory allocate_zeroed(size_t bytes);

/// A zeroed and aligned array of fixed size.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) : memory_(allocate_zeroed(size * sizeof(T))) {}

  explicit operator bool() const { return memory_ != nullptr; }
  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }

 private:
  Memory memory_;
};

template <class T>
struct CheckedAllocator {
  using value_type = T;

  CheckedAllocator() = default;
  template <class Other>
  explicit CheckedAllocator(const CheckedAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) {
    require_memory(static_cast<double>(count) * sizeof(T), "a list of spikes or synapses");
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* data, size_t count) { std::allocator<T>().deallocate(data, count); }
  bool operator==(const CheckedAllocator&) const = default;
};

/// A vector whose length the model decides.
template <class T>
using List = std::vector<T, CheckedAllocator<T>>;

}  // namespace nnm::runtime
