#pragma once
#include "compiler/kernel/kernel.h"
#include "runtime/device/device.h"
#include "runtime/device/geometry.h"

namespace nnm::testing {

inline constexpr runtime::Geometry emulated_geometry{.warp_threads = 4, .block_threads = 8};

/// A small GPU on the host. Each thread runs until it waits or adds, and then a random other goes on, so code that
/// lacks a meeting gives wrong results. Its memory is filled with rubbish when it is allocated.
std::unique_ptr<runtime::Device> emulate_device(const kernel::Kernel& kernel, uint64_t seed, bool is_compiled);

}  // namespace nnm::testing
