#include "compiler/sema/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "compiler/syntax/unit_names.h"

namespace nnm::sema {
namespace {

struct BaseUnit {
  std::string_view name;
  std::array<int, base_dimension_count> powers;  ///< Of s, m, kg, A, K and mol.
  int power_of_ten = 0;
  double factor = 1;
  double offset = 0;
};

// Of two with one dimension, the first is the one to show.
constexpr auto base_units = std::to_array<BaseUnit>({
    {"s", {1}},
    {"Hz", {-1}},
    {"m", {0, 1}},
    {"V", {-3, 2, 1, -1}},
    {"A", {0, 0, 0, 1}},
    {"S", {3, -2, -1, 2}},
    {"F", {4, -2, -1, 2}},
    {"ohm", {-3, 2, 1, -2}},
    {"K", {0, 0, 0, 0, 1}},
    {"mol", {0, 0, 0, 0, 0, 1}},
    {"M", {0, -3, 0, 0, 0, 1}, 3},
    {"L", {0, 3}, -3},
    {"coulomb", {1, 0, 0, 1}},
    {"joule", {-2, 2, 1}},
    {"minute", {1}, 0, 60},
    {"hour", {1}, 0, 3600},
    {celsius, {0, 0, 0, 0, 1}, 0, 1, 273.15},
});

BaseUnit look_up(std::string_view name) {
  const syntax::UnitName parsed = syntax::parse_unit_name(name).value_or(syntax::UnitName{base_units[0].name});
  BaseUnit unit = *std::ranges::find(base_units, parsed.base, &BaseUnit::name);
  unit.power_of_ten += parsed.power_of_ten;
  return unit;
}

Dimension dimension_of(const BaseUnit& unit) {
  Dimension dimension;
  for (int key = 0; key < base_dimension_count; ++key)
    if (unit.powers[key] != 0) dimension.emplace(key, unit.powers[key]);
  return dimension;
}

Dimension dimension_of(const Spelling& spelling) {
  Dimension dimension;
  for (const auto& [name, exponent] : spelling) dimension = multiply(dimension, dimension_of(look_up(name)), exponent);
  return dimension;
}

std::string text_of(const Spelling& spelling) {
  std::string above;
  std::string below;
  for (const auto& [name, exponent] : spelling) {
    const int64_t size = std::abs(exponent.numerator());
    std::string factor = name;
    if (exponent.denominator() != 1)
      factor += fmt::format("^({}/{})", size, exponent.denominator());
    else if (size != 1)
      factor += fmt::format("^{}", size);
    if (exponent.numerator() < 0)
      below += "/" + factor;
    else
      above += (above.empty() ? "" : "*") + factor;
  }
  return (above.empty() && !below.empty() ? "1" : above) + below;
}

runtime::Unit unit_of(const Spelling& spelling) {
  runtime::Unit unit{.name = text_of(spelling)};
  Exponent power_of_ten;
  for (const auto& [name, exponent] : spelling) {
    const BaseUnit base = look_up(name);
    power_of_ten += exponent * int64_t{base.power_of_ten};
    unit.factor *= std::pow(base.factor, boost::rational_cast<double>(exponent));
    if (spelling.size() == 1 && exponent == Exponent(1)) unit.offset = base.offset;
  }
  unit.power_of_ten = boost::rational_cast<int>(power_of_ten);
  unit.factor *= std::pow(10.0, boost::rational_cast<double>(power_of_ten - int64_t{unit.power_of_ten}));
  return unit;
}

const BaseUnit* named_unit(const Dimension& dimension) {
  const auto* found =
      std::ranges::find_if(base_units, [&](const auto& unit) { return dimension_of(unit) == dimension; });
  return found == base_units.end() ? nullptr : found;
}

Spelling si_spelling(Dimension dimension) {
  if (const BaseUnit* unit = named_unit(dimension)) return {{std::string(unit->name), 1}};
  // The language has no kilogram, so volts carry the mass.
  constexpr std::array<std::pair<int, const char*>, base_dimension_count> carriers{
      {{kilogram, "V"}, {ampere, "A"}, {metre, "m"}, {second, "s"}, {kelvin, "K"}, {mole, "mol"}}};
  Spelling spelling;
  for (const auto& [key, name] : carriers) {
    if (!dimension.contains(key)) continue;
    spelling.emplace_back(name, dimension[key]);
    dimension = multiply(dimension, dimension_of(look_up(name)), -spelling.back().second);
  }
  return spelling;
}

}  // namespace

Measure unit_measure(std::string_view name) { return {dimension_of(look_up(name)), {{std::string(name), 1}}}; }

bool is_celsius(const Measure& measure) { return measure.spelling == Spelling{{std::string(celsius), 1}}; }

double value_in_si(std::string_view digits, const Spelling& spelling) {
  const runtime::Unit unit = unit_of(spelling);
  const size_t mark = std::min(digits.find_first_of("eE"), digits.size());
  const double exponent = mark < digits.size() ? std::strtod(std::string(digits.substr(mark + 1)).c_str(), nullptr) : 0;
  const std::string shifted = fmt::format("{}e{:.0f}", digits.substr(0, mark), exponent + unit.power_of_ten);
  double value = exponent < 0 ? 0 : std::numeric_limits<double>::infinity();  // What is left if it is out of range.
  std::from_chars(shifted.data(), shifted.data() + shifted.size(), value);
  return value * unit.factor + unit.offset;
}

runtime::Unit display_unit(const Dimension& dimension, std::span<const Spelling> preferred) {
  if (dimension.empty()) return {};
  for (const Spelling& spelling : preferred)
    if (dimension_of(spelling) == dimension) return unit_of(spelling);
  return unit_of(si_spelling(dimension));
}

Spelling shorten(const Spelling& spelling) {
  if (spelling.size() == 1 && spelling[0].second == Exponent(1)) return spelling;
  const Dimension dimension = dimension_of(spelling);
  if (dimension.empty()) return {};
  const BaseUnit* base = named_unit(dimension);
  if (base == nullptr || base->name == "L") return spelling;
  if (base->name == "Hz") return {{"Hz", 1}};
  const runtime::Unit unit = unit_of(spelling);
  for (const std::string& name : syntax::unit_names()) {
    const BaseUnit candidate = look_up(name);
    if (candidate.name == base->name && candidate.power_of_ten == unit.power_of_ten) return {{name, 1}};
  }
  return {{std::string(base->name), 1}};
}

}  // namespace nnm::sema
