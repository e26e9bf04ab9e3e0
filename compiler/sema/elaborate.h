#pragma once
#include <optional>
#include <span>
#include <string>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/model/model.h"
#include "compiler/syntax/ast.h"

namespace nnm::sema {

/// A value for one of the file's parameters, given from outside.
struct Override {
  std::string name;
  Span name_span;
  Span value;  ///< Text that has not been parsed: whether it is a number depends on the parameter.
};

/// Checks names, types and dimensions, and builds the model. Gives nothing if there are errors, after reporting them
/// all. Imported files and the library files that the model names are added to `sources`.
std::optional<model::Model> elaborate(Sources& sources, FileId file, const ast::Block& items,
                                      std::span<const Override> overrides, Diagnostics& diagnostics);

}  // namespace nnm::sema
