#pragma once
#include <cstdint>

namespace nnm::kernel {

/// A flag of `Lanes`, in place of `padded`: the loop does so much work that its speed matters more than the time to
/// compile it. No result depends on it.
inline constexpr int64_t worth_tuning = 2;

}  // namespace nnm::kernel
