#pragma once
#include <optional>
#include <span>
#include <string>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/model/model.h"
#include "compiler/sema/embedding.h"
#include "compiler/syntax/ast.h"

namespace nnm::sema {

/// A value for one of the file's parameters, given from outside.
struct Override {
  /// A host's number, or its array, in the unit whose text ends `value`.
  struct Numbers {
    double number = 0;
    int rank = 0;
    uint32_t unit_length = 0;
    bool is_open = false;  ///< If so, the rest is unused: see open_parameters.h.
  };

  std::string name;
  Span name_span;
  Span value;  ///< Text that has not been parsed: whether it is a number depends on the parameter.
  std::optional<Numbers> numbers;
};

/// Checks names, types and dimensions, and builds the model. Gives nothing if there are errors, after reporting them
/// all. Imported files and the library files that the model names are added to `sources`.
std::optional<model::Model> elaborate(Sources& sources, FileId file, const ast::Block& items,
                                      std::span<const Override> overrides, const Embedding& embedding,
                                      Interface& interface, Diagnostics& diagnostics);

}  // namespace nnm::sema
