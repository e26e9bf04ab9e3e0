#include <span>

#include "compiler/syntax/layout.h"
#include "compiler/syntax/unit_names.h"

namespace nnm::syntax {
namespace {

bool is_sign(TokenType type) { return is_one_of(type, Lexer::PLUS, Lexer::MINUS); }

bool is_long_unit(const Word& word) { return word.width > 1 && parse_unit_name(word.text); }

/// Whether the operator at `index` has no space on either side.
bool is_tight(std::span<const Word> words, size_t index) {
  const bool has_both_sides = index > 0 && index + 1 < words.size();
  switch (words[index].type) {
    case Lexer::UNIT_TIMES:
    case Lexer::UNIT_OVER:
    case Lexer::UNIT_POWER: return true;
    // `2 ms ^ 2` is not `2 ms^2`.
    case Lexer::POWER: return index == 0 || words[index - 1].type != Lexer::UNIT;
    // The points of numbers must not run into these.
    case Lexer::DOT: return index == 0 || words[index - 1].type != Lexer::NUMBER;
    case Lexer::RANGE:
      return !has_both_sides || !(words[index - 1].text.ends_with('.') || words[index + 1].text.starts_with('.'));
    // Units that follow no number, as in `param g: mS/cm^2`, may be written like those that do.
    case Lexer::TIMES:
    case Lexer::OVER:
      return has_both_sides && words[index].written_gap == 0 && words[index + 1].written_gap == 0 &&
             parse_unit_name(words[index + 1].text) &&
             (is_long_unit(words[index - 1]) || is_long_unit(words[index + 1]));
    default: return false;
  }
}

/// A line can start with a sign that is no prefix, inside brackets. There the author's spacing says which it is.
bool is_prefix(std::span<const Word> words, size_t index) {
  return is_sign(words[index].type) && (index > 0 ? !ends_operand(words[index - 1].type) : words[1].written_gap == 0);
}

bool wants_space(std::span<const Word> words, size_t index) {
  const Word &left = words[index - 1], &right = words[index];
  if (is_one_of(right.type, Lexer::COMMA, Lexer::SEMICOLON, Lexer::PRIME, Lexer::CLOSE_PAREN, Lexer::CLOSE_BRACKET) ||
      is_one_of(left.type, Lexer::OPEN_PAREN, Lexer::OPEN_BRACKET))
    return false;
  if (right.type == Lexer::CLOSE_BRACE) return left.type != Lexer::OPEN_BRACE;
  if (right.type == Lexer::COLON) return left.type == Lexer::COMMA;
  if (left.type == Lexer::COLON) return left.within != Lexer::OPEN_BRACKET;
  if (is_prefix(words, index - 1)) return is_sign(right.type);
  if (is_tight(words, index - 1) || is_tight(words, index)) return false;
  if (is_one_of(right.type, Lexer::OPEN_PAREN, Lexer::OPEN_BRACKET)) {
    const bool opens_rates = right.is_in_scheme && right.within == Lexer::OPEN_BRACE;
    return opens_rates || !(ends_operand(left.type) || left.type == Lexer::MEMBRANE);
  }
  return true;
}

}  // namespace

void space_words(Line& line) {
  std::vector<Word>& words = line.words;
  for (size_t index = 1; index < words.size(); ++index) words[index].gap = wants_space(words, index) ? 1 : 0;
}

}  // namespace nnm::syntax
