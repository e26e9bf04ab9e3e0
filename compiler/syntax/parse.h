#pragma once
#include <optional>
#include <string>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/syntax/ast.h"

namespace nnm::syntax {

/// Parses a whole file. Gives nothing if it has syntax errors, after reporting each of them once.
std::optional<ast::Block> parse_file(const Sources& sources, FileId file, Diagnostics& diagnostics);

/// Parses text that must be one expression, such as the value of `--set`. Gives null after an error.
ast::ExprPtr parse_expression(const Sources& sources, Span span, Diagnostics& diagnostics);

/// The tree as indented text, for `nnmc emit --stage ast`.
std::string print(const ast::Block& file);

}  // namespace nnm::syntax
