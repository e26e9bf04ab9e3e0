#include <fmt/core.h>

#include <algorithm>

#include "compiler/syntax/parse.h"
#include "compiler/syntax/token_filter.h"

namespace nnm::syntax {
namespace {

TokenType closer_of(TokenType opener) {
  switch (opener) {
    case Lexer::OPEN_PAREN: return Lexer::CLOSE_PAREN;
    case Lexer::OPEN_BRACKET: return Lexer::CLOSE_BRACKET;
    case Lexer::OPEN_BRACE: return Lexer::CLOSE_BRACE;
    default: return Lexer::HOLE_CLOSE;
  }
}

/// A `)` or `]` never closes anything outside the braces that it is in.
bool is_brace(TokenType type) {
  return is_one_of(type, Lexer::OPEN_BRACE, Lexer::CLOSE_BRACE, Lexer::HOLE_OPEN, Lexer::HOLE_CLOSE);
}

class Balancer {
 public:
  Balancer(Tokens& tokens, Reporter& reporter) : tokens_(tokens), reporter_(reporter) {}

  void balance() {
    uint32_t line_begin = tokens_.front().span.begin;
    uint32_t indentation = 0;
    for (Token& token : tokens_) {
      if (token.starts_line) indentation = token.span.begin - line_begin;
      if (token.type == Lexer::NEWLINE) line_begin = token.span.end;
      if (is_closer(token.type)) close(token, indentation);
      if (is_opener(token.type)) {
        if (open_.size() == max_nesting) reporter_.nested_too_deeply(token.span);
        open_.push_back({&token, indentation});
      }
    }
    close_at_end();
  }

 private:
  struct Opener {
    Token* token;
    uint32_t indentation;  ///< Of its line.
  };

  void close(Token& closer, uint32_t indentation) {
    const auto found = std::find_if(open_.rbegin(), open_.rend(), [&](const Opener& opener) {
      return closer_of(opener.token->type) == closer.type || is_brace(opener.token->type);
    });
    if (found == open_.rend() || closer_of(found->token->type) != closer.type) {
      reject(closer);
      return;
    }
    const Opener opener = *found;
    for (; open_.back().token != opener.token; open_.pop_back()) abandon(*open_.back().token);
    open_.pop_back();
    if (closer.type == Lexer::CLOSE_BRACE && indentation < opener.indentation && !suspect_) {
      suspect_ = {opener.token->span, closer.span};
    }
  }

  void reject(Token& closer) {
    if (open_.empty() || is_brace(open_.back().token->type) || is_brace(closer.type)) {
      reporter_.error(closer.span, "unmatched-bracket",
                      fmt::format("this {} closes nothing", reporter_.quoted(closer.span)));
    } else {
      Token& opener = *open_.back().token;
      reporter_
          .error(
              closer.span, "unmatched-bracket",
              fmt::format("expected `{}`, found {}", spelling(closer_of(opener.type)), reporter_.quoted(closer.span)))
          .note(opener.span, fmt::format("to close this {}", reporter_.quoted(opener.span)));
      opener.type = Lexer::INVALID;
      open_.pop_back();
    }
    closer.type = Lexer::INVALID;
  }

  Diagnostic& report_unclosed(Span opener, TokenType type) {
    return reporter_.error(opener, "unclosed-bracket", fmt::format("this `{}` is never closed", spelling(type)))
        .help(fmt::format("add the missing `{}`", spelling(closer_of(type))));
  }

  void abandon(Token& opener) {
    report_unclosed(opener.span, opener.type);
    opener.type = Lexer::INVALID;
  }

  /// Blocks that are still open are closed at the end of the file, so that their items are checked too.
  void close_at_end() {
    size_t open_blocks = 0;
    for (; !open_.empty(); open_.pop_back()) {
      Token& opener = *open_.back().token;
      if (opener.type != Lexer::OPEN_BRACE) {
        abandon(opener);
      } else if (++open_blocks == 1 && suspect_ && suspect_->opener.begin > opener.span.begin) {
        report_unclosed(suspect_->opener, opener.type)
            .note(suspect_->closer, "by its indentation, this `}` belongs to an outer block");
      } else {
        report_unclosed(opener.span, opener.type);
      }
    }
    const Token closer{Lexer::CLOSE_BRACE, tokens_.back().span};
    tokens_.insert(tokens_.end() - 1, open_blocks, closer);
  }

  /// A block that lacks its `}` takes that of the block around it, which is indented less.
  struct Suspect {
    Span opener, closer;
  };

  Tokens& tokens_;
  Reporter& reporter_;
  std::vector<Opener> open_;
  std::optional<Suspect> suspect_;
};

}  // namespace

void balance_brackets(Tokens& tokens, Reporter& reporter) { Balancer(tokens, reporter).balance(); }

}  // namespace nnm::syntax
