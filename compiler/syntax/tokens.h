// Tokens, and what the grammar says about their types.
#pragma once
#include <NnmLexer.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/diagnostics/sources.h"

namespace nnm::syntax {

/// The token types are its constants.
using Lexer = grammar::NnmLexer;
using TokenType = size_t;
constexpr TokenType end_of_file = antlr4::Token::EOF;

struct Token {
  TokenType type;
  Span span;
  bool starts_line = false;
  Span doc;  ///< The doc comments that precede it, from the first to the last.
};
/// Always ends with `end_of_file`.
using Tokens = std::vector<Token>;

/// The type of the token at `index`, which may be past the end.
inline TokenType type_at(const Tokens& tokens, size_t index) {
  return index < tokens.size() ? tokens[index].type : end_of_file;
}
/// Whether there is no space between the two.
inline bool touch(const Token& left, const Token& right) { return left.span.end == right.span.begin; }

template <class... Types>
bool is_one_of(TokenType type, Types... types) {
  return ((type == static_cast<TokenType>(types)) || ...);
}

std::optional<TokenType> keyword_type(std::string_view word);
/// How a keyword or a piece of punctuation is written; empty for the other types.
std::string spelling(TokenType type);
bool starts_item(TokenType type);
/// Whether it is a keyword that follows an operand, as `until` does in `run 1 s until done`.
bool is_infix_keyword(TokenType type);
/// The keywords that pass `test`.
std::vector<std::string> keywords(bool (*test)(TokenType));

bool is_opener(TokenType type);
bool is_closer(TokenType type);
bool is_assignment(TokenType type);
bool is_binary_operator(TokenType type);
/// Whether an item goes on past a newline that follows it.
bool continues_line(TokenType type);
bool ends_operand(TokenType type);

}  // namespace nnm::syntax
