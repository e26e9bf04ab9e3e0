#include "compiler/syntax/nmodl/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace nnm::nmodl {
namespace {

using Kind = Node::Kind;
using Numbers = const std::vector<double>&;

constexpr int large_size = 1000;

double truth(bool holds) { return holds ? 1 : 0; }

/// By name and number of operands.
const std::map<std::pair<std::string, size_t>, double (*)(Numbers)>& operations() {
  static const std::map<std::pair<std::string, size_t>, double (*)(Numbers)> table{
      {{"+", 2}, [](Numbers x) { return x[0] + x[1]; }},
      {{"-", 2}, [](Numbers x) { return x[0] - x[1]; }},
      {{"*", 2}, [](Numbers x) { return x[0] * x[1]; }},
      {{"/", 2}, [](Numbers x) { return x[0] / x[1]; }},
      {{"^", 2}, [](Numbers x) { return std::pow(x[0], x[1]); }},
      {{"-", 1}, [](Numbers x) { return -x[0]; }},
      {{"<", 2}, [](Numbers x) { return truth(x[0] < x[1]); }},
      {{"<=", 2}, [](Numbers x) { return truth(x[0] <= x[1]); }},
      {{">", 2}, [](Numbers x) { return truth(x[0] > x[1]); }},
      {{">=", 2}, [](Numbers x) { return truth(x[0] >= x[1]); }},
      {{"==", 2}, [](Numbers x) { return truth(x[0] == x[1]); }},
      {{"!=", 2}, [](Numbers x) { return truth(x[0] != x[1]); }},
      {{"and", 2}, [](Numbers x) { return x[0] * x[1]; }},
      {{"or", 2}, [](Numbers x) { return std::max(x[0], x[1]); }},
      {{"not", 1}, [](Numbers x) { return 1 - x[0]; }},
      {{"if", 3}, [](Numbers x) { return x[0] != 0 ? x[1] : x[2]; }},
      {{"abs", 1}, [](Numbers x) { return std::abs(x[0]); }},
      {{"atan2", 2}, [](Numbers x) { return std::atan2(x[0], x[1]); }},
      {{"ceil", 1}, [](Numbers x) { return std::ceil(x[0]); }},
      {{"cos", 1}, [](Numbers x) { return std::cos(x[0]); }},
      {{"cosh", 1}, [](Numbers x) { return std::cosh(x[0]); }},
      {{"erf", 1}, [](Numbers x) { return std::erf(x[0]); }},
      {{"exp", 1}, [](Numbers x) { return std::exp(x[0]); }},
      {{"expm1", 1}, [](Numbers x) { return std::expm1(x[0]); }},
      {{"exprel", 1}, [](Numbers x) { return x[0] == 0 ? 1 : std::expm1(x[0]) / x[0]; }},
      {{"floor", 1}, [](Numbers x) { return std::floor(x[0]); }},
      {{"log", 1}, [](Numbers x) { return std::log(x[0]); }},
      {{"log10", 1}, [](Numbers x) { return std::log10(x[0]); }},
      {{"max", 2}, [](Numbers x) { return std::max(x[0], x[1]); }},
      {{"min", 2}, [](Numbers x) { return std::min(x[0], x[1]); }},
      {{"sin", 1}, [](Numbers x) { return std::sin(x[0]); }},
      {{"sqrt", 1}, [](Numbers x) { return std::sqrt(x[0]); }},
      {{"tan", 1}, [](Numbers x) { return std::tan(x[0]); }},
      {{"tanh", 1}, [](Numbers x) { return std::tanh(x[0]); }},
  };
  return table;
}

double sample_of(const Node& node, const std::map<Formula, double>& bound);

/// Functions' bodies are small, so this need remember nothing.
double sample_within(Formula value, const std::map<Formula, double>& bound) {
  if (!value->has_argument || bound.empty()) return value->sample;
  return value->kind == Kind::Argument ? bound.at(value) : sample_of(*value, bound);
}

double sample_of(const Node& node, const std::map<Formula, double>& bound) {
  if (node.kind == Kind::Function) {
    std::map<Formula, double> inner;
    for (size_t k = 0; k < node.given().size(); ++k) inner[node.arguments()[k]] = sample_within(node.given()[k], bound);
    return sample_within(node.operands[0], inner);
  }
  std::vector<double> values;
  values.reserve(node.operands.size());
  for (const Formula operand : node.operands) values.push_back(sample_within(operand, bound));
  return operations().at({node.text, values.size()})(values);
}

void collect(Formula value, std::set<Formula>& seen, std::vector<Formula>& order) {
  if (!seen.insert(value).second) return;
  for (const Formula operand : value->operands) collect(operand, seen, order);
  order.push_back(value);
}

}  // namespace

bool Node::is_test() const {
  return kind == Kind::Operator && text != "if" && text.find_first_of("+-*/^") == std::string::npos;
}

Formula Formulas::intern(Node node) {
  const auto [entry, is_new] = known_.try_emplace({node.kind, node.text, node.operands});
  if (!is_new) return entry->second;
  if (!node.operands.empty()) {
    node.sample = sample_of(node, {});
    node.is_known = std::ranges::all_of(node.operands, &Node::is_known);
    node.is_setting = std::ranges::all_of(node.operands, &Node::is_setting);
    node.is_per_event = std::ranges::any_of(node.operands, &Node::is_per_event);
    node.has_argument = std::ranges::any_of(
        node.kind == Kind::Function ? node.given() : std::span<const Formula>(node.operands), &Node::has_argument);
  }
  for (const Formula operand : node.operands) {
    node.depth = std::max(node.depth, operand->depth + 1);
    node.size = std::min(node.size + operand->size, large_size);
  }
  return entry->second = &nodes_.emplace_back(std::move(node));
}

Formula Formulas::number(double value) {
  if (value < 0) return apply("-", {number(-value)});
  return intern({.kind = Kind::Number, .text = fmt::to_string(std::abs(value)), .sample = value, .is_known = true});
}

Formula Formulas::leaf(Node node) { return intern(std::move(node)); }

/// Leaves out what changes nothing, so that sums and products can start from 0 and 1.
Formula Formulas::shortcut(const std::string& sign, std::span<const Formula> operands) {
  const Formula a = operands.front(), b = operands.back();
  const auto is_plain_one = [](Formula value) { return value->kind == Kind::Number && value->is(1); };
  const auto is_negation = [](Formula value) { return value->text == "-" && value->operands.size() == 1; };
  if (sign == "if") return a->is_known ? operands[a->is(0) ? 2 : 1] : operands[1] == b ? b : nullptr;
  if (operands.size() == 1) return sign == "-" && is_negation(a) ? a->operands[0] : nullptr;
  if ((sign == "+" || sign == "-") && b->is(0)) return a;
  if (sign == "+" && a->is(0)) return b;
  if (sign == "-" && a->is(0)) return apply("-", {b});
  if (sign == "-" && a == b) return number(0);
  if (((sign == "*" || sign == "/") && a->is(0)) || (sign == "*" && b->is(0))) return number(0);
  if ((sign == "*" || sign == "/" || sign == "^") && is_plain_one(b)) return a;
  return sign == "*" && is_plain_one(a) ? b : nullptr;
}

Formula Formulas::apply(const std::string& sign, std::vector<Formula> operands) {
  const bool is_logic = sign == "and" || sign == "or" || sign == "not";
  for (Formula& operand : operands)
    operand = is_logic || (sign == "if" && &operand == operands.data()) ? as_test(operand) : as_number(operand);
  if (const Formula simpler = shortcut(sign, operands)) return simpler;
  const Formula made = intern({.kind = Kind::Operator, .text = sign, .operands = std::move(operands)});
  return made->is(0) && !made->is_test() ? number(0) : made;
}

Formula Formulas::builtin(const std::string& name, std::vector<Formula> arguments) {
  if (!operations().contains({name, arguments.size()}) || name == "and" || name == "or" || name == "not")
    return nullptr;
  return intern({.kind = Kind::Builtin, .text = name, .operands = std::move(arguments)});
}

Formula Formulas::call(const std::string& name, Formula body, std::span<const Formula> arguments,
                       std::span<const Formula> given) {
  std::vector<Formula> operands{body};
  for (const auto list : {arguments, given}) operands.insert(operands.end(), list.begin(), list.end());
  return intern({.kind = Kind::Function, .text = name, .operands = std::move(operands)});
}

Formula Formulas::as_test(Formula value) { return value->is_test() ? value : apply("!=", {value, number(0)}); }

Formula Formulas::as_number(Formula value) {
  return value->is_test() ? apply("if", {value, number(1), number(0)}) : value;
}

Formula Formulas::substitute(Formula value, std::map<Formula, Formula>& replaced) {
  if (const auto found = replaced.find(value); found != replaced.end()) return found->second;
  std::vector<Formula> operands = value->operands;
  for (Formula& operand : operands) operand = substitute(operand, replaced);
  if (operands == value->operands) return replaced[value] = value;
  const Formula made = value->kind == Kind::Operator
                           ? apply(value->text, std::move(operands))
                           : intern({.kind = value->kind, .text = value->text, .operands = std::move(operands)});
  if (!value->hint.empty()) suggest_name(made, value->hint, value->is_shown);
  return replaced[value] = made;
}

bool is_builtin(const std::string& name) {
  return operations().contains({name, 1}) || operations().contains({name, 2});
}

void suggest_name(Formula value, const std::string& name, bool is_shown) {
  if (value->is_shown || value->operands.empty()) return;
  if (is_shown || value->hint.empty()) value->hint = name;
  value->is_shown = is_shown;
}

std::vector<Formula> reachable(std::span<const Formula> roots) {
  std::set<Formula> seen;
  std::vector<Formula> order;
  for (const Formula root : roots) collect(root, seen, order);
  return order;
}

}  // namespace nnm::nmodl
