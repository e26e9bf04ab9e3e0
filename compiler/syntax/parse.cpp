#include "compiler/syntax/parse.h"

#include "compiler/syntax/recovery.h"
#include "compiler/syntax/token_filter.h"
#include "compiler/syntax/tree_builder.h"

namespace nnm::syntax {
namespace {

Tokens filtered_tokens(Span span, Content content, Reporter& reporter) {
  Tokens tokens = scan(span, reporter);
  balance_brackets(tokens, reporter);
  mark_units(tokens, reporter);
  return mark_items(tokens, content, reporter);
}

Span whole_of(const Sources& sources, FileId file) {
  return {file, 0, static_cast<uint32_t>(sources.text(file).size())};
}

/// ANTLR's tokens carry only a type; their index leads back to ours.
std::vector<std::unique_ptr<antlr4::Token>> antlr_tokens(const Tokens& tokens) {
  std::vector<std::unique_ptr<antlr4::Token>> result;
  result.reserve(tokens.size());
  for (const Token& token : tokens) result.push_back(std::make_unique<antlr4::CommonToken>(token.type));
  return result;
}

/// Gives what `read(parser, builder)` makes of the text, or an empty result after an error.
template <class Result, class Read>
Result parse(const Sources& sources, Span span, Content content, Diagnostics& diagnostics, Read read) {
  Reporter reporter(sources, diagnostics);
  try {
    const Tokens tokens = filtered_tokens(span, content, reporter);
    antlr4::ListTokenSource source(antlr_tokens(tokens));
    antlr4::CommonTokenStream stream(&source);
    stream.fill();
    Parser parser(&stream);
    parser.setErrorHandler(std::make_shared<Recovery>(parser, tokens, reporter));
    TreeBuilder builder(tokens, reporter);
    Result result = read(parser, builder);
    return reporter.failed() ? Result() : std::move(result);
  } catch (const GiveUp&) {
    return {};
  }
}

}  // namespace

std::optional<ast::Block> parse_file(const Sources& sources, FileId file, Diagnostics& diagnostics) {
  return parse<std::optional<ast::Block>>(
      sources, whole_of(sources, file), Content::Items, diagnostics,
      [](Parser& parser, TreeBuilder& builder) { return builder.items(parser.file()->items()); });
}

ast::Block parse_leniently(const Sources& sources, FileId file) {
  Diagnostics ignored;
  ast::Block items;
  parse<bool>(sources, whole_of(sources, file), Content::Items, ignored, [&](Parser& parser, TreeBuilder& builder) {
    items = builder.items(parser.file()->items());
    return true;
  });
  return items;
}

std::vector<std::string> all_keywords() {
  return keywords([](TokenType) { return true; });
}

ast::ExprPtr parse_expression(const Sources& sources, Span span, Diagnostics& diagnostics) {
  return parse<ast::ExprPtr>(sources, span, Content::Expression, diagnostics, [](Parser& parser, TreeBuilder& builder) {
    Parser::LoneExpressionContext* tree = parser.loneExpression();
    return tree->exception ? nullptr : builder.expression(tree->expression());
  });
}

}  // namespace nnm::syntax
