#pragma once
#include <optional>
#include <string>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/syntax/ast.h"

namespace nnm::syntax {

constexpr size_t max_source_bytes = size_t{4} << 20;
/// ANTLR's tree takes about 500 bytes for each.
constexpr size_t max_tokens = 1'000'000;
/// Of brackets and blocks, and of a run of prefix operators or of `^`.
constexpr int max_nesting = 256;
/// Later stages may recurse over the tree. Each operator of a sum and each `else if` is one level.
constexpr int max_tree_depth = 2000;

/// Parses a whole file. Gives nothing if it has syntax errors, after reporting each of them once.
std::optional<ast::Block> parse_file(const Sources& sources, FileId file, Diagnostics& diagnostics);

/// For a file that is being typed: its items, less those that the grammar cannot match.
ast::Block parse_leniently(const Sources& sources, FileId file);

/// Parses text that must be one expression, such as the value of `--set`. Gives null after an error.
ast::ExprPtr parse_expression(const Sources& sources, Span span, Diagnostics& diagnostics);

/// Every word that is a keyword somewhere.
std::vector<std::string> all_keywords();

/// The tree as indented text, for `nnmc emit --stage ast`.
std::string print(const ast::Block& file);
/// An expression in prefix form: `(/ (- v_rest v) 20[ms])`.
std::string print(const ast::Expr& expression);

}  // namespace nnm::syntax
