// Tables whose rows are sources are saved in that order, since the order that users see costs a miss of the cache for
// each value. A record is by source if its synapses ascend by source, then by target, and then by place.
#pragma once
#include "runtime/checkpoint/file.h"
#include "runtime/storage/connection.h"

namespace nnm::runtime::checkpoint {

bool is_stored_by_source(const Connection& connection);

/// Where a record by source has this rank's synapses. All the ranks must ask together.
List<Range> own_runs(const Machine& machine, const Connection& connection);

/// A whole record by source, in the order that users see. `pre` and `post` are the ends of the synapses in that order.
Record in_users_order(Record record, std::span<const double> pre, std::span<const double> post);

}  // namespace nnm::runtime::checkpoint
