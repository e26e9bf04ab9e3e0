#pragma once
#include <NnmParser.h>

#include "compiler/syntax/reporter.h"
#include "compiler/syntax/tokens.h"

namespace nnm::syntax {

/// After a syntax error, drops the item that holds it and goes on with the next. ANTLR's own recovery invents and
/// deletes tokens, and so reports errors that are not there.
class Recovery final : public antlr4::DefaultErrorStrategy {
 public:
  Recovery(grammar::NnmParser& parser, const Tokens& tokens, Reporter& reporter)
      : parser_(parser), tokens_(tokens), reporter_(reporter) {}

  void reportError(antlr4::Parser* /*parser*/, const antlr4::RecognitionException& /*error*/) override;
  antlr4::Token* recoverInline(antlr4::Parser* /*parser*/) override;
  void recover(antlr4::Parser* /*parser*/, std::exception_ptr error) override;
  void sync(antlr4::Parser* /*parser*/) override;

 private:
  size_t position() const { return parser_.getTokenStream()->index(); }
  void skip_item(size_t start);

  grammar::NnmParser& parser_;
  const Tokens& tokens_;
  Reporter& reporter_;
  bool unwinding_ = false;
};

}  // namespace nnm::syntax
