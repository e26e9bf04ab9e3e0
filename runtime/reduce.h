#pragma once
#include <cstdint>

#include "runtime/program.h"

namespace nnm::runtime {

/// Reduces the middle axis of `values[outer][length][inner]` into `results[outer][inner]`, with NumPy's meanings. Sums
/// are pairwise. Throws if `length` is 0 and the reduction has no value for that.
void reduce(Reduction reduction, const double* values, int64_t outer, int64_t length, int64_t inner, double* results,
            SiteIndex site);

}  // namespace nnm::runtime
