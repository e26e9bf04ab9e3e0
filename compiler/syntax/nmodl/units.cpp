#include "compiler/syntax/nmodl/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numbers>

#include "compiler/syntax/unit_names.h"

namespace nnm::nmodl {
namespace {

constexpr double avogadro = 6.02214076e23, electron_charge = 1.602176634e-19, boltzmann = 1.380649e-23;

struct Word {
  std::string_view text;
  std::string_view symbol;  ///< NNM's, if it has one.
  double size;
};
constexpr auto prefixes = std::to_array<Word>({{"", "", 1},
                                               {"giga", "G", 1e9},
                                               {"mega", "M", 1e6},
                                               {"meg", "M", 1e6},
                                               {"kilo", "k", 1e3},
                                               {"centi", "c", 1e-2},
                                               {"milli", "m", 1e-3},
                                               {"micro", "u", 1e-6},
                                               {"nano", "n", 1e-9},
                                               {"pico", "p", 1e-12},
                                               {"femto", "f", 1e-15}});
constexpr auto words = std::to_array<Word>({{"volt", "V", 1},
                                            {"amp", "A", 1},
                                            {"ampere", "A", 1},
                                            {"siemens", "S", 1},
                                            {"mho", "S", 1},
                                            {"ohm", "ohm", 1},
                                            {"farad", "F", 1},
                                            {"sec", "s", 1},
                                            {"second", "s", 1},
                                            {"meter", "m", 1},
                                            {"micron", "um", 1e-6},
                                            {"liter", "L", 1e-3},
                                            {"molar", "M", 1e3},
                                            {"kelvin", "K", 1},
                                            {"degk", "K", 1},
                                            {"degc", "degC", 1},
                                            {"coul", "coulomb", 1},
                                            {"coulomb", "coulomb", 1},
                                            {"joule", "joule", 1},
                                            {"mole", "mol", avogadro},
                                            {"avogadro", "", avogadro},
                                            {"faraday", "", electron_charge* avogadro},
                                            {"e", "", electron_charge},
                                            {"k", "", boltzmann},
                                            {"boltzmann", "", boltzmann},
                                            {"pi", "", std::numbers::pi}});

struct Meaning {
  std::string symbol;
  double size;
};

/// Of a word such as `millivolts` or `umho`, or of one of NNM's own names.
std::optional<Meaning> meaning_of(const std::string& name) {
  for (const Word& prefix : prefixes)
    for (const std::string_view start : {prefix.text, prefix.symbol}) {
      if (!name.starts_with(start)) continue;
      const std::string rest = boost::to_lower_copy(name.substr(start.size()));
      for (const Word& word : words)
        if (word.text.size() == 1 ? name == word.text : rest == word.text || rest == fmt::format("{}s", word.text))
          return Meaning{word.symbol.empty() ? "" : fmt::format("{}{}", prefix.symbol, word.symbol),
                         prefix.size * word.size};
    }
  const auto own = syntax::parse_unit_name(name);
  if (!own) return std::nullopt;
  const auto* base = std::ranges::find(words, own->base, &Word::symbol);
  if (base == words.end()) return std::nullopt;
  return Meaning{name, base->size * std::pow(10.0, own->power_of_ten)};
}

struct Product {
  double number = 1;
  std::vector<ast::UnitFactor> factors;
};

/// In `ms-1`. NEURON takes it to multiply by 1, and the file's author means a power.
enum class Minus : uint8_t { Multiplies, NegatesPower };

/// Spaces and `-` multiply, all that follows a `/` divides, and a digit after a name is its power.
std::optional<Product> split(const std::string& unit, Minus minus) {
  Product product;
  int sign = 1;
  const auto is_letter = [](char each) { return std::isalpha(static_cast<unsigned char>(each)) != 0; };
  const auto is_digit = [](char each) { return each >= '0' && each <= '9'; };
  for (const char *next = unit.data(), *end = next + unit.size(); next != end;) {
    if (is_letter(*next)) {
      const char* start = std::exchange(next, std::find_if_not(next, end, is_letter));
      product.factors.push_back({{std::string(start, next)}, sign});
      if (*next == '^') ++next;
      if (minus == Minus::NegatesPower && *next == '-' && is_digit(next[1])) {
        product.factors.back().exponent *= -1;
        ++next;
      }
      if (is_digit(*next)) product.factors.back().exponent *= *next++ - '0';
    } else if (is_digit(*next) || *next == '.') {
      double number = 0;
      const auto [stop, fault] = std::from_chars(next, end, number);
      if (fault != std::errc() || (*stop == '-' && is_digit(stop[1]))) return std::nullopt;
      product.number *= std::pow(number, sign);
      next = stop;
    } else if (std::string_view("/ -*").find(*next) == std::string_view::npos) {
      return std::nullopt;
    } else if (*next++ == '/') {
      sign = -1;
    }
  }
  return product;
}

}  // namespace

double magnitude(const Name& unit) {
  const auto product = split(unit.text, Minus::Multiplies);
  if (!product || product->number == 0) refuse(unit.span, "this unit", "give the constant as a number");
  double size = product->number;
  for (const auto& [name, exponent] : product->factors) {
    const auto meaning = meaning_of(name.text);
    if (!meaning) refuse(unit.span, fmt::format("the unit `{}`", name.text), "give the constant as a number");
    size *= std::pow(meaning->size, exponent);
  }
  return size;
}

std::string nnm_unit(const std::string& unit, const std::function<bool(const std::string&)>& is_variable) {
  // Files define a molar as `1/liter`.
  auto product = split(unit == "milli/liter" ? "mM" : unit == "micro/liter" ? "uM" : unit, Minus::NegatesPower);
  if (!product || product->number != 1) return {};
  std::vector<ast::UnitFactor>& factors = product->factors;
  for (auto& [name, exponent] : factors) {
    name.text = meaning_of(name.text).value_or(Meaning{}).symbol;
    if (name.text == "degC" && (factors.size() > 1 || exponent != 1)) name.text = "K";
    if (exponent == 0 || !syntax::parse_unit_name(name.text)) return {};
  }
  const auto is_ambiguous = [&](const ast::UnitFactor& factor) {
    return factor.name.text.size() == 1 && is_variable(factor.name.text);
  };
  if (std::ranges::stable_partition(factors, is_ambiguous).begin() - factors.begin() > 1) return {};
  std::string text;
  for (const auto& [name, exponent] : factors) {
    const int shown = text.empty() ? exponent : std::abs(exponent);
    if (!text.empty()) text += exponent < 0 ? "/" : "*";
    text += shown == 1 ? name.text : fmt::format("{}^{}", name.text, shown);
  }
  return text;
}

}  // namespace nnm::nmodl
