// The steps from text to the parser's tokens, in order. They settle all that depends on a token's neighbours, which
// leaves a grammar that needs one token of lookahead. What they report they replace with an INVALID token.
#pragma once
#include "compiler/syntax/reporter.h"
#include "compiler/syntax/tokens.h"

namespace nnm::syntax {

/// Checks the size and the encoding, and runs the lexer. Afterwards every string is closed, and comments are gone.
Tokens scan(Span span, Reporter& reporter);

/// Makes every bracket one of a pair, and refuses deep nesting before the parser can recurse into it.
void balance_brackets(Tokens& tokens, Reporter& reporter);

/// Marks the tokens that make up the unit of each number.
void mark_units(Tokens& tokens, Reporter& reporter);

enum class Content { Items, Expression };

/// Turns names into keywords where they stand as such, and ends each item with one END.
Tokens mark_items(const Tokens& tokens, Content content, Reporter& reporter);

}  // namespace nnm::syntax
