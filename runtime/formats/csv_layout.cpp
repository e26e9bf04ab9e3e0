#include "runtime/formats/csv_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "runtime/formats/csv_numbers.h"

namespace nnm::runtime::formats {
namespace {

/// Those that cannot be part of a number come first.
constexpr std::string_view separators = ";\t|, ";
constexpr int most_rows_above_numbers = 1000;

bool holds_only_numbers(const Rows& row) {
  return std::ranges::all_of(row.cells(), [](std::string_view cell) { return cell.empty() || is_number(cell); });
}

/// Of ASCII, or of the Arabic, Persian, Devanagari, Bengali, Thai or full-width forms.
bool is_digit(char32_t character) {
  constexpr std::u32string_view zeros = U"0\u0660\u06F0\u0966\u09E6\u0E50\uFF10";
  return std::ranges::any_of(zeros, [&](char32_t zero) { return character >= zero && character <= zero + 9; });
}

bool begins_like_number(std::string_view cell) {
  constexpr std::u32string_view may_lead = U"+-.,'\"$(<>~ ±−–≈≤≥€£¥＋－．，（\u3000";
  const std::u32string text = boost::locale::conv::utf_to_utf<char32_t>(std::string(cell));
  const size_t first = text.find_first_not_of(may_lead);
  return first != std::u32string::npos && is_digit(text[first]);
}

bool could_be_data(const Rows& row) {
  const auto is_no_name = [](auto cell) { return cell.empty() || marks_missing(cell) || begins_like_number(cell); };
  return std::ranges::any_of(row.cells(), is_number) || std::ranges::all_of(row.cells(), is_no_name);
}

/// In one column, `about 5` directly under another line is as likely a bad value as a header under a title.
bool is_doubtful_name(const Rows& row, int64_t line_above) {
  const std::string_view cell = row.cells().front();
  return row.width() == 1 && row.line() == line_above + 1 && is_number(cell.substr(cell.rfind(' ') + 1));
}

bool is_split_by(std::string_view line, char separator) {
  Rows row(line, separator);
  return row.advance() && (separator == ' ' ? row.width() : row.cells().size()) > 1;
}

/// The first line of numbers decides, since titles and names may hold any punctuation.
char find_separator(std::string_view text) {
  Rows lines(text, '\n');
  std::string_view above;
  for (int count = 0; count < most_rows_above_numbers && lines.advance(); ++count) {
    // Splitting at line ends took the quotes off a line that is one quoted cell.
    const std::string_view line = lines.cells().front();
    const bool is_one_cell = line.data() != text.data() && line.data()[-1] == '"';
    if (is_one_cell && is_number(line)) return ',';
    for (const char separator : separators) {
      Rows row(line, separator);
      if (!row.advance() || !holds_only_numbers(row)) continue;
      if (is_split_by(line, separator) || (separator == ';' && above.ends_with(';'))) return separator;
    }
    if (is_number(line)) return ',';
    above = line;
  }
  for (const char separator : separators.substr(0, separators.find(' '))) {
    if (is_split_by(above, separator)) return separator;
  }
  return ',';
}

[[noreturn]] void refuse_row(const InputFile& file, const Rows& row) {
  const auto bad = std::ranges::find_if(row.cells(), [](auto cell) { return !cell.empty() && !is_number(cell); });
  refuse_cell(file, row, bad - row.cells().begin());
}

/// Under a single name, `1,5` is either one number or two.
void refuse_doubtful_comma(const InputFile& file, Rows row) {
  const Rows first = row;
  do {
    if (row.cells().size() > 2 || row.cells().front().find_first_not_of("+-0123456789") != std::string_view::npos ||
        (row.cells().size() == 2 && row.cells().back().find_first_of(".-") == 0) ||
        row.cells().back().find_first_of(".,") != std::string_view::npos) {
      return;
    }
  } while (row.advance());
  file.refuse(first.line(),
              fmt::format("{} could be one number or two, as the line above has a single name",
                          show_text(fmt::format("{},{}", first.cells()[0], first.cells()[1]))),
              "for one column write decimal points; for two, give the header two names");
}

/// Whether the row just above the numbers names them. If not, it is a title.
bool is_header(const InputFile& file, const Rows& above, const Rows& numbers) {
  const bool is_prose = above.separator() == ' ' && above.width() != numbers.width();
  if (is_prose && !is_number(above.cells().front())) return false;
  if (could_be_data(above)) refuse_row(file, above);
  if (above.filled() > 1 || numbers.filled() == 1 || above.cells().front().empty()) return true;
  if (numbers.separator() == ',' && above.cells().size() == 1) refuse_doubtful_comma(file, numbers);
  return false;
}

Layout lay_out(const std::optional<Rows>& header, const std::optional<Rows>& numbers) {
  const auto cell = [](const std::optional<Rows>& row, size_t column) {
    return row && column < row->width() ? row->cells()[column] : std::string_view();
  };
  Layout layout{.first_row = numbers};
  const size_t width = std::max(header ? header->width() : 0, numbers ? numbers->width() : 0);
  for (size_t column = 0; column < width; ++column) {
    const bool may_be_unused = header || layout.columns.empty();
    if (may_be_unused && cell(header, column).empty() && cell(numbers, column).empty()) continue;
    layout.columns.push_back(column);
    if (!header) continue;
    const std::string name = boost::locale::conv::utf_to_utf<char>(std::string(cell(header, column)));
    layout.names.push_back(boost::replace_all_copy(name, "\"\"", "\""));
  }
  return layout;
}

}  // namespace

Layout find_layout(const InputFile& file, std::string_view text) {
  Rows row(text, find_separator(text));
  std::optional<Rows> above, first_doubtful;
  int64_t title_line = -1;
  int count = 0;
  for (; count < most_rows_above_numbers && row.advance(); ++count) {
    if (holds_only_numbers(row)) {
      if (!above || !is_header(file, *above, row)) return lay_out(std::nullopt, row);
      if (is_doubtful_name(*above, title_line)) refuse_row(file, *above);
      return lay_out(above, row);
    }
    if (above) title_line = above->line();
    if (!first_doubtful && could_be_data(row)) first_doubtful = row;
    above = row;
  }
  if (first_doubtful) refuse_row(file, *first_doubtful);
  if (count == 0) file.refuse("the file is empty");
  if (count > 1) file.refuse("there is no row of numbers", "NNM reads CSV, NPY and IDX files");
  return lay_out(above, std::nullopt);
}

void refuse_cell(const InputFile& file, const Rows& row, size_t column) {
  if (column >= row.width() || row.cells()[column].empty()) {
    file.refuse(row.line(), fmt::format("column {} has no value", column + 1),
                "give every row a number in each column");
  }
  file.refuse(row.line(), fmt::format("{} in column {} is not a number", show_text(row.cells()[column]), column + 1),
              "keep only numbers, without units, below one header row of names");
}

}  // namespace nnm::runtime::formats
