// Groups operands by the precedence of their operators.
#include <fmt/core.h>

#include "compiler/syntax/parse.h"
#include "compiler/syntax/tree_builder.h"

namespace nnm::syntax {
namespace {

using ast::BinaryOperator;

enum class Precedence { Conditional, Or, And, Not, Comparison, Range, Sum, Product, Sign, Power };

Precedence precedence(BinaryOperator op) {
  switch (op) {
    case BinaryOperator::Or: return Precedence::Or;
    case BinaryOperator::And: return Precedence::And;
    case BinaryOperator::Range: return Precedence::Range;
    case BinaryOperator::Add:
    case BinaryOperator::Subtract: return Precedence::Sum;
    case BinaryOperator::Multiply:
    case BinaryOperator::Divide:
    case BinaryOperator::MatrixProduct: return Precedence::Product;
    case BinaryOperator::Power: return Precedence::Power;
    default: return Precedence::Comparison;
  }
}

/// Whether a run of such operators nests, each inside the one before.
bool nests(Precedence precedence) {
  return precedence == Precedence::Not || precedence == Precedence::Sign || precedence == Precedence::Power;
}

}  // namespace

std::optional<BinaryOperator> binary_operator(TokenType type) {
  switch (type) {
    case Lexer::PLUS:
    case Lexer::PLUS_ASSIGN: return BinaryOperator::Add;
    case Lexer::MINUS:
    case Lexer::MINUS_ASSIGN: return BinaryOperator::Subtract;
    case Lexer::TIMES:
    case Lexer::TIMES_ASSIGN: return BinaryOperator::Multiply;
    case Lexer::OVER:
    case Lexer::OVER_ASSIGN: return BinaryOperator::Divide;
    case Lexer::POWER: return BinaryOperator::Power;
    case Lexer::MATRIX_TIMES: return BinaryOperator::MatrixProduct;
    case Lexer::LESS: return BinaryOperator::Less;
    case Lexer::LESS_EQUAL: return BinaryOperator::LessEqual;
    case Lexer::GREATER: return BinaryOperator::Greater;
    case Lexer::GREATER_EQUAL: return BinaryOperator::GreaterEqual;
    case Lexer::EQUAL: return BinaryOperator::Equal;
    case Lexer::NOT_EQUAL: return BinaryOperator::NotEqual;
    case Lexer::AND: return BinaryOperator::And;
    case Lexer::OR: return BinaryOperator::Or;
    case Lexer::RANGE: return BinaryOperator::Range;
    default: return std::nullopt;
  }
}

/// The shunting-yard algorithm. It does not recurse, so a long expression is measured before it can fill the stack.
class TreeBuilder::Grouper {
 public:
  explicit Grouper(TreeBuilder& builder) : builder_(builder) {}

  /// Takes a node that lacks only its last operand, which is to be stored in `*last`.
  void open(ast::ExprPtr node, ast::ExprPtr* last, Precedence precedence, int height) {
    if (nests(precedence) && ++nesting_ > max_nesting) builder_.reporter_.nested_too_deeply(node->span);
    builder_.check_depth(static_cast<int>(open_.size()), node->span);
    open_.push_back({std::move(node), last, precedence, height});
  }

  void operand(ast::ExprPtr value, int height) {
    value_ = std::move(value);
    height_ = height;
  }

  void binary(BinaryOperator op, Span where) {
    const Precedence own = precedence(op);
    while (!open_.empty() && open_.back().precedence >= own && own != Precedence::Power) {
      if (open_.back().precedence == own) check_chain(own, where);
      close();
    }
    const Span span = join(value_->span, where);
    ast::ExprPtr node = make_expression(span, ast::Binary{op, std::move(value_)});
    ast::ExprPtr* right = &std::get<ast::Binary>(node->node).right;
    open(std::move(node), right, own, height_);
  }

  ast::ExprPtr finish() {
    while (!open_.empty()) close();
    return std::move(value_);
  }
  int height() const { return height_; }

 private:
  struct Open {
    ast::ExprPtr node;
    ast::ExprPtr* last;
    Precedence precedence;
    int height;  ///< Of its other operands.
  };

  void close() {
    Open top = std::move(open_.back());
    open_.pop_back();
    if (nests(top.precedence)) --nesting_;
    top.node->span.end = value_->span.end;
    *top.last = std::move(value_);
    operand(std::move(top.node), std::max(height_, top.height) + 1);
    builder_.check_depth(height_, value_->span);
  }

  void check_chain(Precedence precedence, Span where) const {
    if (precedence == Precedence::Comparison) {
      builder_.reporter_.error(where, "chained-operator", "comparisons cannot be chained")
          .help("join them with `and`, as in `a < b and b < c`");
    } else if (precedence == Precedence::Range) {
      builder_.reporter_.error(where, "chained-operator", "a range has only a start and an end")
          .help("for steps other than 1, use the function `range`");
    }
  }

  TreeBuilder& builder_;
  std::vector<Open> open_;
  int nesting_ = 0;
  ast::ExprPtr value_;
  int height_ = 0;
};

void TreeBuilder::check_depth(int height, Span where) const {
  if (depth_ + height <= max_tree_depth) return;
  reporter_.give_up(where, "chain-too-long",
                    fmt::format("this chain of operations or branches is more than {} long", max_tree_depth),
                    "split it with `let`, or put the values in an array");
}

ast::ExprPtr TreeBuilder::expression(Parser::ExpressionContext* context) {
  if (context == nullptr) return nullptr;
  const int tallest_before = tallest_;
  Grouper grouper(*this);
  for (antlr4::tree::ParseTree* child : context->children) {
    if (auto* part = dynamic_cast<Parser::OperandContext*>(child)) {
      ast::ExprPtr value = operand(part, grouper);
      grouper.operand(std::move(value), tallest_);
    } else {
      const Token& sign = token(static_cast<antlr4::tree::TerminalNode*>(child)->getSymbol());
      grouper.binary(binary_operator(sign.type).value(), sign.span);
    }
  }
  ast::ExprPtr result = grouper.finish();
  tallest_ = std::max(tallest_before, grouper.height());
  return result;
}

/// Hands the prefixes to `grouper`, and gives the rest, with its height in `tallest_`.
ast::ExprPtr TreeBuilder::operand(Parser::OperandContext* context, Grouper& grouper) {
  auto child = context->children.begin();
  for (; auto* prefix = dynamic_cast<Parser::PrefixContext*>(*child); ++child) {
    tallest_ = 0;
    const TokenType type = prefix->start->getType();
    if (type == Lexer::INLINE_IF) {
      ast::ExprPtr node =
          make_expression(span(prefix), ast::Conditional{expression(prefix->condition), expression(prefix->value)});
      ast::ExprPtr* last = &std::get<ast::Conditional>(node->node).if_false;
      grouper.open(std::move(node), last, Precedence::Conditional, tallest_);
    } else {
      using enum ast::UnaryOperator;
      const ast::UnaryOperator sign = type == Lexer::MINUS ? Negate : Plus;
      ast::ExprPtr node = make_expression(span(prefix), ast::Unary{type == Lexer::NOT ? Not : sign});
      ast::ExprPtr* last = &std::get<ast::Unary>(node->node).operand;
      grouper.open(std::move(node), last, type == Lexer::NOT ? Precedence::Not : Precedence::Sign, 0);
    }
  }
  tallest_ = 0;
  ast::ExprPtr value = atom(*child);
  check_depth(++tallest_, value->span);
  while (++child != context->children.end()) {
    value = apply_suffix(std::move(value), static_cast<Parser::SuffixContext*>(*child));
    check_depth(++tallest_, value->span);
  }
  return value;
}

ast::ExprPtr TreeBuilder::atom(antlr4::tree::ParseTree* tree) {
  if (auto* word = dynamic_cast<antlr4::tree::TerminalNode*>(tree)) {
    return make_expression(token(word->getSymbol()).span, name(word));
  }
  auto* context = static_cast<antlr4::ParserRuleContext*>(tree);
  switch (context->getRuleIndex()) {
    case Parser::RuleQuantity: return quantity(static_cast<Parser::QuantityContext*>(context));
    case Parser::RuleText: return text(static_cast<Parser::TextContext*>(context));
    case Parser::RuleArray:
      return make_expression(span(context),
                             ast::Array{expressions(static_cast<Parser::ArrayContext*>(context)->expression())});
    default: {
      ast::ExprPtr inner = expression(static_cast<Parser::GroupContext*>(context)->expression());
      inner->span = span(context);
      inner->parenthesised = true;
      return inner;
    }
  }
}

ast::ExprPtr TreeBuilder::apply_suffix(ast::ExprPtr object, Parser::SuffixContext* context) {
  const Span whole = join(object->span, span(context));
  if (auto* call = context->arguments()) {
    if (!object->as<ast::Name>() && !object->as<ast::Member>() && !object->as<ast::Index>()) {
      reporter_.error(token(context->start).span, "missing-operator", "expected an operator before `(`")
          .help("to multiply, write `*`");
    }
    return make_expression(whole, ast::Call{std::move(object), arguments(call->argument())});
  }
  if (auto* list = context->subscripts()) {
    ast::Index index{std::move(object)};
    for (Parser::SubscriptContext* each : list->subscript()) index.subscripts.push_back(subscript(each));
    return make_expression(whole, std::move(index));
  }
  return make_expression(whole, ast::Member{std::move(object), name(context->NAME())});
}

ast::ExprPtr TreeBuilder::subscript(Parser::SubscriptContext* context) {
  ast::ExprPtr first = expression(context->expression());
  const Parser::SliceContext* slice = context->slice();
  if (slice == nullptr) return first;
  return make_expression(span(context),
                         ast::Slice{std::move(first), expression(slice->limit), expression(slice->stride)});
}

std::vector<ast::ExprPtr> TreeBuilder::expressions(const std::vector<Parser::ExpressionContext*>& contexts) {
  std::vector<ast::ExprPtr> values;
  values.reserve(contexts.size());
  for (Parser::ExpressionContext* context : contexts) values.push_back(expression(context));
  return values;
}

std::vector<ast::Argument> TreeBuilder::arguments(const std::vector<Parser::ArgumentContext*>& contexts) {
  std::vector<ast::Argument> values;
  for (const Parser::ArgumentContext* context : contexts) {
    if (context->second != nullptr) {
      values.push_back({plain_name(context->first), expression(context->second)});
    } else {
      values.push_back({std::nullopt, expression(context->first)});
    }
  }
  return values;
}

/// The name that the grammar had to take as an expression.
std::optional<ast::Name> TreeBuilder::plain_name(Parser::ExpressionContext* context) {
  if (context->start == context->stop && context->start->getType() == Lexer::NAME) return name(context->start);
  reporter_.error(span(context), "expected-name", "expected a name, found " + reporter_.quoted(span(context)));
  return std::nullopt;
}

}  // namespace nnm::syntax
