#pragma once
#include <optional>

#include "compiler/syntax/ast.h"

namespace nnm::syntax {

/// A name at an editor's cursor, and what the tokens around it say. The file need not parse.
struct Cursor {
  enum class Role : uint8_t { Plain, StartsItem, Member, AfterNumber };

  ast::Name name;
  Role role = Role::Plain;
  bool is_given = false;            ///< Whether `=` follows it.
  std::optional<ast::Name> callee;  ///< If it starts an argument.
  std::string closers;              ///< For the brackets around it that are never closed.
};

/// Gives nothing in a comment, in text, or away from any name. The offset may be that of the name's end.
std::optional<Cursor> find_cursor(const Sources& sources, FileId file, uint32_t offset);

}  // namespace nnm::syntax
