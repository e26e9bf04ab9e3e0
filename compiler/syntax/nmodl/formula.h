// Values as expressions of a mechanism's variables. Equal expressions are one node, so pointers compare them.
#pragma once
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace nnm::nmodl {

struct Node;
using Formula = const Node*;

struct Node {
  enum class Kind : uint8_t {
    Number,
    Leaf,
    Argument,  ///< Of the function whose body this is in.
    Operator,  ///< Under NNM's sign, or `if` with three operands.
    Builtin,
    Function,  ///< The operands are the body, the `Argument`s in it, and then a value for each.
  };
  Kind kind;
  std::string text;
  std::vector<Formula> operands;

  double sample = 0;              ///< Its value at rest, with the parameters' defaults.
  bool is_known = false;          ///< Whether `sample` is its only value.
  bool is_setting = true;         ///< Whether it stays the same throughout a run.
  bool is_per_event = false;      ///< Whether it depends on a connection, and not only on the channel.
  bool has_argument = false;      ///< Whether it means nothing outside a function's body.
  int depth = 1, size = 1;        ///< As a tree. The size stops growing once it is large.
  mutable std::string hint;       ///< The first variable to have held it.
  mutable bool is_shown = false;  ///< Whether that makes it worth a `let`, even for one use.

  bool is(double number) const { return is_known && sample == number; }
  bool is_test() const;
  /// Of a `Function`.
  std::span<const Formula> arguments() const { return std::span(operands).subspan(1, operands.size() / 2); }
  std::span<const Formula> given() const { return std::span(operands).last(operands.size() / 2); }
};

/// A constant, plus a multiple of each of some unknowns.
struct LinearForm {
  Formula constant;
  std::vector<Formula> slopes;
};

class Formulas {
 public:
  Formula number(double value);
  /// Takes the facts about a leaf or an argument from the first of its name.
  Formula leaf(Node node);
  Formula apply(const std::string& sign, std::vector<Formula> operands);
  /// Null if NNM has no function of this name for so many arguments.
  Formula builtin(const std::string& name, std::vector<Formula> arguments);
  Formula call(const std::string& name, Formula body, std::span<const Formula> arguments,
               std::span<const Formula> given);

  Formula add(Formula a, Formula b) { return apply("+", {a, b}); }
  Formula subtract(Formula a, Formula b) { return apply("-", {a, b}); }
  Formula multiply(Formula a, Formula b) { return apply("*", {a, b}); }
  Formula divide(Formula a, Formula b) { return apply("/", {a, b}); }
  /// NMODL has only numbers, and NNM's conditions are not numbers.
  Formula as_test(Formula value);
  Formula as_number(Formula value);

  /// `replaced` holds what some leaves become, and gains what becomes of the formulas above them.
  Formula substitute(Formula value, std::map<Formula, Formula>& replaced);

  size_t size() const { return nodes_.size(); }

 private:
  Formula intern(Node node);
  Formula shortcut(const std::string& sign, std::span<const Formula> operands);

  std::deque<Node> nodes_;
  std::map<std::tuple<Node::Kind, std::string, std::vector<Formula>>, Formula> known_;
};

bool is_builtin(const std::string& name);

/// Suggests a name for it, unless it has one.
void suggest_name(Formula value, const std::string& name, bool is_shown);

/// Each node under these, once, and after its operands.
std::vector<Formula> reachable(std::span<const Formula> roots);

/// Nothing if it is not linear in these leaves.
std::optional<LinearForm> linear_form(Formulas& formulas, Formula value, std::span<const Formula> unknowns);
/// The unknowns that make each form 0, or nothing if the samples show no single answer.
std::optional<std::vector<Formula>> solve_linear(Formulas& formulas, std::vector<LinearForm> rows);
/// The same for the products and quotients of mass action, by Newton's method from `guess`. It takes a few more steps
/// than the samples need, and the answer is NaN wherever those are too few. Gives nothing if the samples never settle.
std::optional<std::vector<Formula>> solve_by_newton(Formulas& formulas, std::span<const Formula> residuals,
                                                    std::span<const Formula> unknowns, std::vector<Formula> guess);

}  // namespace nnm::nmodl
