// How `nnmc converge` shows its runs.
#pragma once
#include <map>

#include "compiler/nnmc/json.h"
#include "compiler/tools/trend.h"
#include "runtime/simulation.h"

namespace nnm::cli {

/// All the runs of one model.
struct Refinement {
  /// At each step, from each seed whose run made it.
  using Report = std::array<std::vector<runtime::Result>, step_count>;

  double dt = 0;  ///< The model's own.
  bool has_time_unit = true, is_single = false;
  size_t seeds = 1;
  std::vector<std::string> names;  ///< Of the reports, in the order first made.
  std::map<std::string, Report> reports;

  std::string show_time(double time) const;
};

std::string refinement_table(const Refinement& runs);
boost::json::object describe(const Refinement& runs);

}  // namespace nnm::cli
