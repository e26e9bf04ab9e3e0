// The functions that are part of the language, by subject.
#pragma once
#include <vector>

#include "compiler/sema/calls.h"

namespace nnm::sema {

const std::vector<Builtin>& maths_builtins();
const std::vector<Builtin>& array_builtins();
const std::vector<Builtin>& random_builtins();

// These are among `array_builtins`.
std::vector<Builtin> algebra_builtins();
std::vector<Builtin> statistics_builtins();
std::vector<Builtin> data_builtins();

Quantity matrix_product(Context& context, const Operand& left, const Operand& right);

/// An argument that must have some axes, or exactly `rank` of them.
Operand array_argument(Arguments& in, size_t position, std::optional<int> rank = {});
int axis_argument(Arguments& in, size_t position, int rank);

model::Site::Renewal renewal_at(Place::Kind kind);

/// `operand` reduced along the axis given as the argument at `axis_position`, or over all its axes.
Quantity reduce(Arguments& arguments, model::Reduction reduction, size_t axis_position);
/// A real array reduced along an axis, or over all its axes if that is -1.
model::ExprId reduce(Context& context, model::Reduction reduction, model::ExprId array, int axis, model::Type type,
                     model::SiteId site);

/// A scalar draw for one element, made as often as `renewal` says.
model::ExprId draw(Context& context, model::SiteId site, model::Distribution distribution, model::Site::Renewal renewal,
                   std::span<const model::ExprId> operands);

}  // namespace nnm::sema
