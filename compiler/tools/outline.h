// What a file declares, as an editor and the library's reference show it.
#pragma once
#include "compiler/syntax/ast.h"

namespace nnm::cli {

/// One without a name is a block, such as a handler or a loop, that only encloses others.
struct Declaration {
  ast::Name name;
  Span extent;
  std::string_view keyword;        ///< Or "argument", for a parameter of a function or a procedure.
  std::string signature;           ///< Its text on one line, less any body.
  std::string doc;                 ///< Its doc comment, or else the comment at the end of its line.
  std::optional<ast::Name> model;  ///< Of a population.
  std::vector<Declaration> members;
};
using Outline = std::vector<Declaration>;

Outline outline(const Sources& sources, FileId file);

/// In Markdown: the doc comment and, for a model, the members that its users set and read.
std::string describe(const Declaration& declaration);
/// Markdown that shows the text as it is, in the font of code.
std::string code_span(std::string_view text);

}  // namespace nnm::cli
