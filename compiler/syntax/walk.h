#pragma once
#include <functional>

#include "compiler/syntax/ast.h"

namespace nnm::syntax {

using VisitExpression = std::function<void(const ast::Expr&)>;

/// Visits an expression and all those within it.
void for_each_expression(const ast::Expr& expr, const VisitExpression& visit);
/// Likewise for every expression of some statements. Declarations are passed over.
void for_each_expression(const ast::Block& statements, const VisitExpression& visit);

}  // namespace nnm::syntax
