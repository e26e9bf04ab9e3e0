// Finds where the numbers of a table begin, and how its cells are set apart.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "runtime/formats/csv_rows.h"
#include "runtime/formats/input_file.h"

namespace nnm::runtime::formats {

struct Layout {
  std::optional<Rows> first_row;  ///< Of numbers. Absent if the file is a header alone.
  std::vector<size_t> columns;    ///< The places of the cells in use: a spreadsheet may leave columns empty.
  std::vector<std::string> names;
};

/// The row above the first row of numbers is the header, and any above that are titles.
/// A row that could be data with a mistake in it is refused, never passed over.
Layout find_layout(const InputFile& file, std::string_view text);

[[noreturn]] void refuse_cell(const InputFile& file, const Rows& row, size_t column);

}  // namespace nnm::runtime::formats
