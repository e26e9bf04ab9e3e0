// What belongs to one of a network's copies, and what they share.
//
// The file's statements see all the copies: their `Over` of what differs between them has a leading axis. Everywhere
// else a variable means the current copy's, and code that mentions one runs once for each copy.
#pragma once
#include "compiler/model/model.h"

namespace nnm::model {

/// Whether an expression is an `Over` with a leading axis of copies.
bool spans_copies(const Model& model, const Expr& expr);

/// Whether an expression, or some code, means something else in each copy.
bool varies_by_copy(const Model& model, ExprId root);
bool varies_by_copy(const Model& model, std::span<const ExprId> roots);

/// An `Over` of one copy, or subscripts of it, for all the copies. Anything else is left as it is.
ExprId for_all_copies(Model& model, ExprId array);

}  // namespace nnm::model
