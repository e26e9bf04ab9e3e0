#include "runtime/ranks/table_share.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace nnm::runtime {
namespace {

/// Calls `use` with a number as wide as the field's elements.
template <class Use>
void with_width(const Field& field, Use use) {
  field.element_bytes == sizeof(uint32_t) ? use(uint32_t{}) : use(uint64_t{});
}

}  // namespace

TableShare::TableShare(Machine& machine, const Network& network, uint32_t connection)
    : machine_(machine),
      division_(*machine.division()),
      tables_(machine.program().connections[connection].tables.value()),
      sources_(network.sizes()[machine.program().connections[connection].source.population]),
      whole_size_(network.connections()[connection]->size()),
      whole_targets_(static_cast<const int32_t*>(machine[tables_.rows.value().others].pointer)),
      fields_(tables_.fields) {
  const Tiling::Population& tiling =
      network.tiling().populations[machine.program().connections[connection].target.population];
  for (size_t tile = 0; tile < tiling.tiles.size(); ++tile)
    rank_of_target_.resize(tiling.tiles[tile].end, tiling.ranks[tile]);
  if (tables_.places) fields_.push_back({*tables_.places});
  std::erase_if(fields_, [&](const Field& field) { return !is_used_in_step(field.slot, &Division::Use::all); });
}

bool TableShare::is_used_in_step(SlotIndex slot, std::vector<SlotIndex> Division::Use::* how) const {
  return division_.uses(machine_.program().before_step, slot, how) ||
         division_.uses(machine_.program().after_step, slot, how);
}

bool TableShare::allows(KernelIndex kernel, bool is_of_step) const {
  // Code that sees all the synapses at once does so through another slot, which points to the same memory.
  for (const SlotIndex slot : division_.kernels[kernel].all) {
    if (slot == tables_.rows.value().starts && !is_of_step) return false;
    for (const Field& field : tables_.fields) {
      if (machine_[slot].pointer == machine_[field.slot].pointer && (slot != field.slot || !is_of_step)) return false;
    }
  }
  return true;
}

template <class T>
T* TableShare::add_array(SlotIndex slot, int64_t size, size_t element_bytes) {
  return static_cast<T*>(arrays_.emplace_back(slot, allocate_zeroed(round_up(size, alignment) * element_bytes)).other);
}

void TableShare::make_rows() {
  const auto is_own = [&, rank = division_.ranks.rank()](int32_t target) { return rank_of_target_[target] == rank; };
  const SynapseTables::Index& rows = tables_.rows.value();
  const auto* whole_starts = static_cast<const int64_t*>(machine_[rows.starts].pointer);
  size_ = std::count_if(whole_targets_, whole_targets_ + whole_size_, is_own);
  auto* const starts = add_array<int64_t>(rows.starts, sources_ + 1);
  auto* const targets = add_array<int32_t>(rows.others, size_);
  for (int64_t source = 0; source < sources_; ++source) {
    starts[source + 1] = std::copy_if(whole_targets_ + whole_starts[source], whole_targets_ + whole_starts[source + 1],
                                      targets + starts[source], is_own) -
                         targets;
  }
  if (tables_.columns) make_columns(starts, targets);
}

void TableShare::make_columns(const int64_t* starts, const int32_t* targets) {
  // Counts sit two places along, so that filling moves each start into its own place.
  const int64_t length = std::ssize(rank_of_target_) + 2;
  auto* const column_starts = add_array<int64_t>(tables_.columns.value().starts, length);
  auto* const sources = add_array<int32_t>(tables_.columns.value().others, size_);
  auto* const synapses = add_array<int32_t>(tables_.column_synapses, size_);
  for (const int32_t target : std::span(targets, size_)) ++column_starts[target + 2];
  std::partial_sum(column_starts, column_starts + length, column_starts);
  for (int32_t source = 0; source < sources_; ++source) {
    for (int64_t synapse = starts[source]; synapse < starts[source + 1]; ++synapse) {
      const int64_t entry = column_starts[targets[synapse] + 1]++;
      sources[entry] = source;
      synapses[entry] = static_cast<int32_t>(synapse);
    }
  }
}

void TableShare::swap_slots() {
  for (Array& array : arrays_) std::swap(machine_[array.slot].pointer, array.other);
}

void TableShare::enter() {
  if (arrays_.empty()) {
    make_rows();
    for (const Field& field : fields_) add_array<std::byte>(field.slot, size_, field.element_bytes);
  }
  auto array = arrays_.end() - std::ssize(fields_);
  for (const Field& field : fields_) {
    with_width(field, [&, rank = division_.ranks.rank()]<class Value>(Value) {
      const auto* whole = static_cast<const Value*>(machine_[field.slot].pointer);
      auto* own = static_cast<Value*>(array++->own.get());
      for (int64_t synapse = 0; synapse < whole_size_; ++synapse) {
        if (rank_of_target_[whole_targets_[synapse]] == rank) *own++ = whole[synapse];
      }
    });
  }
  swap_slots();
}

void TableShare::merge() {
  constexpr int64_t synapses_at_once = 1 << 18;
  Ranks& ranks = division_.ranks;
  auto array = arrays_.end() - std::ssize(fields_);
  for (const Field& field : fields_) {
    const void* const shared = array++->own.get();
    if (!is_used_in_step(field.slot, &Division::Use::written)) continue;
    with_width(field, [&]<class Value>(Value) {
      auto* const whole = static_cast<Value*>(machine_[field.slot].pointer);
      const auto* own = static_cast<const Value*>(shared);
      std::vector<const Value*> next;
      for (int64_t first = 0; first < whole_size_; first += synapses_at_once) {
        const std::span targets(whole_targets_ + first, std::min(synapses_at_once, whole_size_ - first));
        const auto count =
            std::ranges::count(targets, ranks.rank(), [&](int32_t target) { return rank_of_target_[target]; });
        ranks.post(Topic::Synapses, std::as_bytes(std::span(std::exchange(own, own + count), count)));
        next.clear();
        for (const List<std::byte>& message : ranks.collect())
          next.push_back(reinterpret_cast<const Value*>(message.data()));
        std::ranges::transform(targets, whole + first,
                               [&](int32_t target) { return *next[rank_of_target_[target]]++; });
      }
    });
  }
}

}  // namespace nnm::runtime
