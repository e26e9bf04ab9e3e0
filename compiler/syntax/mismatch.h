#pragma once
#include <vector>

#include "compiler/syntax/reporter.h"
#include "compiler/syntax/tokens.h"

namespace nnm::syntax {

/// A token that the grammar does not allow where it stands.
struct Mismatch {
  size_t item_start;  ///< The index of the first token of its item.
  size_t index;
  size_t rule;  ///< The innermost rule of the grammar.
  std::vector<TokenType> expected;
};

/// Says what is wrong in the modeller's terms, with advice where the tokens around it show what was meant.
void report_mismatch(const Mismatch& mismatch, const Tokens& tokens, Reporter& reporter);

}  // namespace nnm::syntax
