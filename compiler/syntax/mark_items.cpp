#include <fmt/core.h>

#include "compiler/syntax/parse.h"
#include "compiler/syntax/token_filter.h"

namespace nnm::syntax {
namespace {

class ItemMarker {
 public:
  ItemMarker(const Tokens& input, Content content, Reporter& reporter)
      : input_(input), content_(content), reporter_(reporter) {
    output_.reserve(input.size());
  }

  Tokens mark() && {
    for (; index_ < input_.size(); ++index_) take(input_[index_]);
    return std::move(output_);
  }

 private:
  void take(Token token) {
    switch (token.type) {
      case Lexer::NEWLINE:
        if (newline_ends_item()) end_item(after_previous());
        return;
      case Lexer::SEMICOLON:
        if (in_brackets()) break;
        end_item(token.span);
        return;
      case Lexer::COMMA:
        if (ends_operand(previous()) || previous() == Lexer::COLON) {
          if (is_closer(type_at(input_, next_index()))) return;
        }
        break;
      case Lexer::CLOSE_BRACE: end_item(token.span); break;
      case end_of_file: end_item(after_previous()); break;
      case Lexer::NAME: token.type = classify_name(); break;
      default: break;
    }
    if (previous() == Lexer::CLOSE_BRACE && token.type != Lexer::ELSE) end_item(after_previous());
    if (token.type == Lexer::IF && previous() == Lexer::ELSE) {
      output_.back().type = Lexer::ELSE_IF;
      return;
    }
    if (at_item_start()) check_item_start(token);
    track_nesting(token);
    output_.push_back(token);
  }

  TokenType previous(size_t distance = 1) const {
    if (output_.size() >= distance) return output_[output_.size() - distance].type;
    return content_ == Content::Items ? Lexer::END : Lexer::OPEN_PAREN;
  }
  Span after_previous() const {
    const Span last = output_.empty() ? input_[index_].span : output_.back().span;
    return {last.file, last.end, last.end};
  }
  /// The index of the next token that is no newline.
  size_t next_index() const {
    size_t next = index_ + 1;
    while (type_at(input_, next) == Lexer::NEWLINE) ++next;
    return next;
  }
  bool is_word(size_t index, std::string_view word) const {
    return type_at(input_, index) == Lexer::NAME && reporter_.text(input_[index].span) == word;
  }
  bool at_item_start() const { return is_one_of(previous(), Lexer::END, Lexer::OPEN_BRACE); }
  bool in_brackets() const { return !open_.empty() && open_.back() != Lexer::OPEN_BRACE; }

  void end_item(Span span) {
    if (!at_item_start()) output_.push_back({Lexer::END, span});
    open_conditionals_ = 0;
  }

  /// Decides for a whole run of newlines, and moves to its last.
  bool newline_ends_item() {
    const size_t next = next_index();
    index_ = next - 1;
    const bool resumes = type_at(input_, next) == Lexer::OPEN_BRACE ||
                         ((is_word(next, "else") || is_word(next, "then")) && !used_as_name(next));
    return !in_brackets() && !continues_line(previous()) && !resumes;
  }

  /// Whether what follows the word at `index` shows it to be no keyword.
  bool used_as_name(size_t index) const {
    size_t next = index + 1;
    if (type_at(input_, next) == Lexer::OPEN_BRACKET && touch(input_[index], input_[next])) {
      for (int depth = 1; depth > 0;) {
        const TokenType type = input_[++next].type;
        depth += static_cast<int>(is_opener(type)) - static_cast<int>(is_closer(type));
      }
      const TokenType after = type_at(input_, next + 1);
      return is_assignment(after) || is_one_of(after, Lexer::PRIME, Lexer::DOT);
    }
    const TokenType after = type_at(input_, next);
    // In `print 'text'` it is meant as a quotation mark.
    if (after == Lexer::PRIME) return type_at(input_, next + 1) == Lexer::ASSIGN;
    return is_assignment(after) || is_one_of(after, Lexer::DOT, Lexer::COLON, Lexer::ARROW, Lexer::TWO_WAY_ARROW);
  }

  TokenType classify_name() const {
    const TokenType keyword = keyword_type(reporter_.text(input_[index_].span)).value_or(Lexer::NAME);
    const TokenType before = previous();
    if (keyword == Lexer::NAME || before == Lexer::DOT) return Lexer::NAME;
    if (ends_operand(before)) return is_infix_keyword(keyword) ? keyword : TokenType{Lexer::NAME};
    if (before == Lexer::CLOSE_BRACE && keyword == Lexer::ELSE) return keyword;
    if (used_as_name(index_)) return Lexer::NAME;

    if (before == Lexer::SPIKE && is_one_of(keyword, Lexer::WHEN, Lexer::AT)) return keyword;
    if (before == Lexer::AT && previous(2) == Lexer::SPIKE && keyword == Lexer::RATE) return keyword;
    if (before == Lexer::STEP && keyword == Lexer::UNTIL) return keyword;
    if (before == Lexer::ELSE && previous(2) == Lexer::CLOSE_BRACE && keyword == Lexer::IF) return keyword;
    if ((at_item_start() || before == Lexer::CLOSE_BRACE) && starts_item(keyword)) return keyword;
    if (keyword == Lexer::IF) return Lexer::INLINE_IF;
    return is_one_of(keyword, Lexer::NOT, Lexer::THEN, Lexer::ELSE) ? keyword : TokenType{Lexer::NAME};
  }

  /// Two mistakes that would parse, as something that was not meant.
  void check_item_start(Token& first) const {
    const std::string_view text = reporter_.text(first.span);
    if (is_binary_operator(first.type)) {
      reporter_.error(first.span, "leading-operator", fmt::format("a line cannot start with `{}`", text))
          .help("to go on with the line above, put the operator at its end, or the whole expression in `( )`");
      first.type = Lexer::INVALID;
    } else if (first.type == Lexer::NAME && text.size() > 1 && text.starts_with('d') &&
               type_at(input_, index_ + 1) == Lexer::OVER && is_word(index_ + 2, "dt")) {
      reporter_
          .error(join(first.span, input_[index_ + 2].span), "foreign-syntax", "a derivative is written with a prime")
          .help(fmt::format("write `{}' = ...`", text.substr(1)));
      first.type = Lexer::INVALID;
    }
  }

  /// Besides brackets, the parser recurses between the `if` and the `else` of a conditional.
  void track_nesting(const Token& token) {
    if (is_opener(token.type)) open_.push_back(token.type);
    if (is_closer(token.type)) open_.pop_back();
    if (token.type == Lexer::INLINE_IF) ++open_conditionals_;
    if (token.type == Lexer::ELSE && open_conditionals_ > 0) --open_conditionals_;
    if (open_.size() + open_conditionals_ > max_nesting) reporter_.nested_too_deeply(token.span);
  }

  const Tokens& input_;
  Content content_;
  Reporter& reporter_;
  Tokens output_;
  size_t index_ = 0;
  std::vector<TokenType> open_;
  size_t open_conditionals_ = 0;
};

}  // namespace

Tokens mark_items(const Tokens& tokens, Content content, Reporter& reporter) {
  return ItemMarker(tokens, content, reporter).mark();
}

}  // namespace nnm::syntax
