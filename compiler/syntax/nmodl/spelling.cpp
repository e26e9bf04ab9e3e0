#include "compiler/syntax/nmodl/spelling.h"

#include <fmt/format.h>

#include <algorithm>

namespace nnm::nmodl {
namespace {

using Kind = Node::Kind;

/// A smaller part that recurs is written out each time.
constexpr int largest_repeated = 8;
/// A larger part gets a line of its own, which keeps brackets far from NNM's limit.
constexpr int largest_line = 100;

}  // namespace

Spelling::Spelling()
    : taken_{"if", "then",        "else",     "not",  "and",     "or",   "v",   "t",    "dt",
             "in", "temperature", "diameter", "area", "current", "post", "pre", "noise"} {}

std::string Spelling::new_name(const std::string& wanted) {
  std::string stem = wanted;
  std::erase(stem, ']');
  std::ranges::replace(stem, '[', '_');
  std::ranges::replace(stem, ' ', '_');
  std::string name = stem;
  for (int& number = last_numbers_.try_emplace(stem, 1).first->second; !taken_.insert(name).second;)
    name = fmt::format("{}{}{}", stem, stem.ends_with('_') ? "" : "_", ++number);
  return name;
}

std::vector<Formula> Spelling::name_parts(std::span<const Formula> roots) {
  const std::vector<Formula> nodes = reachable(roots);
  std::map<Formula, int> uses, sizes;
  for (const Formula root : roots) ++uses[root];
  for (const Formula node : nodes)
    for (const Formula operand : node->operands) ++uses[operand];
  // An argument hides only what has its name, so the arguments of different functions may share one.
  std::map<std::string, std::string> arguments;
  for (const Formula node : nodes) {
    if (node->kind != Kind::Argument) continue;
    const auto [entry, is_new] = arguments.try_emplace(node->text.substr(0, node->text.find(' ')));
    if (is_new) entry->second = entry->first == "v" ? "v" : new_name(entry->first);
    names_[node] = entry->second;
  }
  std::vector<Formula> named;
  for (const Formula node : nodes) {
    if (node->kind == Kind::Function) {
      const auto [entry, is_new] = functions_.try_emplace({node->text, node->operands[0]});
      if (is_new) {
        entry->second = new_name(is_builtin(node->text) ? node->text + "_own" : node->text);
        calls_.push_back(node);
      }
    }
    if (node->operands.empty() || node->has_argument) continue;
    int& size = ++sizes[node];
    for (const Formula operand : node->kind == Kind::Function ? node->given() : std::span(node->operands))
      size += has_name(operand) || operand->operands.empty() ? 1 : sizes[operand];
    const bool recurs = uses[node] > 1 && size > (node->hint.empty() ? largest_repeated : 2);
    if (!has_name(node) && (recurs || (node->is_shown && size > 2) || size > largest_line))
      names_[node] = new_name(node->hint.empty() ? "part" : node->hint);
    if (has_name(node)) named.push_back(node);
  }
  return named;
}

std::string Spelling::at_least(Level level, const Text& text) {
  return text.level >= level ? text.text : fmt::format("({})", text.text);
}

Spelling::Text Spelling::write(Formula value, bool from_connection) const {
  if (!has_name(value)) return write_parts(value, from_connection);
  return {(from_connection && !value->is_per_event ? "post." : "") + names_.at(value), atom};
}

Spelling::Text Spelling::write_parts(Formula value, bool from_connection) const {
  if (value->kind == Kind::Number) return {value->text, atom};
  const bool is_function = value->kind == Kind::Function;
  std::vector<Text> parts;
  for (const Formula operand : is_function ? value->given() : std::span(value->operands))
    parts.push_back(write(operand, from_connection));
  const std::string& sign = value->text;
  if (value->kind != Kind::Operator) {
    std::vector<std::string> texts;
    texts.reserve(parts.size());
    for (const Text& part : parts) texts.push_back(part.text);
    return {
        fmt::format("{}({})", is_function ? functions_.at({sign, value->operands[0]}) : sign, fmt::join(texts, ", ")),
        atom};
  }
  if (sign == "if")
    return {fmt::format("if {} then {} else {}", parts[0].text, at_least(either, parts[1]), parts[2].text), choice};
  if (sign == "not") return {"not " + at_least(atom, parts[0]), negation};
  if (parts.size() == 1) return {"-" + at_least(power, parts[0]), minus};
  if (sign == "^") return {fmt::format("{}^{}", at_least(atom, parts[0]), at_least(atom, parts[1])), power};
  const Level level = sign == "or"                 ? either
                      : sign == "and"              ? both
                      : value->is_test()           ? comparison
                      : sign == "+" || sign == "-" ? sum
                                                   : product;
  const auto tighter = static_cast<Level>(level + 1);
  return {fmt::format("{} {} {}", at_least(level, parts[0]), sign, at_least(tighter, parts[1])), level};
}

std::string Spelling::use(Formula value, bool from_connection) const { return write(value, from_connection).text; }

std::string Spelling::define(Formula value) const { return write_parts(value, value->is_per_event).text; }

std::vector<std::string> Spelling::define_functions() const {
  std::vector<std::string> lines;
  for (const Formula call : calls_) {
    std::vector<std::string> arguments;
    for (const Formula argument : call->arguments()) arguments.push_back(names_.at(argument));
    lines.push_back(fmt::format("fn {}({}) = {}", functions_.at({call->text, call->operands[0]}),
                                fmt::join(arguments, ", "), use(call->operands[0])));
  }
  return lines;
}

std::string Spelling::times(const std::string& name, Formula factor) const {
  return factor->is(1) ? name : fmt::format("{} * {}", name, at_least(minus, write(factor, false)));
}

std::string Spelling::with_unit(Formula value, const std::string& unit, bool from_connection) const {
  const Text text = write(value, from_connection);
  if (unit.empty()) return text.text;
  if (value->kind == Kind::Number) return fmt::format("{} {}", text.text, unit);
  if (unit == "ms^-1") return at_least(product, text) + " / 1 ms";
  return fmt::format("{} * 1 {}", at_least(product, text), unit);
}

}  // namespace nnm::nmodl
