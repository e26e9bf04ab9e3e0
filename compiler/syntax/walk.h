#pragma once
#include <functional>

#include "compiler/syntax/ast.h"

namespace nnm::syntax {

using VisitExpression = std::function<void(const ast::Expr&)>;

/// Visits an expression and all those within it.
void for_each_expression(const ast::Expr& expr, const VisitExpression& visit);
/// Likewise for statements, and for the members of a channel but its `membrane`. Other declarations are passed over.
void for_each_expression(const ast::Block& items, const VisitExpression& visit);

/// Tests the items of a block and of the bodies within it, but not the members of a definition.
bool any_item(const ast::Block& items, const std::function<bool(const ast::Item&)>& test);

}  // namespace nnm::syntax
