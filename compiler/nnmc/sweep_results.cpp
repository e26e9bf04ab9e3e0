#include "compiler/nnmc/sweep_results.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "runtime/output/csv_cell.h"

namespace nnm::cli {

namespace json = boost::json;
using runtime::as_cell;

namespace {

/// A longer array would crowd the table, and is left to `run.json`.
constexpr size_t most_elements = 100;

std::string heading(const std::string& name, const std::string& unit) {
  return unit.empty() ? name : fmt::format("{} ({})", name, unit);
}

std::string element_name(const Result& result, size_t place) {
  std::vector<size_t> indices(result.shape.size());
  for (size_t axis = indices.size(); axis-- > 0; place /= result.shape[axis])
    indices[axis] = place % result.shape[axis];
  return indices.empty() ? result.name : fmt::format("{}[{}]", result.name, fmt::join(indices, ","));
}

std::string element_text(const Result& result, size_t place) {
  return result.type == NNM_REAL ? fmt::to_string(result.values[place]) : fmt::to_string(result.integers[place]);
}

/// An axis as numbers in one unit. A value that is no number in that unit is shown as it was given.
class SettingColumn {
 public:
  SettingColumn(const Grid::Axis& axis, std::span<const Point* const> points) : axis_(axis) {
    for (const Point* point : points) {
      if (!point->summary) continue;
      const auto& parameters = point->summary->parameters;
      const auto found = std::ranges::find(parameters, axis.name, &Result::name);
      if (found == parameters.end() || !found->shape.empty()) continue;
      if (numbers_.empty()) unit_ = found->unit;
      if (found->unit == unit_) numbers_[point->number] = element_text(*found, 0);
    }
  }

  std::string title() const { return as_cell(heading(axis_.name, unit_)); }
  std::string cell(size_t point) const {
    const auto found = numbers_.find(point);
    if (found != numbers_.end()) return found->second;
    const std::string& given = Grid::value(axis_, point);
    double number = 0;
    const char* end = given.data() + given.size();
    return std::from_chars(given.data(), end, number).ptr == end ? given : as_cell(given);
  }

 private:
  const Grid::Axis& axis_;
  std::string unit_;
  std::unordered_map<size_t, std::string> numbers_;
};

/// The reports' elements, in the order first met. Points need not make the same reports.
class ReportColumns {
 public:
  /// Ends at the last column that the point has a value for.
  std::vector<std::string> add_row(const Summary& summary) {
    std::vector<std::string> cells;
    for (const Result& report : summary.reports) {
      if (report.values.size() > most_elements) continue;
      for (size_t place = 0; place < report.values.size(); ++place) {
        const auto [entry, is_new] = places_.emplace(heading(element_name(report, place), report.unit), titles.size());
        if (is_new) titles.push_back(as_cell(entry->first));
        cells.resize(std::max(cells.size(), entry->second + 1));
        cells[entry->second] = element_text(report, place);
      }
    }
    return cells;
  }

  std::vector<std::string> titles;

 private:
  std::unordered_map<std::string, size_t> places_;
};

}  // namespace

std::string table_text(const Grid& grid, std::span<const Point* const> points) {
  std::vector<SettingColumn> settings;
  for (const Grid::Axis& axis : grid.axes()) settings.emplace_back(axis, points);
  ReportColumns reports;
  std::vector<std::vector<std::string>> rows;
  for (const Point* point : points)
    rows.push_back(point->summary ? reports.add_row(*point->summary) : std::vector<std::string>());

  std::string text = "point,";
  for (const SettingColumn& column : settings) text += column.title() + ',';
  for (const std::string& title : reports.titles) text += title + ',';
  text += "status,error\n";
  for (size_t row = 0; row < points.size(); ++row) {
    const auto& [number, verdict, summary, outline] = *points[row];
    text += fmt::format("{},", number);
    for (const SettingColumn& column : settings) text += column.cell(number) + ',';
    for (const std::string& cell : rows[row]) text += cell + ',';
    text.append(reports.titles.size() - rows[row].size(), ',');
    text += fmt::format("{},{}\n", verdict.word(), verdict.errors.empty() ? "" : as_cell(verdict.errors[0].message));
  }
  return text;
}

std::vector<std::string> files_of(const Grid& grid, const Point& point) {
  std::vector<std::string> files;
  if (point.summary)
    for (const std::string& file : point.summary->files) files.push_back(grid.folder(point.number) + "/" + file);
  return files;
}

json::object describe_point(const Grid& grid, const Point& point) {
  const std::vector<std::string> given = grid.describe(point.number), files = files_of(grid, point);
  json::object entry{{"point", point.number},
                     {"status", point.verdict.word()},
                     {"sweep", json::array(given.begin(), given.end())},
                     {"files", json::array(files.begin(), files.end())}};
  if (point.summary) {
    entry["settings"] = describe_settings(*point.summary);
    entry["seed"] = point.summary->seed;
    for (auto& member : describe_outcome(*point.summary)) entry[member.key()] = std::move(member.value());
  }
  entry.insert(point.outline.begin(), point.outline.end());
  if (!point.verdict.errors.empty()) entry["errors"] = describe(point.verdict.errors);
  return entry;
}

}  // namespace nnm::cli
