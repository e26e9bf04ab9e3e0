// The loops of delivery that need wide vectors.
#pragma once
#include <cstdint>
#include <span>

#include "runtime/delivery/destination.h"

namespace nnm::runtime {

/// Events are counted in bytes, for up to this many neurons at a time.
inline constexpr int64_t counted_at_once = 1024;
inline constexpr size_t largest_count = UINT8_MAX;

/// For each of the targets in `groups` groups of bits, counts the `rows` in which it is set. The groups start `offset`
/// bytes into each row. There are at most `largest_count` rows.
void count_bits(std::span<const uint8_t* const> rows, int64_t offset, int64_t groups, uint8_t* counts);

/// Adds `weight * counts[i]` to neuron `first + i`, for i below `size` rounded up to `alignment`. May change `counts`.
void add_counts(const Destination& destination, int64_t first, int64_t step, uint8_t* counts, int64_t size,
                double weight);

void add_row(double* values, const double* weights, int64_t size);
void add_row(float* values, const float* weights, int64_t size);

}  // namespace nnm::runtime
