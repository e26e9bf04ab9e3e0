#pragma once
#include <variant>

#include "runtime/plan/form.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {

/// The synapses of one connection that end in one tile: a row for each source, sorted by target. A target is counted
/// from the start of `span`, and a synapse is numbered by its place in the rows.
struct Block {
  Form form = Form::Lists;
  Range span;         ///< The neurons that its targets lie among. It starts at a multiple of `alignment`.
  Selection sources;  ///< Those that have rows.
  int64_t size = 0;
  int64_t first_place = 0;  ///< How many synapses end in earlier tiles.

  // Lists.
  Buffer<uint32_t> row_starts;
  std::variant<Buffer<uint16_t>, Buffer<uint32_t>> targets;
  Buffer<int64_t> places;  ///< Where users see each synapse, if not by target and then source.

  // Bits.
  Buffer<uint8_t> bits;
  int64_t row_bytes = 0;

  // Dense.
  Selection columns;  ///< The targets of every row.

  /// For each synapse, unless they are shared. Weights have the type of the variable that they add to.
  std::variant<Buffer<double>, Buffer<float>> weights;
  std::variant<Buffer<uint8_t>, Buffer<uint16_t>, Buffer<uint32_t>> delays;
};

/// Within a group of a row of bits, consecutive targets take the same bit of consecutive bytes. Sums over rows then
/// come out in the order of the targets, with no shuffle.
struct BitPlace {
  static constexpr int64_t group_bytes = bit_group / 8;

  static int64_t byte_of(int64_t target) { return target / bit_group * group_bytes + target % group_bytes; }
  static int64_t bit_of(int64_t target) { return target % bit_group / group_bytes; }
  static int64_t target_at(int64_t byte, int64_t bit) {
    return byte / group_bytes * bit_group + bit * group_bytes + byte % group_bytes;
  }
};

template <class Target>
struct ListedRows {
  const uint32_t* starts;
  const Target* targets;

  Range synapses(int64_t row) const { return {starts[row], starts[row + 1]}; }
  /// Calls `visit(synapse, target)` along a row.
  template <class Visit>
  void for_each(int64_t row, Visit visit) const {
    const size_t end = starts[row + 1];
#pragma GCC unroll 4
    for (size_t synapse = starts[row]; synapse < end; ++synapse) visit(synapse, size_t{targets[synapse]});
  }
};

struct DenseRows {
  Selection columns;

  Range synapses(int64_t row) const { return {row * columns.count, (row + 1) * columns.count}; }
  template <class Visit>
  void for_each(int64_t row, Visit visit) const {
    for (int64_t column = 0; column < columns.count; ++column) {
      visit(static_cast<size_t>(row * columns.count + column), static_cast<size_t>(columns.neuron(column)));
    }
  }
};

/// Calls `use` with the rows of a block that is not of bits.
template <class Use>
void with_rows(const Block& block, Use use) {
  if (block.form == Form::Dense) return use(DenseRows{block.columns});
  std::visit([&]<class Target>(
                 const Buffer<Target>& targets) { use(ListedRows<Target>{block.row_starts.data(), targets.data()}); },
             block.targets);
}

}  // namespace nnm::runtime
