#include "runtime/wiring/source_rows.h"

namespace nnm::runtime {

Range SourceRows::find(int64_t source, Range among) const {
  const int32_t *begin = targets.data() + starts[source], *end = targets.data() + starts[source + 1];
  if (begin != end && *begin < among.begin) begin = std::lower_bound(begin, end, among.begin);
  if (begin != end && end[-1] >= among.end) end = std::lower_bound(begin, end, among.end);
  return {begin - targets.data(), end - targets.data()};
}

}  // namespace nnm::runtime
