// One line for each item, with its block indented below it, and expressions in prefix form.
#include <fmt/format.h>

#include <array>

#include "compiler/syntax/item_keywords.h"
#include "compiler/syntax/parse.h"

namespace nnm::syntax {
namespace {

constexpr auto unary_signs = std::to_array<std::string_view>({"-", "+", "not"});
constexpr auto binary_signs = std::to_array<std::string_view>(
    {"+", "-", "*", "/", "^", "@", "<", "<=", ">", ">=", "==", "!=", "and", "or", ".."});

std::string_view sign(ast::BinaryOperator op) { return binary_signs[static_cast<size_t>(op)]; }

class Printer {
 public:
  std::string text;

  void write(const ast::Expr& expression) {
    std::visit([this](const auto& node) { write(node); }, expression.node);
  }

  void lines(const ast::Block& block) {
    for (const ast::Item& item : block) {
      if (!item.doc.empty()) line("doc", fmt::format("{:?}", item.doc));
      std::visit([this](const auto& node) { print(node); }, item.node);
    }
  }

 private:
  /// A part that is shown after its keyword, and only if it is there.
  struct Clause {
    std::string_view keyword;
    const ast::ExprPtr& value;
  };

  // Each `part` writes a space and then the value, or nothing for one that is absent.
  template <class Value>
  void part(const Value& value) {
    text += ' ';
    write(value);
  }
  template <class Value>
  void part(const std::vector<Value>& values) {
    for (const Value& value : values) part(value);
  }
  template <class Value>
  void part(const std::optional<Value>& value) {
    if (value) part(*value);
  }
  void part(const ast::ExprPtr& value) {
    if (value) part(*value);
  }
  void part(const Clause& clause) {
    if (clause.value) parts(clause.keyword, clause.value);
  }
  template <class... Parts>
  void parts(const Parts&... values) {
    (part(values), ...);
  }
  template <class Head, class... Parts>
  void list(const Head& head, const Parts&... values) {
    text += '(';
    write(head);
    parts(values...);
    text += ')';
  }
  template <class... Parts>
  void line(std::string_view head, const Parts&... values) {
    text.append(2 * depth_, ' ').append(head);
    parts(values...);
    text += '\n';
  }
  void nested(const ast::Block& block) {
    ++depth_;
    lines(block);
    --depth_;
  }

  void write(std::string_view word) { text += word; }
  void write(const ast::Name& name) { text += name.text; }
  void write(const ast::Number& number) {
    text += number.digits;
    for (const ast::UnitFactor& factor : number.unit) {
      text.append(&factor == &number.unit.front() ? "[" : " ").append(factor.name.text);
      if (factor.exponent != 1) text += fmt::format("^{}", factor.exponent);
    }
    if (!number.unit.empty()) text += ']';
  }
  void write(const ast::TextPiece& piece) {
    text += fmt::format("{:?}", piece.text);
    part(piece.value);
    if (!piece.format.empty()) text += ':' + piece.format;
  }
  void write(const ast::Text& node) { list("text", node.pieces); }
  void write(const ast::Unary& node) { list(unary_signs[static_cast<size_t>(node.op)], node.operand); }
  void write(const ast::Binary& node) { list(sign(node.op), node.left, node.right); }
  void write(const ast::Conditional& node) { list("if", node.condition, node.if_true, node.if_false); }
  void write(const ast::Argument& argument) {
    if (argument.name) text += argument.name->text + '=';
    write(*argument.value);
  }
  void write(const ast::Call& node) { list("call", node.callee, node.arguments); }
  void write(const ast::Member& node) {
    write(*node.object);
    text += '.' + node.name.text;
  }
  void write(const ast::Slice& node) {
    list("slice", Clause{"from", node.start}, Clause{"to", node.stop}, Clause{"by", node.step});
  }
  void write(const ast::Index& node) { list("index", node.object, node.subscripts); }
  void write(const ast::Array& node) { list("array", node.elements); }
  void write(const ast::Label& label) { label.indices.empty() ? write(label.name) : list(label.name, label.indices); }
  void write(const ast::Parameter& node) { list(node.name, node.type, Clause{"=", node.default_value}); }
  void write(const ast::Placement& node) {
    list(node.at_point ? "at" : "in", node.places, Clause{"where", node.condition});
  }

  void print(const ast::Command& node) { line(keyword(node.kind), node.arguments); }
  void print(const ast::Binding& node) {
    line(keyword(node.kind), node.label, Clause{":", node.annotation}, Clause{"=", node.value});
  }
  void print(const ast::Function& node) { line("fn", node.name, node.parameters, "=", node.body); }
  void print(const ast::Procedure& node) {
    line("proc", node.name, node.parameters);
    nested(node.body);
  }
  void print(const ast::Definition& node) {
    line(keyword(node.kind), node.name);
    nested(node.members);
  }
  void print(const ast::Population& node) {
    line("population", node.label, ":", node.model, node.shape);
    nested(node.body);
  }
  void print(const ast::Connect& node) {
    line("connect", node.label, node.source, node.both_ways ? "<->" : "->", node.target);
    nested(node.body);
  }
  void print(const ast::Equation& node) { line("equation", node.variable, node.derivative); }
  void print(const ast::Spike& node) {
    line(node.kind == ast::Spike::Kind::AtRate ? "spike at rate" : "spike when", node.value,
         Clause{"crosses", node.threshold});
    nested(node.body);
  }
  void print(const ast::Hold& node) { line("hold", node.variables, "for", node.duration); }
  void print(const ast::Handler& node) {
    line("on", node.event, node.time);
    nested(node.body);
  }
  void print(const ast::Send& node) { line("send", node.value, Clause{"to", node.target}); }
  void print(const ast::Gate& node) {
    line("gate", node.name);
    nested(node.body);
  }
  void print(const ast::Scheme& node) {
    line("scheme");
    for (const ast::Transition& each : node.transitions) {
      line("  transition", each.from, each.reversible ? "<->" : "->", each.to, each.rates);
    }
  }
  void print(const ast::Current& node) { line("current", node.ion, node.value); }
  void print(const ast::Compartment& node) { line("compartment", node.label, node.shape, Clause{"from", node.parent}); }
  void print(const ast::Placement& node) { line("place", node); }
  void print(const ast::Membrane& node) { line("membrane", node.arguments, node.placement); }
  void print(const ast::Insert& node) { line("insert", node.channels, node.placement); }
  void print(const ast::Assignment& node) {
    line("assign", node.target, fmt::format("{}=", node.op ? sign(*node.op) : ""), node.value);
  }
  void print(const ast::Evaluate& node) { line("evaluate", node.value); }
  void print(const ast::If& node) {
    line("if", node.condition);
    nested(node.if_true);
    if (!node.if_false.empty()) line("else");
    nested(node.if_false);
  }
  void print(const ast::For& node) {
    line("for", node.variable, "in", node.values);
    nested(node.body);
  }
  void print(const ast::While& node) {
    line("while", node.condition);
    nested(node.body);
  }
  void print(const ast::Run& node) { line(node.in_steps ? "step" : "run", node.amount, Clause{"until", node.until}); }
  void print(const ast::Report& node) { line("report", node.label, "=", node.value); }
  void print(const ast::Record& node) { line("record", node.label, node.value, Clause{"every", node.interval}); }
  void print(const ast::Learn& node) {
    line("learn", node.variables, Clause{"with", node.optimiser});
    nested(node.body);
  }

  size_t depth_ = 0;
};

}  // namespace

std::string print(const ast::Block& file) {
  Printer printer;
  printer.lines(file);
  return std::move(printer.text);
}

std::string print(const ast::Expr& expression) {
  Printer printer;
  printer.write(expression);
  return std::move(printer.text);
}

}  // namespace nnm::syntax
