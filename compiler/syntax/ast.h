// The syntax tree: what was written, with no names resolved.
#pragma once
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/diagnostics/sources.h"

namespace nnm::ast {

struct Name {
  std::string text;
  Span span;
};

struct Expr;
using ExprPtr = std::unique_ptr<Expr>;  ///< Null only where a comment says "optional".

/// One factor of a compound unit: `/cm^2` is `cm` to the -2.
struct UnitFactor {
  Name name;
  int exponent = 1;
};
struct Number {
  std::string digits;  ///< As written, so that a unit's prefix can shift it without rounding.
  std::vector<UnitFactor> unit;
};
/// Literal text, then optionally a value to show: `{value}` or `{value:.3f}`.
struct TextPiece {
  std::string text;
  ExprPtr value;
  std::string format;
};
struct Text {
  std::vector<TextPiece> pieces;
};
enum class UnaryOperator { Negate, Plus, Not };
struct Unary {
  UnaryOperator op;
  ExprPtr operand;
};
enum class BinaryOperator {
  Add,
  Subtract,
  Multiply,
  Divide,
  Power,
  MatrixProduct,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
  And,
  Or,
  Range,
};
struct Binary {
  BinaryOperator op;
  ExprPtr left, right;
};
struct Conditional {
  ExprPtr condition, if_true, if_false;
};
struct Argument {
  std::optional<Name> name;
  ExprPtr value;
};
struct Call {
  ExprPtr callee;
  std::vector<Argument> arguments;
};
struct Member {
  ExprPtr object;
  Name name;
};
/// Only as a subscript. All three are optional.
struct Slice {
  ExprPtr start, stop, step;
};
struct Index {
  ExprPtr object;
  std::vector<ExprPtr> subscripts;
};
struct Array {
  std::vector<ExprPtr> elements;
};

struct Expr {
  Span span;  ///< With its parentheses, if it has any.
  std::variant<Number, Text, Name, Unary, Binary, Conditional, Call, Member, Slice, Index, Array> node;
  bool parenthesised = false;

  template <class Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

template <class Node>
ExprPtr make_expression(Span span, Node node) {
  return std::make_unique<Expr>(Expr{span, std::move(node)});
}

struct Item;
/// Declarations, members and statements share one type; sema says which may stand where.
using Block = std::vector<Item>;

/// A name that is being declared, perhaps with indices: `link[i, j]`.
struct Label {
  Name name;
  std::vector<ExprPtr> indices;
};
struct Parameter {
  Name name;
  std::optional<Name> type;
  ExprPtr default_value;  ///< Optional.
};

/// A keyword and the expressions that follow it, separated by commas. Most take exactly one; `break` and
/// `continue` take none, `return` at most one, `assert` one or two, `write` two, and `with` and `reset` several.
struct Command {
  enum class Kind {
    Dt,
    Seed,
    Import,
    Copies,
    Method,
    Update,
    By,
    Where,
    Via,
    With,
    Refractory,
    Print,
    Assert,
    Write,
    Save,
    Restore,
    Reset,
    Enable,
    Disable,
    Minimize,
    Return,
    Break,
    Continue,
  };
  Kind kind;
  std::vector<ExprPtr> arguments;
};
struct Binding {
  enum class Kind { Param, State, Let, Var, Input };
  Kind kind;
  Label label;
  ExprPtr annotation;  ///< Optional: `int`, `bool`, or a unit written as an expression of unit names.
  ExprPtr value;       ///< Optional for `param` and `input`.
};
struct Function {
  Name name;
  std::vector<Parameter> parameters;
  ExprPtr body;
};
struct Procedure {
  Name name;
  std::vector<Parameter> parameters;
  Block body;
};
struct Definition {
  enum class Kind { Neuron, Synapse, Plasticity, Channel };
  Kind kind;
  Name name;
  Block members;
};
struct Population {
  Label label;
  Name model;
  std::vector<ExprPtr> shape;
  Block body;
};
struct Connect {
  std::optional<Label> label;
  ExprPtr source, target;
  bool both_ways = false;
  Block body;
};
struct Equation {
  ExprPtr variable;  ///< Without the prime.
  ExprPtr derivative;
};
struct Spike {
  enum class Kind { When, Crosses, AtRate };
  Kind kind;
  ExprPtr value;
  ExprPtr threshold;  ///< Optional: only for `crosses`.
  Block body;
};
struct Hold {
  std::vector<Name> variables;
  ExprPtr duration;
};
/// `on event [after time] { }`, or `every time { }` with the event `every`.
struct Handler {
  Name event;
  ExprPtr time;  ///< Optional.
  Block body;
};
struct Send {
  ExprPtr value;
  ExprPtr target;  ///< Optional.
};
struct Gate {
  Name name;
  Block body;
};
struct Transition {
  Name from, to;
  bool reversible = true;
  std::vector<ExprPtr> rates;
};
struct Scheme {
  std::vector<Transition> transitions;
};
struct Current {
  std::optional<Name> ion;
  ExprPtr value;
};
struct Compartment {
  Label label;
  ExprPtr shape;
  ExprPtr parent;  ///< Optional.
};
/// `in region, region` or `at point [where condition]`; by itself, a line of a `connect` block.
struct Placement {
  bool at_point = false;
  std::vector<ExprPtr> places;
  ExprPtr condition;  ///< Optional.
};
struct Membrane {
  std::vector<Argument> arguments;
  std::optional<Placement> placement;
};
struct Insert {
  std::vector<Argument> channels;
  std::optional<Placement> placement;
};
struct Assignment {
  ExprPtr target;
  std::optional<BinaryOperator> op;  ///< `Add` for `+=`.
  ExprPtr value;
};
/// An expression that stands alone, as a call does.
struct Evaluate {
  ExprPtr value;
};
struct If {
  ExprPtr condition;
  Block if_true, if_false;  ///< `else if` is an `If` alone in `if_false`.
};
struct For {
  Name variable;
  ExprPtr values;
  Block body;
};
struct While {
  ExprPtr condition;
  Block body;
};
/// `run duration` or `step [count]`.
struct Run {
  bool in_steps = false;
  ExprPtr amount;  ///< Optional for `step`.
  ExprPtr until;   ///< Optional.
};
struct Report {
  Label label;
  ExprPtr value;
};
struct Record {
  std::optional<Label> label;
  ExprPtr value;
  ExprPtr interval;  ///< Optional.
};
struct Learn {
  std::vector<ExprPtr> variables;
  ExprPtr optimiser;  ///< Optional.
  Block body;
};

struct Item {
  Span span;
  Span head;  ///< Its first token.
  std::string doc;
  std::variant<Command, Binding, Function, Procedure, Definition, Population, Connect, Equation, Spike, Hold, Handler,
               Send, Gate, Scheme, Current, Compartment, Placement, Membrane, Insert, Assignment, Evaluate, If, For,
               While, Run, Report, Record, Learn>
      node;

  template <class Node>
  const Node* as() const {
    return std::get_if<Node>(&node);
  }
};

}  // namespace nnm::ast
