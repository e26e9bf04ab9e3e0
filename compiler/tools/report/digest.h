// Cuts results of any size down to what a page can hold and a screen can show.
#pragma once
#include "compiler/tools/report/recorded.h"

namespace nnm::report {

/// Each of these gives at most about `budget` numbers, and all the detail if that fits.
boost::json::object digest(const Recorded& recorded, int64_t budget);
boost::json::object digest_array(std::span<const double> values, int64_t columns, int64_t budget);
/// The budget beyond which that would give no more.
int64_t wanted_budget(const Recorded& recorded);
int64_t wanted_budget(int64_t values);

/// Drops the digits that no picture of a range this wide could show.
double shorten(double value, double range);

}  // namespace nnm::report
