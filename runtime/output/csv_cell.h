#pragma once
#include <string>

namespace nnm::runtime {

/// Text as a cell of a CSV file, quoted so that a spreadsheet shows it as it is.
inline std::string as_cell(const std::string& text) {
  const bool looks_like_formula = text.find_first_of("=+-@") == 0;
  std::string cell = looks_like_formula ? "'" : "";
  for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
  return text.find_first_of(",\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace nnm::runtime
