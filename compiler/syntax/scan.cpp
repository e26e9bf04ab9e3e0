// Runs the generated lexer over UTF-8 text, and steers it in and out of the values shown in strings.
#include <fmt/core.h>

#include <boost/nowide/utf/utf.hpp>

#include "compiler/diagnostics/utf8.h"
#include "compiler/syntax/foreign.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/token_filter.h"

namespace nnm::syntax {
namespace {

using Utf8 = boost::nowide::utf::utf_traits<char>;

constexpr const char* size_advice = "keep data in a file of its own, and read it with `load`";

void check_text(Span span, Reporter& reporter) {
  const std::string_view text = reporter.text(span);
  const Span start{span.file, span.begin, span.begin};
  if (text.size() > max_source_bytes) {
    reporter.give_up(start, "file-too-large",
                     fmt::format("a model file may hold at most {} MiB", max_source_bytes >> 20), size_advice);
  }
  const std::string advice = "save the file as UTF-8";
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    reporter.give_up(start, "invalid-encoding", "this file is in UTF-16", advice);
  }
  for (auto next = text.begin(); next != text.end();) {
    const auto offset = static_cast<uint32_t>(span.begin + (next - text.begin()));
    const Span place{span.file, offset, offset + 1};
    const auto byte = static_cast<unsigned char>(*next);
    if (byte == 0) {
      reporter.give_up(place, "invalid-encoding", "this file has a zero byte, so it is in UTF-16 or is not text",
                       advice);
    }
    if (!boost::nowide::utf::is_valid_codepoint(Utf8::decode(next, text.end()))) {
      reporter.give_up(place, "invalid-encoding", fmt::format("the byte 0x{:02X} here is not valid UTF-8", byte),
                       advice);
    }
  }
}

/// Gives the lexer characters but counts in bytes, so that a token's indices are its span.
class Utf8Stream final : public antlr4::CharStream {
 public:
  Utf8Stream(std::string_view text, size_t start) : text_(text), offset_(start) {}

  void consume() override { offset_ = next_character(text_, offset_); }
  /// The lexer only ever asks for the next character.
  size_t LA(ssize_t /*distance*/) override {
    const char* next = text_.data() + offset_;
    return offset_ < text_.size() ? Utf8::decode_valid(next) : end_of_file;
  }
  ssize_t mark() override { return -1; }
  void release(ssize_t /*marker*/) override {}
  size_t index() override { return offset_; }
  void seek(size_t index) override { offset_ = index; }
  size_t size() override { return text_.size(); }
  std::string getSourceName() const override { return {}; }
  std::string getText(const antlr4::misc::Interval& range) override {
    return std::string(text_.substr(range.a, range.length()));
  }
  std::string toString() const override { return std::string(text_); }

 private:
  std::string_view text_;
  size_t offset_;
};

class Scanner {
 public:
  Scanner(Span span, Reporter& reporter)
      : file_(span.file),
        reporter_(reporter),
        input_(reporter.sources().text(span.file).substr(0, span.end), span.begin),
        lexer_(&input_) {}

  Tokens scan() && {
    for (TokenType type = Lexer::NEWLINE; type != end_of_file;) {
      const std::unique_ptr<antlr4::Token> token = lexer_.nextToken();
      type = token->getType();
      take(type, {file_, static_cast<uint32_t>(token->getStartIndex()), static_cast<uint32_t>(input_.index())});
    }
    return std::move(tokens_);
  }

 private:
  /// A string that the lexer is inside. There are several when a shown value holds a string.
  struct OpenString {
    size_t quote;
    std::optional<size_t> hole;
    int brackets = 0;  ///< Open inside the hole, where a `:` is then part of a slice.
  };

  void take(TokenType type, Span span) {
    if (tokens_.size() > max_tokens) {
      reporter_.give_up(span, "file-too-large",
                        fmt::format("a model file may hold at most {} names, numbers and signs", max_tokens),
                        size_advice);
    }
    if (is_one_of(type, Lexer::NEWLINE, end_of_file) && !strings_.empty()) abandon_strings();
    if (type == Lexer::DOC_COMMENT) {
      if (at_line_start()) doc_ = doc_.end == 0 ? span : join(doc_, span);
      return;
    }
    if (type == Lexer::DOT && is_whole_number_before(span)) {
      tokens_.back().span.end = span.end;
      return;
    }
    if (is_one_of(type, Lexer::FOREIGN, Lexer::FOREIGN_COMMENT)) {
      report_foreign(span, at_line_start(), reporter_);
      type = Lexer::INVALID;
    }
    if (!strings_.empty()) type = follow_string(type);
    if (type == Lexer::QUOTE) strings_.push_back({tokens_.size()});
    tokens_.push_back({type, span, at_line_start(), type == Lexer::NEWLINE ? Span{} : std::exchange(doc_, {})});
  }

  bool at_line_start() const { return tokens_.empty() || tokens_.back().type == Lexer::NEWLINE; }

  bool is_whole_number_before(Span dot) const {
    return !tokens_.empty() && tokens_.back().type == Lexer::NUMBER && tokens_.back().span.end == dot.begin &&
           reporter_.text(tokens_.back().span).find_first_of(".eE") == std::string_view::npos;
  }

  /// Keeps track of a token inside a string, and gives its final type.
  TokenType follow_string(TokenType type) {
    OpenString& string = strings_.back();
    switch (type) {
      case Lexer::END_QUOTE: strings_.pop_back(); break;
      case Lexer::HOLE_OPEN: string = {string.quote, tokens_.size()}; break;
      case Lexer::OPEN_PAREN:
      case Lexer::OPEN_BRACKET: ++string.brackets; break;
      case Lexer::CLOSE_PAREN:
      case Lexer::CLOSE_BRACKET: --string.brackets; break;
      case Lexer::COLON:
        if (string.brackets == 0) lexer_.setMode(Lexer::InFormat);
        break;
      // No block starts here, and the parser accepts no FOREIGN.
      case Lexer::OPEN_BRACE: return Lexer::FOREIGN;
      case Lexer::CLOSE_BRACE:
        lexer_.popMode();
        string.hole.reset();
        return Lexer::HOLE_CLOSE;
      default: break;
    }
    return type;
  }

  /// The line has ended inside a string.
  void abandon_strings() {
    const OpenString outermost = strings_.front();
    if (outermost.hole) {
      reporter_.error(tokens_[*outermost.hole].span, "unclosed-string", "this `{` in a string is never closed")
          .help("show a value as `{value}`, or a brace as `{{`");
    } else {
      reporter_.error(tokens_[outermost.quote].span, "unclosed-string", "this string is never closed")
          .help(R"(end it with `"` on the same line; `\n` makes a line break)");
    }
    tokens_.resize(outermost.quote + 1);
    tokens_.back().type = Lexer::INVALID;
    strings_.clear();
    lexer_.modeStack.clear();
    lexer_.setMode(Lexer::DEFAULT_MODE);
  }

  FileId file_;
  Reporter& reporter_;
  Utf8Stream input_;
  Lexer lexer_;
  Tokens tokens_;
  std::vector<OpenString> strings_;
  Span doc_;
};

}  // namespace

Tokens scan(Span span, Reporter& reporter) {
  check_text(span, reporter);
  return Scanner(span, reporter).scan();
}

}  // namespace nnm::syntax
