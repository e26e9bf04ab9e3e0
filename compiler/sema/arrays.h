// Array literals, ranges and subscripts.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Reports more than an array can have.
void check_axes(Context& context, int rank, Span span);

Quantity evaluate_array(Scope& scope, const ast::Array& array, Span span);
/// `start..stop`.
Quantity whole_range(Context& context, const Operand& start, const Operand& stop);

/// An int, an array of ints, a vector of conditions, or a `Slice`.
model::ExprId evaluate_subscript(Scope& scope, const ast::Expr& subscript);
model::ExprId subscript(Context& context, model::ExprId array, std::span<const model::ExprId> subscripts,
                        model::SiteId site);

model::ExprId extent(Context& context, model::ExprId array, int axis);
std::vector<model::ExprId> extents_of(Context& context, model::ExprId array);
/// `value` broadcast to a shape.
model::ExprId fill(Context& context, model::ExprId value, std::span<const model::ExprId> extents, model::SiteId site);
model::ExprId element_count(Context& context, model::ExprId array);
/// The site's subject is the message if the sizes differ: a format string for the two.
model::ExprId reshape(Context& context, model::ExprId array, std::span<const model::ExprId> extents,
                      model::SiteId site);
model::ExprId transpose(Context& context, model::ExprId array);
/// An array that the runtime computes. The site's subject names the function.
model::ExprId compute(Context& context, model::ArrayFunction function, model::Type type, int rank,
                      std::initializer_list<model::ExprId> arguments, model::SiteId site);
/// `array[..., index]`, with the index along this axis.
model::ExprId pick_along(Context& context, model::ExprId array, int axis, int64_t index, Span span);
/// The rows from `start` to `stop`, either of which may be `open_end`.
model::ExprId rows_between(Context& context, model::ExprId array, model::ExprId start, model::ExprId stop, Span span);
/// The extents that a number or an array literal stands for.
std::vector<model::ExprId> as_shape(Context& context, const Operand& shape);

}  // namespace nnm::sema
