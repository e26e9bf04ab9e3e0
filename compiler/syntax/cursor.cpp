#include "compiler/syntax/cursor.h"

#include <algorithm>

#include "compiler/syntax/token_filter.h"

namespace nnm::syntax {

std::optional<Cursor> find_cursor(const Sources& sources, FileId file, uint32_t offset) try {
  Diagnostics ignored;
  Reporter reporter(sources, ignored);
  const Tokens tokens = scan({file, 0, static_cast<uint32_t>(sources.text(file).size())}, reporter);
  const auto found = std::ranges::find_if(tokens, [&](const Token& token) {
    return token.type == Lexer::NAME && token.span.begin <= offset && offset <= token.span.end;
  });
  if (found == tokens.end()) return std::nullopt;
  const auto place = static_cast<size_t>(found - tokens.begin());
  // These turn an opener that is never closed into an INVALID token, and move none.
  Tokens marked = tokens;
  balance_brackets(marked, reporter);
  mark_units(marked, reporter);

  std::vector<size_t> open;
  TokenType before = Lexer::SEMICOLON;
  for (size_t index = 0; index < place; ++index) {
    const TokenType type = tokens[index].type;
    if (is_opener(type)) open.push_back(index);
    if (is_closer(type) && !open.empty()) open.pop_back();
    const bool is_in_list = !open.empty() && tokens[open.back()].type != Lexer::OPEN_BRACE;
    if (type != Lexer::NEWLINE || !(is_in_list || continues_line(before))) before = type;
  }
  const auto name_at = [&](size_t index) {
    return ast::Name{std::string(sources.text(tokens[index].span)), tokens[index].span};
  };
  Cursor cursor{.name = name_at(place), .is_given = tokens[place + 1].type == Lexer::ASSIGN};
  if (is_one_of(before, Lexer::NEWLINE, Lexer::SEMICOLON, Lexer::OPEN_BRACE)) cursor.role = Cursor::Role::StartsItem;
  if (before == Lexer::DOT) cursor.role = Cursor::Role::Member;
  if (before == Lexer::NUMBER || marked[place].type == Lexer::UNIT) cursor.role = Cursor::Role::AfterNumber;
  if (is_one_of(before, Lexer::OPEN_PAREN, Lexer::COMMA) && !open.empty() && open.back() > 0 &&
      tokens[open.back()].type == Lexer::OPEN_PAREN && tokens[open.back() - 1].type == Lexer::NAME)
    cursor.callee = name_at(open.back() - 1);
  for (; !open.empty() && marked[open.back()].type == Lexer::INVALID; open.pop_back())
    cursor.closers += tokens[open.back()].type == Lexer::OPEN_PAREN ? ')' : ']';
  return cursor;
} catch (const GiveUp&) {
  return std::nullopt;
}

}  // namespace nnm::syntax
