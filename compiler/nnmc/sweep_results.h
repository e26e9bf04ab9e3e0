// The points of a sweep that have ended, as a table and as JSON.
#pragma once
#include "compiler/nnmc/grid.h"
#include "compiler/nnmc/outcome.h"

namespace nnm::cli {

struct Point {
  size_t number = 0;
  Verdict verdict;
  /// Of the parameters, it has only those swept. There is none if the point's settings were refused.
  std::optional<Summary> summary;
  boost::json::object outline;  ///< Only of the first point, and of those that have files.
};

std::string table_text(const Grid& grid, std::span<const Point* const> points);
boost::json::object describe_point(const Grid& grid, const Point& point);
/// Relative to the sweep's folder.
std::vector<std::string> files_of(const Grid& grid, const Point& point);

}  // namespace nnm::cli
