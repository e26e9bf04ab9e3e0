#include "runtime/wiring/columns.h"

namespace nnm::runtime {

Columns gather_columns(const ConnectionShape& shape, const Wiring& wiring, Range targets) {
  Columns columns;
  if (targets.size() == 0) return columns;
  const double share = static_cast<double>(targets.size()) / static_cast<double>(shape.target.count);
  const double expected = static_cast<double>(shape.synapses) * share;
  columns.sources.reserve(static_cast<size_t>(expected + 6 * std::sqrt(expected)));
  columns.ends.reserve(targets.size());
  wiring.for_each_column(targets, [&](const Column& column) {
    columns.sources.insert(columns.sources.end(), column.sources.begin(), column.sources.end());
    columns.places.insert(columns.places.end(), column.places.begin(), column.places.end());
    columns.ends.push_back(static_cast<uint32_t>(columns.sources.size()));
  });
  return columns;
}

}  // namespace nnm::runtime
