// Finds the name that the modeller probably meant.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/diagnostics/utf8.h"

namespace nnm {
namespace {

// A change of case is the likeliest slip, so it costs less than any other edit.
constexpr size_t case_cost = 1;
constexpr size_t edit_cost = 4;
constexpr size_t longest_name = 100;

char lower_case(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

size_t substitution_cost(char from, char to) {
  if (from == to) return 0;
  return lower_case(from) == lower_case(to) ? case_cost : edit_cost;
}

/// The edit distance in which swapping two neighbours is one edit.
size_t distance(std::string_view from, std::string_view to) {
  std::vector<size_t> older(to.size() + 1);
  std::vector<size_t> previous(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  for (size_t j = 0; j <= to.size(); ++j) row[j] = j * edit_cost;
  for (size_t i = 1; i <= from.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i * edit_cost;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({previous[j] + edit_cost, row[j - 1] + edit_cost,
                         previous[j - 1] + substitution_cost(from[i - 1], to[j - 1])});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + edit_cost);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view name, std::span<const std::string> candidates) {
  if (name.size() > longest_name) return {};
  // One edit for every three characters, so that `x` does not suggest `y`.
  const size_t allowed_edits = count_characters(name) / 3;
  size_t best_distance = (allowed_edits + 1) * edit_cost;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() > name.size() + allowed_edits) continue;
    if (const size_t found = distance(name, candidate); found < best_distance) {
      best_distance = found;
      best = &candidate;
    }
  }
  return best ? fmt::format("did you mean `{}`?", *best) : std::string();
}

}  // namespace nnm
