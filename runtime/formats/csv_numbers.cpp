#include "runtime/formats/csv_numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

namespace nnm::runtime::formats {
namespace {

constexpr std::string_view digits = "0123456789";

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_number(std::string_view cell, char mark) {
  if (mark == '.') {
    if (const std::optional<double> value = parse_plain(cell)) return value;
  }
  const std::array<std::string_view, 6> group_marks{mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
  std::string plain = take(cell, "-") || take(cell, "\u2212") ? "-" : "";
  if (plain.empty() && !cell.starts_with("+-")) take(cell, "+");
  const std::string_view leading = take_digits(cell);
  plain += leading;
  if (!leading.empty() && leading.size() <= 3 && leading.front() != '0') {
    while (std::ranges::any_of(group_marks, [&](std::string_view group_mark) { return take(cell, group_mark); })) {
      const std::string_view group = take_digits(cell);
      if (group.size() != 3) return std::nullopt;
      plain += group;
    }
  }
  if (take(cell, {&mark, 1})) plain += '.';
  return cell.find('.') == std::string_view::npos ? parse_plain(plain += cell) : std::nullopt;
}

}  // namespace nnm::runtime::formats
