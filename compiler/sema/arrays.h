// Array literals, ranges and subscripts.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

Quantity evaluate_array(Scope& scope, const ast::Array& array, Span span);
/// `start..stop`.
Quantity whole_range(Context& context, const Operand& start, const Operand& stop);

/// An int, an array of ints, or a `Slice`.
model::ExprId evaluate_subscript(Scope& scope, const ast::Expr& subscript);
model::ExprId subscript(Context& context, model::ExprId array, std::span<const model::ExprId> subscripts,
                        model::SiteId site);

model::ExprId extent(Context& context, model::ExprId array, int axis);
/// `value` broadcast to a shape.
model::ExprId fill(Context& context, model::ExprId value, std::span<const model::ExprId> extents, model::SiteId site);
/// The extents that a number or an array literal stands for.
std::vector<model::ExprId> as_shape(Context& context, const Operand& shape);

}  // namespace nnm::sema
