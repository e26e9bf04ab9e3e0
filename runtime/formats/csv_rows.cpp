#include "runtime/formats/csv_rows.h"

#include <algorithm>
#include <array>

#include "runtime/formats/plain_numbers.h"

namespace nnm::runtime::formats {
namespace {

constexpr std::string_view no_break_space = "\u00A0";

bool ends_line(char character) { return character == '\n' || character == '\r'; }
bool is_blank(char character) { return character == ' ' || character == '\t'; }

std::string_view trim(std::string_view text) {
  while (!text.empty()) {
    if (is_blank(text.front())) {
      text.remove_prefix(1);
    } else if (is_blank(text.back())) {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size());
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(no_break_space.size());
    } else {
      break;
    }
  }
  return text;
}

/// The place of the quote that closes the one at the start of `text`, or 0 if none does.
size_t closing_quote(std::string_view text) {
  for (size_t quote = 1; (quote = text.find('"', quote)) != std::string_view::npos; quote += 2) {
    if (text.substr(quote, 2) != "\"\"") return quote;
  }
  return 0;
}

}  // namespace

bool Rows::advance() {
  empty_line_ = missing_line_ = hollow_line_ = 0;
  while (!rest_.empty()) {
    const bool is_quoted = rest_.front() == '"';
    cells_.clear();
    line_ = next_line_;
    if (rest_.front() == '#' && !marks_missing(rest_.substr(0, rest_.find_first_of(",;|\t\r\n ")))) {
      rest_.remove_prefix(std::ranges::find_if(rest_, ends_line) - rest_.begin());
    } else {
      for (cells_.push_back(take_cell()); !rest_.empty() && !ends_line(rest_.front()); cells_.push_back(take_cell())) {
        rest_.remove_prefix(1);
      }
    }
    take_line_end();
    if (width() > 0) return true;
    if (empty_line_ == 0 && !cells_.empty()) empty_line_ = line_;
    if (missing_line_ == 0 && is_quoted && cells_.size() == 1) missing_line_ = line_;
    if (hollow_line_ == 0 && separator_ != ' ' && cells_.size() > 1) hollow_line_ = line_;
  }
  return false;
}

size_t Rows::read_plain(size_t width, std::span<double> values) {
  size_t count = 0;
  for (; count + width <= values.size() && take_plain_row(rest_, separator_, values.subspan(count, width));
       count += width)
    ++next_line_;
  return count;
}

size_t Rows::width() const {
  size_t width = cells_.size();
  while (width > 0 && cells_[width - 1].empty()) --width;
  return width;
}

std::string_view Rows::take_cell() {
  const char separator = separator_, other_separator = separator == ' ' ? '\t' : separator;
  while (!rest_.empty() && is_blank(rest_.front()) && !(rest_.front() == '\t' && separator == '\t')) {
    rest_.remove_prefix(1);
  }
  const size_t quote = rest_.starts_with('"') ? closing_quote(rest_) : 0;
  size_t end = quote;
  while (end < rest_.size() && rest_[end] != separator && rest_[end] != other_separator && !ends_line(rest_[end])) {
    ++end;
  }
  const std::string_view cell = trim(rest_.substr(0, end));
  rest_.remove_prefix(end);
  if (quote == 0) return cell;
  next_line_ += std::ranges::count(cell, '\n');
  return cell.size() == quote + 1 ? trim(cell.substr(1, quote - 1)) : cell;
}

void Rows::take_line_end() {
  // A CRLF that was written to a text file on Windows has two CRs.
  if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\r\n") ? 3 : rest_.starts_with("\r\n") ? 2 : 1);
  ++next_line_;
}

bool marks_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 12> marks{"NA",   "N/A",  "n/a", "#N/A", "#NV",    "null",
                                                   "NULL", "None", "-",   "?",    "#NAME?", "\u2013"};
  const bool is_spreadsheet_error = cell.starts_with('#') && cell.ends_with('!');
  return is_spreadsheet_error || std::ranges::count(marks, cell) > 0;
}

}  // namespace nnm::runtime::formats
