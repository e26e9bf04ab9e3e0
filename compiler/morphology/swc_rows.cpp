#include "compiler/morphology/swc_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/formats/csv_numbers.h"

namespace nnm::morphology {
namespace {

using runtime::formats::InputFile;
using runtime::formats::parse_number;
using runtime::formats::show_text;

constexpr std::array field_names{"id", "type", "x", "y", "z", "radius", "parent"};
constexpr double micrometre = 1e-6;
constexpr double greatest_length = 1e9, greatest_whole = 9e15;
constexpr int64_t no_parent = -1;

struct UnlinkedRow {
  SwcRow row;
  int64_t parent_id = no_parent;
};

std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

std::vector<std::string_view> split(std::string_view line, std::string_view separators) {
  std::vector<std::string_view> fields;
  for (size_t start = 0; (start = line.find_first_not_of(separators, start)) != line.npos;) {
    fields.push_back(line.substr(start, line.find_first_of(separators, start) - start));
    start += fields.back().size();
  }
  return fields;
}

/// Commas separate the fields only if one follows the id, so that a decimal comma never shifts the columns.
std::vector<std::string_view> split_fields(std::string_view line) {
  line = line.substr(0, line.find('#'));
  std::vector<std::string_view> fields = split(line, " \t;");
  return fields.empty() || fields[0].find(',') == line.npos ? fields : split(line, " \t,");
}

Region region_of(int64_t type) {
  constexpr std::array regions{Region::Other, Region::Soma, Region::Axon, Region::Basal, Region::Apical};
  return type >= 0 && type < std::ssize(regions) ? regions[type] : Region::Other;
}

UnlinkedRow parse_row(const InputFile& file, int64_t line, const std::vector<std::string_view>& fields) {
  const auto refuse = [&](size_t field, std::string_view fault) {
    file.refuse(line, fmt::format("the {}, {}, {}", field_names[field], show_text(fields[field]), fault));
  };
  const auto number = [&](size_t field, double greatest) {
    if (fields[field].find(',') != std::string_view::npos) refuse(field, "has a comma; SWC takes a decimal point");
    const double value = parse_number(fields[field], '.').value_or(NAN);
    if (!std::isfinite(value)) refuse(field, "is not a finite number");
    if (std::abs(value) > greatest) refuse(field, "is too large");
    return value;
  };
  const auto whole = [&](size_t field) {
    const double value = number(field, greatest_whole);
    if (value != std::floor(value)) refuse(field, "is not a whole number");
    return static_cast<int64_t>(value);
  };
  const auto length = [&](size_t field) { return number(field, greatest_length) * micrometre; };
  const SwcRow row{line, whole(0), region_of(whole(1)), {length(2), length(3), length(4)}, length(5)};
  if (row.id < 0) refuse(0, "is negative");
  if (row.radius < 0) refuse(5, "is negative");
  return {row, whole(6)};
}

std::vector<UnlinkedRow> parse_rows(const InputFile& file, std::string_view text) {
  std::vector<UnlinkedRow> rows;
  size_t width = 0;
  for (int64_t line = 1; !text.empty(); ++line) {
    const std::vector<std::string_view> fields = split_fields(take_line(text));
    if (fields.empty()) continue;
    const bool is_title = rows.empty() && !parse_number(fields.front(), '.') &&
                          (fields.size() < field_names.size() || !parse_number(fields.back(), '.'));
    if (is_title) continue;
    if (fields.size() < field_names.size()) {
      file.refuse(line, fmt::format("the row has {} of the 7 fields", fields.size()),
                  "a row is: id, type, x, y, z, radius, parent");
    }
    // Some programs add columns of their own.
    if (rows.empty()) width = fields.size();
    if (fields.size() != width) {
      file.refuse(line,
                  fmt::format("the row has {} fields, but line {} has {}", fields.size(), rows[0].row.line, width));
    }
    rows.push_back(parse_row(file, line, fields));
  }
  if (rows.empty()) file.refuse("it has no points", "an SWC file has rows of: id, type, x, y, z, radius, parent");
  return rows;
}

std::vector<SwcRow> link_rows(const InputFile& file, std::vector<UnlinkedRow> unlinked) {
  const auto id_of = [](const UnlinkedRow& each) { return each.row.id; };
  std::ranges::stable_sort(unlinked, {}, id_of);
  if (const auto twin = std::ranges::adjacent_find(unlinked, {}, id_of); twin != unlinked.end()) {
    file.refuse(twin[1].row.line, fmt::format("the id {} is already used on line {}", twin->row.id, twin->row.line));
  }
  std::vector<SwcRow> rows;
  std::optional<int64_t> root_line;
  for (auto [row, parent_id] : unlinked) {
    if (parent_id != no_parent) {
      const auto parent = std::ranges::lower_bound(unlinked, parent_id, {}, id_of);
      if (parent == unlinked.end() || parent->row.id != parent_id) {
        file.refuse(row.line, fmt::format("the parent, {}, is not in the file", parent_id), "the root's parent is -1");
      }
      row.parent = parent - unlinked.begin();
    } else if (root_line) {
      file.refuse(row.line, fmt::format("point {} is a second root; the first is on line {}", row.id, *root_line),
                  "a cell is one tree: give this point a parent, or remove it and what hangs from it");
    } else {
      root_line = row.line;
    }
    rows.push_back(row);
  }
  return rows;
}

void refuse_cycles(const InputFile& file, const std::vector<SwcRow>& rows) {
  std::vector<std::optional<size_t>> climbed_from(rows.size());
  for (size_t start = 0; start < rows.size(); ++start) {
    std::optional<size_t> row = start;
    for (; row && !climbed_from[*row]; row = rows[*row].parent) climbed_from[*row] = start;
    if (row && climbed_from[*row] == start) {
      file.refuse(rows[*row].line,
                  fmt::format("point {} is its own ancestor: the parents form a cycle", rows[*row].id));
    }
  }
}

}  // namespace

std::vector<SwcRow> read_swc_rows(InputFile& file) {
  std::vector<SwcRow> rows = link_rows(file, parse_rows(file, read_text(file, "this is not text, as an SWC file is")));
  refuse_cycles(file, rows);
  return rows;
}

}  // namespace nnm::morphology
