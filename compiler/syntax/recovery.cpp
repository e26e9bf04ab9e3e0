#include "compiler/syntax/recovery.h"

#include "compiler/syntax/mismatch.h"

namespace nnm::syntax {
namespace {

using Parser = grammar::NnmParser;

bool is_outermost(const antlr4::RuleContext& rule) {
  return rule.getRuleIndex() == Parser::RuleItem || rule.parent == nullptr;
}

}  // namespace

void Recovery::reportError(antlr4::Parser* /*parser*/, const antlr4::RecognitionException& /*error*/) {
  // Each rule between the error and its item reports it again.
  if (std::exchange(unwinding_, true)) return;
  const antlr4::ParserRuleContext* item = parser_.getContext();
  while (!is_outermost(*item)) item = static_cast<const antlr4::ParserRuleContext*>(item->parent);

  Mismatch mismatch{item->start->getTokenIndex(), position(), parser_.getContext()->getRuleIndex()};
  const antlr4::atn::ATN& automaton = parser_.getATN();
  for (const ssize_t type : automaton.nextTokens(automaton.states[parser_.getState()]).toList()) {
    if (type > 0) mismatch.expected.push_back(static_cast<TokenType>(type));
  }
  report_mismatch(mismatch, tokens_, reporter_);
}

antlr4::Token* Recovery::recoverInline(antlr4::Parser* /*parser*/) { throw antlr4::InputMismatchException(&parser_); }

void Recovery::recover(antlr4::Parser* /*parser*/, std::exception_ptr error) {
  const antlr4::ParserRuleContext& rule = *parser_.getContext();
  if (!is_outermost(rule)) std::rethrow_exception(error);
  unwinding_ = false;
  if (rule.parent != nullptr) skip_item(rule.start->getTokenIndex());
}

/// Keeps a token that starts no item from ending the list of items.
void Recovery::sync(antlr4::Parser* /*parser*/) {
  if (parser_.getContext()->getRuleIndex() != Parser::RuleItems) return;
  for (size_t start = position(); !is_one_of(tokens_[start].type, Lexer::CLOSE_BRACE, end_of_file);
       start = position()) {
    if (starts_item(tokens_[start].type)) return;
    report_mismatch({start, start, Parser::RuleItems}, tokens_, reporter_);
    skip_item(start);
  }
}

void Recovery::skip_item(size_t start) {
  antlr4::TokenStream& stream = *parser_.getTokenStream();
  const size_t error = position();
  size_t index = start;
  for (int depth = 0; depth > 0 || tokens_[index].type != Lexer::END;) {
    const TokenType type = tokens_[index].type;
    // A mistake in the heading of a block does not hide those on the lines inside it.
    if (type == Lexer::OPEN_BRACE && depth == 0 && index >= error && tokens_[index + 1].starts_line &&
        tokens_[start].type != Lexer::SCHEME) {
      stream.seek(index);
      parser_.block();
      index = position();
    } else {
      depth += static_cast<int>(is_opener(type)) - static_cast<int>(is_closer(type));
      ++index;
    }
  }
  stream.seek(index + 1);
}

}  // namespace nnm::syntax
