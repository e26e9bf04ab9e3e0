#include "runtime/checkpoint/source_order.h"

#include <algorithm>
#include <numeric>

#include "runtime/ranks/ranks.h"

namespace nnm::runtime::checkpoint {

bool is_stored_by_source(const Connection& connection) {
  const std::optional<SynapseTables>& tables = connection.info().tables;
  return tables && tables->rows_are_sources;
}

List<Range> own_runs(const Machine& machine, const Connection& connection) {
  const Selection& sources = connection.shape().source;
  const std::optional<SynapseTables::Index>& rows = connection.info().tables.value().rows;
  const auto* const starts = rows ? static_cast<const int64_t*>(machine[rows->starts].pointer) : nullptr;
  List<int32_t> lengths(sources.count);
  for (int64_t source = 0; source < sources.count; ++source) {
    const int32_t row = sources.neuron(source);
    lengths[source] =
        static_cast<int32_t>(rows ? starts[row + 1] - starts[row] : connection.tables().size() / sources.count);
  }
  // The ranks own ascending targets, so each row goes through them in turn.
  Ranks& ranks = *machine.ranks();
  lengths = ranks.gather<int32_t>(Topic::Synapses, lengths);
  List<Range> runs;
  for (int64_t source = 0, next = 0; source < sources.count; ++source) {
    for (int rank = 0; rank < ranks.count(); ++rank) {
      const int64_t length = lengths[rank * sources.count + source];
      if (rank == ranks.rank() && length > 0) runs.push_back({next, next + length});
      next += length;
    }
  }
  return runs;
}

Record in_users_order(Record record, std::span<const double> pre, std::span<const double> post) {
  List<int64_t> places(pre.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](int64_t place) { return std::tuple(pre[place], post[place], place); });
  List<Slot> values(places.size());
  for (size_t number = 0; number < places.size(); ++number) values[places[number]] = record.values[number];
  record.values = std::move(values);
  record.is_by_source = false;
  return record;
}

}  // namespace nnm::runtime::checkpoint
