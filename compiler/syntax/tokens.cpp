#include "compiler/syntax/tokens.h"

#include <NnmParser.h>

#include <map>

namespace nnm::syntax {
namespace {

/// What the generated parser knows about token types.
struct Vocabulary {
  std::vector<std::string> spellings;
  std::map<std::string, TokenType, std::less<>> keywords;
  antlr4::misc::IntervalSet item_starters;

  Vocabulary() {
    const grammar::NnmParser parser(nullptr);
    const antlr4::atn::ATN& automaton = parser.getATN();
    item_starters = automaton.nextTokens(automaton.ruleToStartState[grammar::NnmParser::RuleItem]);
    for (TokenType type = 0; type <= automaton.maxTokenType; ++type) {
      const std::string literal(parser.getVocabulary().getLiteralName(type));
      const std::string& word = spellings.emplace_back(literal.empty() ? "" : literal.substr(1, literal.size() - 2));
      if (word[0] >= 'a' && word[0] <= 'z') keywords.emplace(word, type);
    }
  }
};

const Vocabulary& vocabulary() {
  static const Vocabulary instance;
  return instance;
}

}  // namespace

std::optional<TokenType> keyword_type(std::string_view word) {
  const auto found = vocabulary().keywords.find(word);
  return found == vocabulary().keywords.end() ? std::nullopt : std::optional(found->second);
}

std::string spelling(TokenType type) { return type == end_of_file ? "" : vocabulary().spellings[type]; }

bool starts_item(TokenType type) { return vocabulary().item_starters.contains(type); }

bool is_infix_keyword(TokenType type) {
  return is_one_of(type, Lexer::AND, Lexer::OR, Lexer::THEN, Lexer::ELSE, Lexer::IN, Lexer::FOR, Lexer::TO, Lexer::AT,
                   Lexer::FROM, Lexer::UNTIL, Lexer::EVERY, Lexer::WHERE, Lexer::AFTER, Lexer::CROSSES, Lexer::WITH);
}

std::vector<std::string> keywords(bool (*test)(TokenType)) {
  std::vector<std::string> words;
  for (const auto& [word, type] : vocabulary().keywords) {
    if (test(type)) words.push_back(word);
  }
  return words;
}

bool is_opener(TokenType type) {
  return is_one_of(type, Lexer::OPEN_PAREN, Lexer::OPEN_BRACKET, Lexer::OPEN_BRACE, Lexer::HOLE_OPEN);
}

bool is_closer(TokenType type) {
  return is_one_of(type, Lexer::CLOSE_PAREN, Lexer::CLOSE_BRACKET, Lexer::CLOSE_BRACE, Lexer::HOLE_CLOSE);
}

bool is_assignment(TokenType type) {
  return is_one_of(type, Lexer::ASSIGN, Lexer::PLUS_ASSIGN, Lexer::MINUS_ASSIGN, Lexer::TIMES_ASSIGN,
                   Lexer::OVER_ASSIGN);
}

bool is_binary_operator(TokenType type) {
  return is_one_of(type, Lexer::PLUS, Lexer::MINUS, Lexer::TIMES, Lexer::OVER, Lexer::POWER, Lexer::MATRIX_TIMES,
                   Lexer::RANGE, Lexer::LESS, Lexer::LESS_EQUAL, Lexer::GREATER, Lexer::GREATER_EQUAL, Lexer::EQUAL,
                   Lexer::NOT_EQUAL, Lexer::AND, Lexer::OR);
}

bool continues_line(TokenType type) {
  return is_binary_operator(type) || is_assignment(type) ||
         is_one_of(type, Lexer::COMMA, Lexer::ARROW, Lexer::TWO_WAY_ARROW, Lexer::NOT, Lexer::INLINE_IF, Lexer::THEN,
                   Lexer::ELSE);
}

bool ends_operand(TokenType type) {
  return is_one_of(type, Lexer::NAME, Lexer::NUMBER, Lexer::UNIT, Lexer::END_QUOTE, Lexer::CLOSE_PAREN,
                   Lexer::CLOSE_BRACKET);
}

}  // namespace nnm::syntax
