#include "runtime/formats/csv.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/error.h"
#include "runtime/formats/csv_layout.h"
#include "runtime/formats/csv_numbers.h"

namespace nnm::runtime::formats {
namespace {

constexpr std::string_view not_an_array = "this is neither text, nor an NPY or IDX file";

/// The first number that makes sense with only one mark decides. `1,234` and `1.234` make sense with both.
char find_decimal_mark(const InputFile& file, std::string_view text, Rows row) {
  if (row.separator() == ',' ? text.find('"') == std::string_view::npos
                             : text.find_first_of(".,") == std::string_view::npos) {
    return '.';
  }
  const char customary = row.separator() == ';' ? ',' : '.';
  std::string_view doubtful;
  int64_t doubtful_line = 0;
  do {
    for (const std::string_view cell : row.cells()) {
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const bool with_point = parse_number(cell, '.').has_value(), with_comma = parse_number(cell, ',').has_value();
      if (with_point != with_comma) return with_point ? '.' : ',';
      if (with_point && doubtful.empty() && cell.find(customary) == std::string_view::npos) {
        doubtful = cell;
        doubtful_line = row.line();
      }
    }
  } while (row.advance());
  if (doubtful.empty()) return customary;
  file.refuse(doubtful_line,
              fmt::format("{} could have either a decimal mark or a thousands mark", show_text(doubtful)),
              "write thousands without a mark, or add a 0 after the decimals");
}

double read_cell(const InputFile& file, const Rows& row, size_t column, char mark) {
  const std::string_view cell = column < row.cells().size() ? row.cells()[column] : std::string_view();
  if (const std::optional<double> value = parse_number(cell, mark)) return *value;
  if (!is_number(cell)) refuse_cell(file, row, column);
  file.refuse(row.line(),
              fmt::format("{} in column {} does not have the decimal {} of the other numbers", show_text(cell),
                          column + 1, mark == '.' ? "point" : "comma"),
              "use one decimal mark throughout");
}

/// A search is many times as quick as a look at each character.
size_t count_of(std::string_view part, std::string_view text) {
  size_t count = 0;
  for (size_t place = 0; (place = text.find(part, place)) != std::string_view::npos; ++place) ++count;
  return count;
}

/// Gives the number of values.
size_t read_values(const InputFile& file, std::string_view text, Rows row, const std::vector<size_t>& columns,
                   bool has_header, const Room& room) {
  const char mark = find_decimal_mark(file, text, row);
  const size_t returns = count_of("\r", text), lone_returns = returns == 0 ? 0 : returns - count_of("\r\n", text);
  const auto most_rows = static_cast<double>(count_of("\n", text) + lone_returns + 1);
  const size_t width = columns.size();
  const double most_values = std::min(most_rows * static_cast<double>(width), static_cast<double>(text.size() + 1) / 2);
  file.require_memory(most_values * sizeof(double));
  const std::span<double> values = room(static_cast<size_t>(most_values));
  const bool may_be_plain = mark == '.' && columns.back() == width - 1;
  const int64_t first_line = row.line();
  size_t count = 0;
  const auto refuse_gap = [&](int64_t line) {
    if (width == 1 && line != 0)
      file.refuse(line, "the only column has no value here, which could be a missing one or an empty row",
                  "write the value, or `nan`, or delete the line");
  };
  do {
    refuse_gap(has_header || count > 0 ? row.empty_line() : row.missing_line());
    if (row.hollow_line() != 0 && (has_header || count > 0))
      file.refuse(row.hollow_line(), "no column has a value here, which could be missing ones or an empty row",
                  "write the values, or `nan` for each, or delete the line");
    for (const size_t column : columns) {
      const double value = read_cell(file, row, column, mark);
      values[count++] = value;
    }
    if (row.filled() != width) {
      file.refuse(row.line(), fmt::format("there are {} values, but line {} has {}", row.filled(), first_line, width),
                  row.separator() == ',' ? "if these commas are decimal marks, write points instead" : "");
    }
    if (may_be_plain) count += row.read_plain(width, values.subspan(count));
  } while (row.advance());
  refuse_gap(row.missing_line());
  return count;
}

/// How many columns a file has, if its first bytes show that.
std::optional<size_t> count_columns_in(const InputFile& file, std::string start) try {
  start = as_text(file, std::move(start), not_an_array);
  start.resize(start.find_last_of("\r\n") + 1);
  const Layout layout = find_layout(file, start);
  return layout.first_row ? std::optional(layout.columns.size()) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

LoadedArray read_csv(InputFile& file, const Room& room) {
  const std::string text = read_text(file, not_an_array);
  Layout layout = find_layout(file, text);
  LoadedArray array{.columns = std::move(layout.names)};
  const size_t count =
      layout.first_row ? read_values(file, text, *layout.first_row, layout.columns, !array.columns.empty(), room) : 0;
  const auto width = static_cast<int64_t>(layout.columns.size());
  array.shape = {static_cast<int64_t>(count) / width};
  if (width > 1) array.shape.push_back(width);
  return array;
}

int read_csv_rank(InputFile& file) {
  constexpr size_t start_bytes = 1 << 18;
  const std::string start = file.peek(start_bytes);
  const std::optional<size_t> columns = start.size() == start_bytes ? count_columns_in(file, start) : std::nullopt;
  return (columns ? *columns : find_layout(file, read_text(file, not_an_array)).columns.size()) > 1 ? 2 : 1;
}

}  // namespace nnm::runtime::formats
