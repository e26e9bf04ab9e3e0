#pragma once
#include <NnmParser.h>

#include "compiler/syntax/ast.h"
#include "compiler/syntax/reporter.h"
#include "compiler/syntax/tokens.h"

namespace nnm::syntax {

using Parser = grammar::NnmParser;

/// Turns ANTLR's parse tree into the AST, and reports what the grammar lets through for the sake of being LL(1).
class TreeBuilder {
 public:
  TreeBuilder(const Tokens& tokens, Reporter& reporter) : tokens_(tokens), reporter_(reporter) {}

  /// Leaves out the items that have syntax errors.
  ast::Block items(Parser::ItemsContext* context);
  /// Null for null, which is an optional part that is absent.
  ast::ExprPtr expression(Parser::ExpressionContext* context);

 private:
  class Grouper;

  const Token& token(const antlr4::Token* token) const { return tokens_[token->getTokenIndex()]; }
  Span span(const antlr4::ParserRuleContext* context) const {
    return join(token(context->start).span, token(context->stop).span);
  }
  ast::Name name(const antlr4::Token* word) const {
    return {std::string(reporter_.text(token(word).span)), token(word).span};
  }
  ast::Name name(antlr4::tree::TerminalNode* word) const { return name(word->getSymbol()); }
  void check_depth(int height, Span where) const;

  // build_expression.cpp
  std::vector<ast::ExprPtr> expressions(const std::vector<Parser::ExpressionContext*>& contexts);
  std::vector<ast::Argument> arguments(const std::vector<Parser::ArgumentContext*>& contexts);
  std::optional<ast::Name> plain_name(Parser::ExpressionContext* context);
  ast::ExprPtr operand(Parser::OperandContext* context, Grouper& grouper);
  ast::ExprPtr atom(antlr4::tree::ParseTree* tree);
  ast::ExprPtr apply_suffix(ast::ExprPtr object, Parser::SuffixContext* context);
  ast::ExprPtr subscript(Parser::SubscriptContext* context);

  // build_literal.cpp
  ast::ExprPtr quantity(Parser::QuantityContext* context);
  ast::ExprPtr fractional_power(Parser::UnitFactorContext* context) const;
  ast::ExprPtr text(Parser::TextContext* context);
  std::string_view unescape(Span escape);
  std::string format(Span where);

  // build_item.cpp
  using Node = decltype(ast::Item::node);
  Node node(antlr4::ParserRuleContext* context);
  ast::Block block(Parser::BlockContext* context);
  ast::Label label(Parser::LabelContext* context);
  std::optional<ast::Label> label(Parser::ExpressionContext* context);
  std::vector<ast::Parameter> parameters(Parser::ParametersContext* context);
  std::optional<ast::Placement> optional_placement(Parser::PlacementContext* context);
  ast::Command build(Parser::CommandContext* context);
  ast::Binding build(Parser::BindingContext* context);
  ast::Function build(Parser::FunctionContext* context);
  ast::Procedure build(Parser::ProcedureContext* context);
  ast::Definition build(Parser::DefinitionContext* context);
  ast::Population build(Parser::PopulationContext* context);
  ast::Connect build(Parser::ConnectContext* context);
  ast::Spike build(Parser::SpikeContext* context);
  ast::Hold build(Parser::HoldContext* context);
  ast::Handler build(Parser::HandlerContext* context);
  ast::Send build(Parser::SendContext* context);
  ast::Gate build(Parser::GateContext* context);
  ast::Scheme build(Parser::SchemeContext* context);
  ast::Current build(Parser::CurrentContext* context);
  ast::Compartment build(Parser::CompartmentContext* context);
  ast::Placement build(Parser::PlacementContext* context);
  ast::Membrane build(Parser::MembraneContext* context);
  ast::Insert build(Parser::InsertContext* context);
  ast::If build(Parser::IfChainContext* context);
  ast::For build(Parser::ForLoopContext* context);
  ast::While build(Parser::WhileLoopContext* context);
  ast::Run build(Parser::RunContext* context);
  ast::Report build(Parser::ReportContext* context);
  ast::Record build(Parser::RecordContext* context);
  ast::Learn build(Parser::LearnContext* context);
  Node build(Parser::ExpressionItemContext* context);

  const Tokens& tokens_;
  Reporter& reporter_;
  /// How many items enclose the one being built.
  int depth_ = 0;
  /// The greatest height among the expressions built since this was last cleared.
  int tallest_ = 0;
};

/// The operator that a token stands for, alone or as part of an assignment such as `+=`.
std::optional<ast::BinaryOperator> binary_operator(TokenType type);

}  // namespace nnm::syntax
