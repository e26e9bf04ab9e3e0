// The functions that are part of the language, by subject.
#pragma once
#include <vector>

#include "compiler/sema/calls.h"

namespace nnm::sema {

const std::vector<Builtin>& maths_builtins();
const std::vector<Builtin>& array_builtins();
const std::vector<Builtin>& random_builtins();

/// `operand` reduced along the axis given as the argument at `axis_position`, or over all its axes.
Quantity reduce(Arguments& arguments, model::Reduction reduction, size_t axis_position);

/// A scalar draw for one element, made as often as `renewal` says.
model::ExprId draw(Context& context, model::SiteId site, model::Distribution distribution, model::Site::Renewal renewal,
                   std::span<const model::ExprId> operands);

}  // namespace nnm::sema
