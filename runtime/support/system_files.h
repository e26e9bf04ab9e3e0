// Reading the limits that Linux gives as text, under /proc and /sys.
#pragma once
#include <fstream>
#include <limits>
#include <optional>
#include <string>

namespace nnm::runtime {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The number that follows the word `label` in a file, or that starts the file if there is no label.
inline std::optional<double> read_number(const std::string& path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; word != label && file >> word;) {
  }
  double number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace nnm::runtime
