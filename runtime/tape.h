#pragma once
#include <cstring>

#include "runtime/support/host.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {

/// A stack of bytes, for what differentiation must have again on its way back.
class Tape {
 public:
  void push(const void* data, size_t bytes) {
    if (bytes == 0) return;
    if (used_ + bytes > room_) grow(2 * (used_ + bytes));
    std::memcpy(&bytes_[used_], data, bytes);
    used_ += bytes;
  }

  void pop(void* data, size_t bytes) {
    if (bytes > 0) std::memcpy(data, &bytes_[used_ -= bytes], bytes);
  }

 private:
  void grow(size_t room) {
    require_memory(static_cast<double>(room), "what a `learn` block keeps for its gradient");
    Buffer<std::byte> larger(room);
    if (used_ > 0) std::memcpy(larger.data(), bytes_.data(), used_);
    bytes_ = std::move(larger);
    room_ = room;
  }

  Buffer<std::byte> bytes_;
  size_t used_ = 0, room_ = 0;
};

}  // namespace nnm::runtime
