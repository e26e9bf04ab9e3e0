#pragma once
#include <memory>
#include <span>
#include <string>

#include "runtime/abi.h"

namespace nnm::runtime {

/// A GPU that has a program's kernel. Its pointers mean nothing to the host. Each call throws `Error`, and is complete
/// when it returns.
class Device {
 public:
  virtual ~Device() = default;

  /// How many blocks can run at once, as they must in order to meet.
  virtual int64_t most_blocks() const = 0;
  virtual size_t free_bytes() = 0;
  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual void clear(void* memory, size_t bytes) = 0;
  virtual void send(void* to, const void* from, size_t bytes) = 0;
  virtual void fetch(void* to, const void* from, size_t bytes) = 0;
  virtual void launch(Slot* globals, int64_t blocks) = 0;
};

/// The name of the kernel in its PTX.
inline constexpr const char* device_entry = "nnm_steps";

/// The first NVIDIA GPU that the process sees. The driver is loaded only now.
std::unique_ptr<Device> open_cuda(const std::string& ptx, int64_t block_threads);

/// Zeroed memory of a device, with room to read a word past its end.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(Device& device, size_t bytes)
      : data_(device.allocate(bytes + alignment), Release{&device}), bytes_(bytes) {
    device.clear(data_.get(), bytes + alignment);
  }

  size_t bytes() const { return bytes_; }
  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_.get());
  }
  /// Gives whether it had to move, which loses what it held.
  bool reserve(Device& device, size_t bytes) {
    if (data_ && bytes <= bytes_) return false;
    data_.reset();
    *this = DeviceMemory(device, bytes);
    return true;
  }
  void* assign(Device& device, const void* from, size_t bytes) {
    reserve(device, bytes);
    if (bytes > 0) device.send(data(), from, bytes);
    return data();
  }

 private:
  struct Release {
    Device* device;
    void operator()(void* memory) const { device->release(memory); }
  };

  std::unique_ptr<void, Release> data_{nullptr, Release{nullptr}};
  size_t bytes_ = 0;
};

}  // namespace nnm::runtime
