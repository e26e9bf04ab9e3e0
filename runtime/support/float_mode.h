#pragma once
#include <cstdint>

namespace nnm::runtime {

/// Sets this thread's floating-point control register for as long as it lives.
class FloatMode {
 public:
  /// What kernels run in: round to nearest, no traps, and denormals flushed to zero.
#if defined(__x86_64__)
  static constexpr uint64_t simulation = 0x9FC0;
  static constexpr uint64_t standard = 0x1F80;  ///< What a program starts in.
#else
  static constexpr uint64_t simulation = uint64_t{1} << 24;
  static constexpr uint64_t standard = 0;
#endif

  explicit FloatMode(uint64_t mode = simulation) : previous_(read()) { write(mode); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { write(previous_); }

  uint64_t previous() const { return previous_; }

 private:
#if defined(__x86_64__)
  static uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(mode)); }
#else
  static uint64_t read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  uint64_t previous_;
};

}  // namespace nnm::runtime
