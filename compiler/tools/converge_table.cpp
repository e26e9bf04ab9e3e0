#include "compiler/tools/converge_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/diagnostics/utf8.h"

namespace nnm::cli {

namespace json = boost::json;

namespace {

using Kind = Trend::Kind;

constexpr auto verdict_names = std::to_array<std::string_view>(
    {"unchanged", "within noise", "converges", "settles", "moves beyond noise", "moves unsteadily", "not finite"});

/// One report, or the element of it that moves most.
struct Row {
  std::string name, unit;
  std::vector<int64_t> element;
  std::array<std::optional<double>, step_count> means;
  std::optional<Trend> trend;
  std::string_view verdict;
};

std::vector<double> values_at(const std::vector<runtime::Result>& results, size_t element) {
  std::vector<double> values;
  for (const runtime::Result& result : results) {
    const runtime::Slot value = result.values[element];
    values.push_back(result.type == runtime::Operand::Type::Real ? value.real : static_cast<double>(value.integer));
  }
  return values;
}

double concern(const Trend& trend) {
  if (trend.kind == Kind::NotFinite) return std::numeric_limits<double>::infinity();
  if (trend.kind == Kind::Unchanged) return -std::numeric_limits<double>::infinity();
  return std::abs(trend.change) - trend.noise;
}

Row row_of(const Refinement& runs, const std::string& name) {
  const Refinement::Report& report = runs.reports.at(name);
  const runtime::Result& sample = std::ranges::find_if(report, [](const auto& made) { return !made.empty(); })->front();
  Row row{.name = name, .unit = sample.unit};
  for (const auto& made : report) {
    if (made.size() != runs.seeds) row.verdict = "missing from some runs";
    for (const runtime::Result& result : made)
      if (result.shape != sample.shape) return {.name = name, .unit = sample.unit, .verdict = "changes its shape"};
  }
  if (sample.values.empty()) return {.name = name, .unit = sample.unit, .verdict = "empty"};

  size_t worst = 0;
  if (row.verdict.empty()) {
    const TrendFinder find_trend(runs.seeds, sample.values.size(), runs.is_single ? 1e-5 : 1e-11);
    for (size_t element = 0; element < sample.values.size(); ++element) {
      const Trend trend =
          find_trend({values_at(report[0], element), values_at(report[1], element), values_at(report[2], element)});
      if (row.trend && concern(trend) <= concern(*row.trend)) continue;
      row.trend = trend;
      row.verdict = verdict_names[static_cast<size_t>(trend.kind)];
      worst = element;
    }
  }
  for (size_t step = 0; step < step_count; ++step)
    if (report[step].size() == runs.seeds) row.means[step] = mean_of(values_at(report[step], worst));
  auto rest = static_cast<int64_t>(worst);
  for (auto extent = sample.shape.rbegin(); extent != sample.shape.rend(); rest /= *extent++)
    row.element.insert(row.element.begin(), rest % *extent);
  return row;
}

std::vector<std::string> cells_of(const Row& row) {
  std::vector<std::string> cells{row.name, row.unit};
  if (!row.element.empty()) cells[0] += fmt::format("[{}]", fmt::join(row.element, ", "));
  for (const auto& mean : row.means) cells.push_back(mean ? fmt::format("{:.6g}", *mean) : "-");
  const Trend trend = row.trend.value_or(Trend{Kind::NotFinite});
  std::string change = trend.kind == Kind::Unchanged ? "0" : fmt::format("{:+.3g}", trend.change);
  if (trend.noise > 0) change += fmt::format(" ± {:.2g}", trend.noise);
  cells.push_back(trend.kind == Kind::NotFinite ? "-" : change);
  cells.emplace_back(row.verdict);
  if (trend.kind == Kind::Converges)
    cells.back() += fmt::format(" at order {:.1f}; the error at dt is about {:+.2g}", trend.order, trend.error);
  return cells;
}

double step_of(const Refinement& runs, size_t step) { return std::ldexp(runs.dt, -static_cast<int>(step)); }

}  // namespace

std::string Refinement::show_time(double time) const {
  return has_time_unit ? fmt::format("{:.6g} ms", time * 1000) : fmt::format("{:.6g}", time);
}

std::string refinement_table(const Refinement& runs) {
  std::vector<std::vector<std::string>> rows{{"report", "unit"}};
  for (size_t step = 0; step < step_count; ++step)
    rows[0].push_back((step == 0 ? "dt = " : "") + runs.show_time(step_of(runs, step)));
  rows[0].insert(rows[0].end(), {"change", "verdict"});
  for (const std::string& name : runs.names) rows.push_back(cells_of(row_of(runs, name)));

  std::vector<size_t> widths(rows[0].size());
  for (const auto& cells : rows)
    for (size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::max(widths[column], count_characters(cells[column]));
  std::string text;
  for (const auto& cells : rows) {
    for (size_t column = 0; column + 1 < cells.size(); ++column)
      text.append(cells[column]).append(widths[column] + 2 - count_characters(cells[column]), ' ');
    text += cells.back() + "\n";
  }
  return text;
}

json::object describe(const Refinement& runs) {
  json::array steps;
  for (size_t step = 0; step < step_count; ++step) steps.push_back(step_of(runs, step));
  json::object reports;
  for (const std::string& name : runs.names) {
    const Row row = row_of(runs, name);
    json::array values;
    for (const auto& mean : row.means) values.push_back(mean ? json::value(*mean) : nullptr);
    json::object entry{{"unit", row.unit}, {"values", values}, {"verdict", row.verdict}};
    if (!row.element.empty()) entry["element"] = json::array(row.element.begin(), row.element.end());
    if (row.trend && row.trend->kind != Kind::NotFinite)
      entry.insert({{"change", row.trend->change}, {"noise", row.trend->noise}});
    if (row.trend && row.trend->kind == Kind::Converges)
      entry.insert({{"order", row.trend->order}, {"error", row.trend->error}});
    reports[name] = std::move(entry);
  }
  return {{"dt_s", steps}, {"seeds", runs.seeds}, {"reports", reports}};
}

}  // namespace nnm::cli
