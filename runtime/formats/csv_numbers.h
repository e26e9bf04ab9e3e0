#pragma once
#include <optional>
#include <string_view>

namespace nnm::runtime::formats {

/// The value of text that is a number as programs write it, and nothing else.
std::optional<double> parse_plain(std::string_view text);

/// The value of a cell whose decimal mark is `mark`, a point or a comma.
/// The other of the two, a space or an apostrophe may set thousands apart.
std::optional<double> parse_number(std::string_view cell, char mark);

/// Whether a cell is a number with one decimal mark or the other.
inline bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

}  // namespace nnm::runtime::formats
