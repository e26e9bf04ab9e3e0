#include "runtime/storage/walk.h"

#include <bit>
#include <numeric>
#include <utility>

namespace nnm::runtime {
namespace {

/// Calls `visit(row, target)` for every synapse, row by row.
template <class Visit>
void for_each_synapse(const Machine& machine, const Block& block, Visit visit) {
  const auto for_each_row = [&](auto visit_row) {
    for (int64_t row = 0; row < block.sources.count; ++row) {
      machine.poll();
      visit_row(row);
    }
  };
  if (block.form == Form::Bits) {
    for_each_row([&](int64_t row) {
      for (int64_t byte = 0; byte < block.row_bytes; ++byte) {
        for (unsigned bits = block.bits[row * block.row_bytes + byte]; bits != 0; bits &= bits - 1) {
          visit(row, BitPlace::target_at(byte, std::countr_zero(bits)));
        }
      }
    });
    return;
  }
  with_rows(block, [&](auto rows) {
    for_each_row([&](int64_t row) {
      rows.for_each(row, [&](size_t /*synapse*/, size_t target) { visit(row, static_cast<int64_t>(target)); });
    });
  });
}

}  // namespace

[[gnu::flatten]] void for_each_batch(const Machine& machine, const Block& block,
                                     const std::function<void(PairBatch&, int64_t)>& visit) {
  if (block.size == 0) return;
  // Rows go by source, so each target meets its synapses in the users' order, and needs only a running place.
  const Range span = block.span;
  List<int64_t> next_place;
  if (!block.places) {
    next_place.resize(span.size());
    for_each_synapse(machine, block, [&](int64_t /*row*/, int64_t target) { ++next_place[target]; });
    std::exclusive_scan(next_place.begin(), next_place.end(), next_place.begin(), block.first_place);
  }

  PairBatch batch;
  int64_t first = 0, count = 0;
  const auto finish_batch = [&] {
    for (int64_t index = 0; index < count; ++index)
      batch.index[index] = block.places ? block.places[first + index] : next_place[batch.post[index] - span.begin]++;
    batch.count = std::exchange(count, 0);
    visit(batch, std::exchange(first, first + batch.count));
  };
  for_each_synapse(machine, block, [&, sources = block.sources](int64_t row, int64_t target) {
    batch.pre[count] = sources.neuron(row);
    batch.post[count] = static_cast<int32_t>(span.begin + target);
    if (++count == PairBatch::capacity) finish_batch();
  });
  if (count > 0) finish_batch();
}

}  // namespace nnm::runtime
