#pragma once
#include "compiler/syntax/nmodl/mechanism.h"

namespace nnm::nmodl {

struct Token {
  size_t type;
  Span span;
};

/// The tokens of a file and of those that it includes, and then its end. Gives nothing after reporting each construct
/// that has no translation, or throws `Refusal`.
std::optional<std::vector<Token>> scan(const Sources& sources, FileId file, const OpenFile& open,
                                       Diagnostics& diagnostics);

/// Each byte that is not ASCII becomes one stand-in. ANTLR then counts as spans do.
std::string as_ascii(std::string_view text, char stand_in);

}  // namespace nnm::nmodl
