#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace nnm::runtime::formats {

/// Walks over the rows of a table, passing over those that are empty or comments. A copy goes on from the same row.
class Rows {
 public:
  /// A space as `separator` stands for any run of blanks.
  Rows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next row, if there is one.
  bool advance();
  /// Passes over the next rows for as long as they are plain and fit, and gives how many values they held.
  size_t read_plain(size_t width, std::span<double> values);

  /// Without their outer quotes and blanks.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// How many cells there are up to the last that is not empty.
  size_t width() const;
  /// How many cells are not empty.
  size_t filled() const { return cells_.size() - std::ranges::count(cells_, ""); }
  int64_t line() const { return line_; }
  /// The first empty line that the last move passed over, or 0.
  int64_t empty_line() const { return empty_line_; }
  /// Likewise for a line that is `""`, which is how programs write a missing value in the only column.
  int64_t missing_line() const { return missing_line_; }
  /// Likewise for a line of nothing but separators, which is how they write a row of missing values.
  int64_t hollow_line() const { return hollow_line_; }
  char separator() const { return separator_; }

 private:
  std::string_view take_cell();
  void take_line_end();

  std::string_view rest_;
  char separator_;
  std::vector<std::string_view> cells_;
  int64_t line_ = 0;
  int64_t empty_line_ = 0, missing_line_ = 0, hollow_line_ = 0;
  int64_t next_line_ = 1;
};

/// Whether a cell is one of the ways in which programs mark a value as missing or failed.
bool marks_missing(std::string_view cell);

}  // namespace nnm::runtime::formats
