// Each step reads only columns that the steps before it have settled, so a second pass changes nothing.
#include <algorithm>
#include <map>

#include "compiler/syntax/layout.h"

namespace nnm::syntax {
namespace {

constexpr size_t indent_width = 2, comment_gap = 2;
/// Comments are not pushed past this to line up with others.
constexpr size_t line_width = 120;

size_t width_of(const Line& line, size_t words) {
  size_t width = 0;
  for (size_t index = 0; index < words; ++index) width += line.words[index].gap + line.words[index].width;
  return width;
}

/// A word that is to stand in one column with others.
struct Stop {
  Line* line;
  size_t index;

  Word& word() const { return line->words[index]; }
  size_t column() const { return width_of(*line, index) + word().gap; }
};

void line_up(const std::vector<Stop>& stops) {
  size_t column = 0;
  for (const Stop& stop : stops) column = std::max(column, stop.column());
  for (const Stop& stop : stops) stop.word().gap += column - stop.column();
}

/// The runs of items that follow each other in one block, without a blank line. Each item is given by its first line.
std::vector<std::vector<Line*>> paragraphs(Lines& lines) {
  std::vector<std::vector<Line*>> result(1);
  for (Line& line : lines) {
    const bool starts_item = !line.words.empty() && !line.continues;
    const std::vector<Line*>& last = result.back();
    if (!last.empty() && (line.is_blank() || line.is_verbatim || line.depth != last.back()->depth))
      result.emplace_back();
    if (starts_item && !line.is_verbatim) result.back().push_back(&line);
  }
  return result;
}

/// The place of the `=`, if the line starts with an equation.
std::optional<size_t> equation_sign(const Line& line) {
  const std::vector<Word>& words = line.words;
  size_t index = 0;
  while (index < words.size() && is_one_of(words[index].type, Lexer::NAME, Lexer::DOT)) ++index;
  return index + 1 < words.size() && words[index].type == Lexer::PRIME ? std::optional(index + 1) : std::nullopt;
}

void align_equations(const std::vector<Line*>& paragraph) {
  std::vector<Stop> signs;
  for (Line* line : paragraph) {
    if (const auto sign = equation_sign(*line))
      signs.push_back({line, *sign});
    else
      line_up(std::exchange(signs, {}));
  }
  line_up(signs);
}

/// Words of one kind can make a column. Other words have none.
std::optional<TokenType> kind_of_stop(const Line& line, size_t index) {
  const TokenType type = line.words[index].type, before = line.words[index - 1].type;
  if (before == Lexer::PRIME || line.words[index].gap == 0) return std::nullopt;
  if (is_one_of(before, Lexer::SEMICOLON, Lexer::COMMA)) return before;
  if (is_assignment(type)) return Lexer::ASSIGN;
  if (is_one_of(type, Lexer::ARROW, Lexer::TWO_WAY_ARROW)) return Lexer::ARROW;
  const bool opens_rates = type == Lexer::OPEN_PAREN && line.words[index].is_in_scheme;
  return type == Lexer::OPEN_BRACE || opens_rates ? std::optional(type) : std::nullopt;
}

/// Keeps the columns that the author made by padding a line to match its neighbours.
void keep_columns(const std::vector<Line*>& paragraph) {
  struct Column {
    size_t next_row = 0;
    TokenType kind = 0;
    std::vector<Stop> stops;
  };
  std::map<size_t, std::vector<Column>> by_written_column;
  for (size_t row = 0; row < paragraph.size(); ++row) {
    Line& line = *paragraph[row];
    // The bound keeps the time in proportion to the file, however long its lines.
    for (size_t index = 1; index < std::min(line.words.size(), line_width); ++index) {
      const auto kind = kind_of_stop(line, index);
      if (!kind) continue;
      std::vector<Column>& columns = by_written_column[line.words[index].written_column];
      if (columns.empty() || columns.back().next_row != row || columns.back().kind != *kind)
        columns.push_back({.kind = *kind});
      columns.back().next_row = row + 1;
      columns.back().stops.push_back({&line, index});
    }
  }
  for (const auto& [written, columns] : by_written_column)
    for (const Column& column : columns)
      if (std::ranges::any_of(column.stops, [](const Stop& stop) { return stop.word().written_gap > 1; }))
        line_up(column.stops);
}

/// A line inside brackets starts under their first word, or one step in if that is on a later line too.
void indent_continuations(Lines& lines) {
  struct Bracket {
    size_t inside, outside;
  };
  std::vector<Bracket> open;
  for (Line& line : lines) {
    const bool is_row = line.continues || (&line != &lines.back() && (&line + 1)->continues);
    const TokenType first = line.words.empty() ? end_of_file : line.words[0].type;
    size_t& indentation = (line.words.empty() ? line.comment : line.words[0]).gap;
    if (!open.empty())
      indentation = is_closer(first) ? open.back().outside : open.back().inside;
    else if (line.continues)
      indentation += indent_width;
    size_t column = 0;
    for (size_t index = 0; index < line.words.size(); ++index) {
      Word& word = line.words[index];
      // The rows of a table keep their padding.
      if (is_row && index > 0 && word.gap > 0 && word.within == Lexer::OPEN_BRACKET &&
          line.words[index - 1].type == Lexer::COMMA)
        word.gap = std::max(word.gap, word.written_gap);
      column += word.gap + word.width;
      if (is_one_of(word.type, Lexer::CLOSE_PAREN, Lexer::CLOSE_BRACKET)) open.pop_back();
      if (!is_one_of(word.type, Lexer::OPEN_PAREN, Lexer::OPEN_BRACKET)) continue;
      const bool hangs = index + 1 == line.words.size() || column > line_width;
      open.push_back({hangs ? indentation + indent_width : column, indentation});
    }
  }
}

/// Comments at the ends of successive lines share a column. So do those further apart that were written in one.
void align_comments(Lines& lines) {
  std::vector<Line*> group;
  size_t column = 0, longest = 0;
  const auto code_width = [](const Line& line) { return width_of(line, line.words.size()); };
  const auto settle = [&] {
    for (Line* line : std::exchange(group, {})) line->comment.gap = column - code_width(*line);
    column = longest = 0;
  };
  bool is_adjacent = false;
  for (Line& line : lines) {
    if (line.is_verbatim || (!group.empty() && line.depth != group.back()->depth)) settle();
    if (line.comment.text.empty() || line.is_verbatim) {
      is_adjacent = false;
      continue;
    }
    const bool was_in_column = !group.empty() && line.comment.written_column == group.back()->comment.written_column;
    if (line.words.empty()) {
      // It goes on with the comment above, if it is indented further than a comment of its own would be.
      if (is_adjacent && was_in_column && line.comment.written_column != line.comment.gap) group.push_back(&line);
      continue;
    }
    const size_t own = code_width(line) + comment_gap;
    const bool fits = std::max(column, own) + std::max(longest, line.comment.width) <= line_width;
    if (!fits || !(is_adjacent || was_in_column)) settle();
    group.push_back(&line);
    column = std::max(column, own);
    longest = std::max(longest, line.comment.width);
    is_adjacent = true;
  }
  settle();
}

}  // namespace

void align(Lines& lines) {
  for (Line& line : lines) (line.words.empty() ? line.comment : line.words[0]).gap = line.depth * indent_width;
  for (const std::vector<Line*>& paragraph : paragraphs(lines)) {
    align_equations(paragraph);
    keep_columns(paragraph);
  }
  indent_continuations(lines);
  align_comments(lines);
}

}  // namespace nnm::syntax
