// Constant folding and exact identities, for `Expressions`.
#pragma once
#include "compiler/model/expression.h"

namespace nnm::model {

/// A simpler expression with the value of the elementwise `expr`, if there is one.
std::optional<ExprId> fold(Expressions& pool, const Expr& expr);

/// An arithmetic operation or function of real numbers, by libm. Nothing for any other operation.
std::optional<double> evaluate(Op op, std::span<const double> operands);

}  // namespace nnm::model
