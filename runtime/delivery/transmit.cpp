#include "runtime/delivery/transmit.h"

#include <array>

#include "runtime/delivery/vector_loops.h"

namespace nnm::runtime {
namespace {

constexpr int64_t cache_line = 64;
/// Past this much of a row, the processor sees the stream for itself.
constexpr int64_t prefetched_bytes = 8 * cache_line;
constexpr size_t rows_ahead = 2;
constexpr size_t most_rows_prefetched = 64;
constexpr int64_t shortest_vector_row = 16;

template <class T>
[[gnu::always_inline]] inline void prefetch_range(const Buffer<T>& buffer, Range range) {
  if (!buffer) return;
  const auto* first = reinterpret_cast<const char*>(&buffer[range.begin]);
  const int64_t bytes = std::min<int64_t>(range.size() * sizeof(T), prefetched_bytes);
  for (int64_t byte = 0; byte < bytes; byte += cache_line) __builtin_prefetch(first + byte);
}

[[gnu::always_inline]] inline void prefetch_row(const Block& block, int64_t row) {
  if (block.form == Form::Bits) return prefetch_range(block.bits, {row * block.row_bytes, (row + 1) * block.row_bytes});
  const Range synapses = block.form == Form::Dense ? DenseRows{block.columns}.synapses(row)
                                                   : Range{block.row_starts[row], block.row_starts[row + 1]};
  const auto prefetch_held =
      [synapses]<class... Buffers>(const std::variant<Buffers...>& choice) __attribute__((always_inline)) {
        ((std::holds_alternative<Buffers>(choice) ? prefetch_range(*std::get_if<Buffers>(&choice), synapses) : void()),
         ...);
      };
  prefetch_held(block.targets);
  prefetch_held(block.weights);
  prefetch_held(block.delays);
}

/// Calls `visit(synapse, target)` along the rows, loading later rows meanwhile.
template <class Visit>
void for_each_synapse(const Block& block, Rows rows, Visit visit) {
  with_rows(block, [&block, rows, visit](auto stored) {
    for (size_t index = 1; index < std::min(rows_ahead, rows.size()); ++index) prefetch_row(block, rows[index]);
    for (size_t index = 0; index < rows.size(); ++index) {
      if (index + rows_ahead < rows.size()) prefetch_row(block, rows[index + rows_ahead]);
      stored.for_each(rows[index], visit);
    }
  });
}

void transmit_bits(const Block& block, Rows rows, double weight, const Destination& destination, int64_t step) {
  std::array<const uint8_t*, largest_count> starts;
  alignas(alignment) std::array<uint8_t, counted_at_once> counts;
  for (size_t done = 0; done < rows.size(); done += largest_count) {
    const size_t taken = std::min(rows.size() - done, largest_count);
    for (size_t index = 0; index < taken; ++index) starts[index] = &block.bits[rows[done + index] * block.row_bytes];
    for (int64_t first = 0; first < block.span.size(); first += counted_at_once) {
      const int64_t size = std::min(block.span.size() - first, counted_at_once);
      count_bits({starts.data(), taken}, first / 8, round_up(size, bit_group) / bit_group, counts.data());
      add_counts(destination, block.span.begin + first, step, counts.data(), size, weight);
    }
  }
}

/// Returns false, having done nothing, if the rows must be taken synapse by synapse.
template <class Real, bool is_guarded>
bool transmit_dense(const Block& block, Rows rows, double weight, Sink<Real, is_guarded> sink) {
  const Selection& columns = block.columns;
  const auto* weights = std::get_if<Buffer<Real>>(&block.weights);
  if (weights == nullptr || !*weights) {
    const Real sum = static_cast<Real>(weight) * static_cast<Real>(rows.size());
    for (int64_t column = 0; column < columns.count; ++column) sink.add(columns.neuron(column), sum);
    return true;
  }
  if (is_guarded || columns.stride != 1 || columns.count < shortest_vector_row) return false;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (index + 1 < rows.size()) prefetch_row(block, rows[index + 1]);
    add_row(sink.values + columns.start, weights->data() + rows[index] * columns.count, columns.count);
  }
  return true;
}

template <class Real>
void transmit_to_ring_of(const Block& block, Rows rows, double weight, const Destination& ring, int64_t emission) {
  Real* const values = static_cast<Real*>(ring.values) + block.span.begin;
  const int64_t mask = ring.mask, stride = ring.stride;
  with_weights<Real>(block, weight, [&](auto weight_of) {
    std::visit(
        [&](const auto& stored) {
          for_each_synapse(block, rows, [=, delays = stored.data()](size_t synapse, size_t target) {
            values[((emission + delays[synapse]) & mask) * stride + target] += weight_of(synapse);
          });
        },
        block.delays);
  });
}

}  // namespace

void transmit(const Block& block, Rows rows, double weight, const Destination& destination, int64_t step) {
  if (block.form == Form::Bits) return transmit_bits(block, rows, weight, destination, step);
  destination.with_sink(block.span.begin, step, [&](auto sink) {
    if (block.form == Form::Dense && transmit_dense(block, rows, weight, sink)) return;
    with_weights<typename decltype(sink)::Value>(block, weight, [&](auto weight_of) {
      for_each_synapse(block, rows, [=](size_t synapse, size_t target) { sink.add(target, weight_of(synapse)); });
    });
  });
}

void transmit_to_ring(const Block& block, Rows rows, double weight, const Destination& ring, int64_t emission) {
  ring.is_single ? transmit_to_ring_of<float>(block, rows, weight, ring, emission)
                 : transmit_to_ring_of<double>(block, rows, weight, ring, emission);
}

void prefetch(const Block& block, Rows rows) {
  for (const int32_t row : rows.first(std::min(rows.size(), most_rows_prefetched))) prefetch_row(block, row);
}

}  // namespace nnm::runtime
