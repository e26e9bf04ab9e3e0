// Counter-based random numbers in the kernel form: a draw depends on its key alone, never on an order of execution.
#pragma once
#include "compiler/kernel/builder.h"

namespace nnm::kernel {

/// Names one draw. All are I64.
struct DrawKey {
  Value stream;    ///< Uniform: from `stream_key`.
  Value element;   ///< All 64 bits count.
  Value occasion;  ///< The step, or the execution of a statement. Below 2^48: `retry` uses the other bits.
};

/// Mixes a seed, or an earlier key, with a site's stream or a count, so that any two pairs give unrelated keys.
Value stream_key(Value seed, Value stream);
/// The key for drawing again after `attempt` rejections. Attempt 0 is `key` itself, and `attempt` may be varying.
DrawKey retry(const DrawKey& key, Value attempt);
inline constexpr int64_t most_attempts = 1 << 16;

// A draw has the type of its parameters, which the caller has checked. Any parameters give a result in bounded time.
/// From `low` up to, but never reaching, `high`.
Value draw_uniform(const DrawKey& key, Value low, Value high);
Value draw_normal(const DrawKey& key, Value mean, Value sd);
Value draw_exponential(const DrawKey& key, Value mean);
Value draw_gamma(const DrawKey& key, Value shape, Value scale);
/// A bool.
Value draw_bernoulli(const DrawKey& key, Value probability);
/// A whole number, in the type of `mean`.
Value draw_poisson(const DrawKey& key, Value mean);
/// An I64 from `low` to `high - 1`.
Value draw_integer(const DrawKey& key, Value low, Value high);

}  // namespace nnm::kernel
