#include "compiler/syntax/unit_names.h"

#include <fmt/core.h>

#include <array>

#include "compiler/diagnostics/diagnostics.h"

namespace nnm::syntax {
namespace {

struct Prefix {
  std::string_view text;
  int power_of_ten;
};

constexpr std::array<Prefix, 10> prefixes{
    {{"", 0}, {"m", -3}, {"u", -6}, {"n", -9}, {"p", -12}, {"k", 3}, {"M", 6}, {"c", -2}, {"G", 9}, {"f", -15}}};
constexpr std::array<std::string_view, 12> prefixed_bases{"s",  "V", "A", "S",   "F", "ohm",
                                                          "Hz", "m", "M", "mol", "L", "K"};
constexpr std::array<std::string_view, 5> plain_bases{"degC", "minute", "hour", "coulomb", "joule"};

struct Alias {
  std::string_view word;
  std::string_view unit;
};
constexpr auto aliases =
    std::to_array<Alias>({{"sec", "s"},     {"second", "s"},  {"volt", "V"},       {"amp", "A"},      {"ampere", "A"},
                          {"siemens", "S"}, {"mho", "S"},     {"farad", "F"},      {"hertz", "Hz"},   {"meter", "m"},
                          {"metre", "m"},   {"micron", "um"}, {"molar", "M"},      {"mole", "mol"},   {"liter", "L"},
                          {"litre", "L"},   {"kelvin", "K"},  {"celsius", "degC"}, {"min", "minute"}, {"hr", "hour"}});

/// Unicode has two of each sign, and keyboards give either.
std::string ascii_spelling(std::string_view name) {
  std::string spelling(name);
  for (const std::string_view micro : {"\u00B5", "\u03BC"}) {
    if (spelling.starts_with(micro)) spelling.replace(0, micro.size(), "u");
  }
  for (const std::string_view omega : {"\u03A9", "\u2126"}) {
    if (spelling.ends_with(omega)) spelling.replace(spelling.size() - omega.size(), omega.size(), "ohm");
  }
  return spelling;
}

}  // namespace

std::optional<UnitName> parse_unit_name(std::string_view name) {
  for (const std::string_view base : plain_bases) {
    if (name == base) return UnitName{base};
  }
  const std::string spelling = ascii_spelling(name);
  for (const Prefix& prefix : prefixes) {
    if (!spelling.starts_with(prefix.text)) continue;
    for (const std::string_view base : prefixed_bases) {
      if (std::string_view(spelling).substr(prefix.text.size()) == base) return UnitName{base, prefix.power_of_ten};
    }
  }
  return std::nullopt;
}

const std::vector<std::string>& unit_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all(plain_bases.begin(), plain_bases.end());
    for (const Prefix& prefix : prefixes) {
      for (const std::string_view base : prefixed_bases) all.push_back(std::string(prefix.text).append(base));
    }
    return all;
  }();
  return names;
}

std::string suggest_unit(std::string_view name) {
  std::string_view singular = name;
  if (singular.ends_with('s')) singular.remove_suffix(1);
  for (const Alias& alias : aliases) {
    for (const std::string_view word : {name, singular}) {
      if (!word.ends_with(alias.word)) continue;
      const std::string unit = std::string(word.substr(0, word.size() - alias.word.size())).append(alias.unit);
      if (parse_unit_name(unit)) return fmt::format("did you mean `{}`?", unit);
    }
  }
  return did_you_mean(name, unit_names());
}

}  // namespace nnm::syntax
