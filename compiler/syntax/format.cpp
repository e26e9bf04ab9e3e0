#include "compiler/syntax/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/diagnostics/utf8.h"
#include "compiler/syntax/layout.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/token_filter.h"

namespace nnm::syntax {
namespace {

/// The tokens of a file as they are written, and as the parser gets them.
struct Reading {
  Reading(const Sources& sources, FileId file, Diagnostics& diagnostics) : text(sources.text(file)) {
    Reporter reporter(sources, diagnostics);
    written = scan({file, 0, static_cast<uint32_t>(text.size())}, reporter);
    balance_brackets(written, reporter);
    mark_units(written, reporter);
    parsed = mark_items(written, Content::Items, reporter);
  }

  std::string_view between(uint32_t begin, uint32_t end) const { return text.substr(begin, end - begin); }
  std::string_view text_of(const Token& token) const { return between(token.span.begin, token.span.end); }

  std::string_view text;
  Tokens written, parsed;
};

class LineCutter {
 public:
  explicit LineCutter(const Reading& file) : file_(file) {}

  Lines cut() && {
    const Tokens& tokens = file_.written;
    for (size_t index = 0; index < tokens.size(); ++index) {
      Token token = tokens[index];
      if (is_one_of(token.type, Lexer::NEWLINE, end_of_file)) {
        end_line(token.span);
        continue;
      }
      follow_parser(token);
      for (int strings = token.type == Lexer::QUOTE ? 1 : 0; strings > 0;) {
        const Token& part = tokens[++index];
        strings += static_cast<int>(part.type == Lexer::QUOTE) - static_cast<int>(part.type == Lexer::END_QUOTE);
        token.type = part.type;
        token.span.end = part.span.end;
      }
      add_word(token);
    }
    return std::move(lines_);
  }

 private:
  /// Gives a keyword its type, and notes whether an item is under way.
  void follow_parser(Token& token) {
    const Tokens& parsed = file_.parsed;
    for (; parsed[next_].span.begin < token.span.begin; ++next_)
      is_within_item_ = !is_one_of(parsed[next_].type, Lexer::END, Lexer::OPEN_BRACE, Lexer::CLOSE_BRACE);
    if (token.type != Lexer::NAME) return;
    // An item that a `}` ends has its END at the same place as the next word. Only the `if` of `else if` is missing.
    const Token& own = parsed[next_ + (parsed[next_].type == Lexer::END ? 1 : 0)];
    token.type = own.span == token.span ? own.type : TokenType{Lexer::IF};
  }

  Word word_at(TokenType type, uint32_t begin, uint32_t end) {
    const std::string_view text = file_.between(begin, end);
    const size_t gap = count_characters(file_.between(offset_, begin));
    const Word word{type, text, count_characters(text), column_ + gap, gap};
    offset_ = end;
    column_ += gap + word.width;
    return word;
  }

  void add_word(const Token& token) {
    Word word = word_at(token.type, token.span.begin, token.span.end);
    if (is_closer(word.type)) open_.pop_back();
    if (word.type == Lexer::CLOSE_BRACE) {
      --depth_;
      is_in_scheme_ = false;
    }
    if (line_.words.empty()) {
      line_.depth = depth_;
      line_.continues = is_within_item_ && !is_one_of(word.type, Lexer::OPEN_BRACE, Lexer::CLOSE_BRACE);
    }
    if (word.type == Lexer::SCHEME) is_in_scheme_ = true;
    word.within = open_.back();
    word.is_in_scheme = is_in_scheme_;
    if (word.type == Lexer::OPEN_BRACE) ++depth_;
    if (is_opener(word.type)) open_.push_back(word.type);
    line_.words.push_back(word);
  }

  void end_line(Span newline) {
    line_.text = file_.between(line_start_, newline.begin);
    const std::string_view rest = file_.between(offset_, newline.begin);
    if (const size_t sign = rest.find('#'); sign != std::string_view::npos)
      line_.comment = word_at(Lexer::COMMENT, static_cast<uint32_t>(offset_ + sign),
                              static_cast<uint32_t>(offset_ + rest.find_last_not_of(" \t") + 1));
    if (line_.words.empty()) line_.depth = depth_;
    const std::string_view order = line_.words.empty() ? line_.comment.text : "";
    is_off_ &= order != "# format: on";
    line_.is_verbatim = is_off_;
    is_off_ |= order == "# format: off";
    lines_.push_back(std::exchange(line_, {}));
    line_start_ = offset_ = newline.end;
    column_ = 0;
  }

  const Reading& file_;
  Lines lines_;
  Line line_;
  std::vector<TokenType> open_{Lexer::OPEN_BRACE};
  size_t next_ = 0, depth_ = 0, column_ = 0;
  uint32_t line_start_ = 0, offset_ = 0;
  bool is_within_item_ = false, is_in_scheme_ = false, is_off_ = false;
};

/// Leaves single blank lines, and none at either end of the file, a block or a list.
void drop_blank_lines(Lines& lines) {
  if (lines.back().text.empty()) lines.pop_back();
  const auto is_spare = [](const Line& line) { return line.is_blank() && !line.is_verbatim; };
  Lines kept;
  for (Line& line : lines) {
    const Line* last = kept.empty() ? nullptr : &kept.back();
    if (is_spare(line) &&
        (last == nullptr || last->is_blank() || (!last->words.empty() && is_opener(last->words.back().type))))
      continue;
    if (last != nullptr && is_spare(*last) && !line.words.empty() && is_closer(line.words[0].type)) kept.pop_back();
    kept.push_back(std::move(line));
  }
  if (!kept.empty() && is_spare(kept.back())) kept.pop_back();
  lines = std::move(kept);
}

/// Stops once it is too long to be a source file.
std::string join_lines(const Lines& lines, std::string_view line_end) {
  std::string text;
  for (const Line& line : lines) {
    if (text.size() > 2 * max_source_bytes) break;
    if (line.is_verbatim) {
      text += line.text;
    } else {
      for (const Word& word : line.words) text.append(word.gap, ' ').append(word.text);
      if (!line.comment.text.empty()) text.append(line.comment.gap, ' ').append(line.comment.text);
    }
    text += line_end;
  }
  return text;
}

/// A file is only replaced by one that the parser cannot tell from it.
bool reads_the_same(const Reading& before, const std::string& after) try {
  Sources sources;
  Diagnostics errors;
  const Reading again(sources, sources.add("", after), errors);
  return errors.empty() && std::ranges::equal(before.parsed, again.parsed, [&](const Token& a, const Token& b) {
           return a.type == b.type && before.text_of(a) == again.text_of(b);
         });
} catch (const GiveUp&) {
  return false;
}

}  // namespace

std::optional<std::string> format(Sources& sources, std::string name, std::string bytes, Diagnostics& diagnostics) {
  std::string result = bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(0, 3) : "";
  const size_t first_end = bytes.find('\n');
  const bool uses_crlf = first_end != std::string::npos && first_end > 0 && bytes[first_end - 1] == '\r';
  const FileId file = sources.add(std::move(name), std::move(bytes));
  if (!parse_file(sources, file, diagnostics)) return std::nullopt;

  const Reading reading(sources, file, diagnostics);
  Lines lines = LineCutter(reading).cut();
  drop_blank_lines(lines);
  std::ranges::for_each(lines, space_words);
  align(lines);
  result += join_lines(lines, uses_crlf ? "\r\n" : "\n");

  if (reads_the_same(reading, result)) return result;
  if (result.size() > max_source_bytes)
    diagnostics.error(Span{file}, "file-too-large",
                      fmt::format("once formatted, this file would hold more than {} MiB", max_source_bytes >> 20));
  else
    diagnostics.error(Span{file}, "internal", "formatting would change the meaning of this file")
        .help("this is a fault in NNM; please report it with the model");
  return std::nullopt;
}

}  // namespace nnm::syntax
