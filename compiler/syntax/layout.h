// A file as lines of words, on its way through the formatter.
#pragma once
#include "compiler/syntax/tokens.h"

namespace nnm::syntax {

/// A token, or a whole string. Columns count characters, from 0.
struct Word {
  TokenType type;  ///< As the parser sees it.
  std::string_view text;
  size_t width = 0;
  size_t written_column = 0, written_gap = 0;
  TokenType within = Lexer::OPEN_BRACE;  ///< The innermost bracket around it. The file counts as a block.
  bool is_in_scheme = false;
  size_t gap = 0;  ///< The spaces before it. Those of a line's first word are its indentation.
};

struct Line {
  std::string_view text;
  std::vector<Word> words;
  Word comment{};
  size_t depth = 0;        ///< The blocks around it.
  bool continues = false;  ///< Whether it goes on with an item from a line above.
  bool is_verbatim = false;

  bool is_blank() const { return words.empty() && comment.text.empty(); }
};
using Lines = std::vector<Line>;

/// Sets the gaps between the words of a line, each from its neighbours.
void space_words(Line& line);

/// Indents the lines, and widens the gaps that line up with those of other lines.
void align(Lines& lines);

}  // namespace nnm::syntax
