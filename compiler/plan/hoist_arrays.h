#pragma once
#include "compiler/model/model.h"

namespace nnm::plan {

/// Takes work on whole arrays, such as a reduction, out of an expression that is evaluated for many elements.
/// Each part that is the same for all of them and constant during a run becomes a global, assigned in `before`.
model::ExprId hoist_arrays(model::Model& model, model::ExprId expr, Span span, model::Block& before);

}  // namespace nnm::plan
