#include "runtime/storage/tables.h"

#include <numeric>
#include <utility>

#include "runtime/support/grouped.h"
#include "runtime/support/threads.h"
#include "runtime/wiring/columns.h"

namespace nnm::runtime {
namespace {

template <class T>
Buffer<T> padded_buffer(int64_t size) {
  return Buffer<T>(round_up(size, alignment));
}

int64_t population_size(const Machine& machine, const Selection& selection) {
  return machine[machine.program().populations[selection.population].size].integer;
}

/// For a counting sort. The counts that `count` adds sit two places along, so that taking `starts[neuron + 1]++` for
/// each entry moves every start into its own place.
template <class Count>
Buffer<int64_t> shifted_starts(int64_t neurons, Count count) {
  Buffer<int64_t> starts = padded_buffer<int64_t>(neurons + 2);
  count(starts.data() + 2);
  std::partial_sum(starts.data(), starts.data() + neurons + 2, starts.data());
  return starts;
}

Range targets_of(const ConnectionShape& shape) { return shape.own_targets.value_or(Range{0, shape.target.count}); }

std::vector<Columns> wire(const ConnectionShape& shape, const Wiring& wiring, int threads) {
  std::vector<Columns> parts(threads);
  parallel_for(threads, threads, [&](size_t number) {
    const auto part = static_cast<int64_t>(number);
    const auto bound = [&, own = targets_of(shape)](int64_t index) { return own.begin + own.size() * index / threads; };
    parts[part] = gather_columns(shape, wiring, {bound(part), bound(part + 1)});
  });
  return parts;
}

}  // namespace

TableParts table_parts(const Program& program, const ConnectionInfo& connection) {
  const SynapseTables& tables = connection.tables.value();
  const bool has_queue = std::ranges::any_of(
      program.queues, [&](const SynapseQueue& queue) { return &program.connections[queue.connection] == &connection; });
  const bool has_columns = tables.columns || (tables.rows && has_queue && !tables.rows_are_sources);
  const bool has_rows = tables.rows || has_columns;
  return {.by_source = tables.rows_are_sources ? has_rows : has_columns,
          .by_target = tables.rows_are_sources ? has_columns : has_rows,
          .column_synapses = has_columns};
}

Tables::Tables(Machine& machine, const ConnectionShape& shape, int threads)
    : info_(shape.info->tables.value()), source_(shape.source), target_(shape.target) {
  target_.start = shape.target.neuron(targets_of(shape).begin);
  target_.count = targets_of(shape).size();
  if (!shape.is_upper_bound && target_.count > 0)
    check_table_size(*shape.info,
                     shape.own_targets ? shape.synapses / shape.target.count * target_.count : shape.synapses);
  if (table_parts(machine.program(), *shape.info).needs_wiring()) {
    sort_by_source(machine, shape, threads);
    sort_by_target(machine, *shape.info);
  } else {
    connect_all();
  }
  publish(machine);
}

void Tables::connect_all() {
  size_ = source_.count * target_.count;
  if (!info_.places) return;
  places_ = padded_buffer<int64_t>(size_);
  for (int64_t target = 0; target < target_.count; ++target) {
    for (int64_t source = 0; source < source_.count; ++source) {
      places_[number_among_all(source, target)] = target * source_.count + source;
    }
  }
}

/// Leaves the places of `Pairs` in the order of this index.
void Tables::sort_by_source(Machine& machine, const ConnectionShape& shape, int threads) {
  const Wiring wiring(machine, shape, threads);
  if (const SourceRows* rows = wiring.rows()) {
    const auto own_part = [&](int64_t source) { return rows->find(source, targets_of(shape)); };
    by_source_.starts = shifted_starts(population_size(machine, source_), [&](int64_t* counts) {
      for (int64_t source = 0; source < source_.count; ++source)
        size_ += counts[source_.neuron(source)] = own_part(source).size();
    });
    check_table_size(*shape.info, size_);
    by_source_.others = padded_buffer<int32_t>(size_);
    if (info_.places && rows->places) places_ = padded_buffer<int64_t>(size_);
    for (int64_t source = 0; source < source_.count; ++source) {
      const Range part = own_part(source);
      int64_t& entry = by_source_.starts[source_.neuron(source) + 1];
      std::transform(rows->targets.data() + part.begin, rows->targets.data() + part.end, &by_source_.others[entry],
                     [ends = shape.target](int32_t target) { return ends.neuron(target); });
      if (places_) std::copy_n(rows->places.data() + part.begin, part.size(), &places_[entry]);
      entry += part.size();
    }
    return;
  }
  const std::vector<Columns> parts = wire(shape, wiring, threads);
  for (const Columns& part : parts) size_ += std::ssize(part.sources);
  check_table_size(*shape.info, size_);

  const Selection sources = source_;
  const auto source_in = [sources](const Columns& part) {
    return [sources, positions = part.sources.data()](int64_t index) { return sources.neuron(positions[index]); };
  };
  by_source_.starts = shifted_starts(population_size(machine, source_), [&](int64_t* counts) {
    for (const Columns& part : parts) count_keys(std::ssize(part.sources), counts, source_in(part));
  });
  by_source_.others = padded_buffer<int32_t>(size_);
  int64_t* const starts = by_source_.starts.data();
  int32_t* const others = by_source_.others.data();
  int64_t position = 0;
  for (const Columns& part : parts) {
    for (int64_t begin = 0; const int64_t end : part.ends) {
      machine.poll();
      deal(std::exchange(begin, end), end, starts + 1, source_in(part),
           [&, target = target_.neuron(position++)](int64_t index, int64_t place) {
             __builtin_prefetch(others + starts[sources.neuron(part.source_after(index)) + 1], 1);
             others[place] = target;
           });
    }
  }
}

/// Except under `Pairs`, an entry's place in this index is where users see it.
void Tables::sort_by_target(const Machine& machine, const ConnectionInfo& connection) {
  const TableParts parts = table_parts(machine.program(), connection);
  if (!parts.by_target && (!info_.places || places_)) return;
  by_target_.starts = shifted_starts(population_size(machine, target_), [&](int64_t* counts) {
    count_keys(size_, counts, [others = by_source_.others.data()](int64_t entry) { return others[entry]; });
  });
  if (parts.by_target) by_target_.others = padded_buffer<int32_t>(size_);
  if (parts.column_synapses) column_synapses_ = padded_buffer<int32_t>(size_);
  const Buffer<int64_t> listed_places = std::move(places_);
  places_ = info_.places ? padded_buffer<int64_t>(size_) : Buffer<int64_t>();

  for (int64_t position = 0; position < source_.count; ++position) {
    machine.poll();
    const int32_t source = source_.neuron(position);
    for (int64_t from = by_source_.starts[source], end = by_source_.starts[source + 1]; from < end; ++from) {
      const int64_t to = by_target_.starts[by_source_.others[from] + 1]++;
      const int64_t synapse = info_.rows_are_sources ? from : to;
      if (parts.by_target) by_target_.others[to] = source;
      if (column_synapses_) column_synapses_[info_.rows_are_sources ? to : from] = static_cast<int32_t>(synapse);
      if (places_) places_[synapse] = listed_places ? listed_places[from] : to;
    }
  }
  if (!parts.by_source) by_source_ = {};
  if (!parts.by_target) by_target_ = {};
}

void Tables::for_each(const SynapseVisitor& visit) const {
  const Index& rows = info_.rows_are_sources ? by_source_ : by_target_;
  if (!rows.starts) {
    for (int64_t target = 0; target < target_.count; ++target) {
      for (int64_t source = 0; source < source_.count; ++source) {
        visit({0, number_among_all(source, target), target * source_.count + source, source_.neuron(source),
               target_.neuron(target)});
      }
    }
    return;
  }
  // Rows of sources meet each target's synapses in the users' order.
  Buffer<int64_t> next_places;
  if (info_.rows_are_sources && !places_ && size_ > 0) {
    next_places = shifted_starts(int64_t{target_.neuron(target_.count - 1)} + 1, [&](int64_t* counts) {
      count_keys(size_, counts, [others = rows.others.data()](int64_t number) { return others[number]; });
    });
  }
  const Selection& ends = info_.rows_are_sources ? source_ : target_;
  for (int64_t position = 0; position < ends.count; ++position) {
    const int32_t row = ends.neuron(position);
    for (int64_t number = rows.starts[row]; number < rows.starts[row + 1]; ++number) {
      const int32_t other = rows.others[number];
      const int64_t place = places_ ? places_[number] : next_places ? next_places[other + 1]++ : number;
      visit({0, number, place, info_.rows_are_sources ? row : other, info_.rows_are_sources ? other : row});
    }
  }
}

void Tables::publish(Machine& machine) {
  const auto point = [&](const std::optional<SynapseTables::Index>& slots, Index& index) {
    if (!slots) return;
    machine[slots->starts].pointer = index.starts.data();
    machine[slots->others].pointer = index.others.data();
  };
  point(info_.rows, info_.rows_are_sources ? by_source_ : by_target_);
  point(info_.columns, info_.rows_are_sources ? by_target_ : by_source_);
  if (info_.columns) machine[info_.column_synapses].pointer = column_synapses_.data();
  if (info_.places) machine[*info_.places].pointer = places_.data();
  for (const Field& field : info_.fields) {
    machine[field.slot].pointer =
        fields_.emplace_back(allocate_zeroed(round_up(size_, alignment) * field.element_bytes)).get();
  }
}

}  // namespace nnm::runtime
