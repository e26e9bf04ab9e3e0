#pragma once
#include "compiler/model/model.h"

namespace nnm::plan {

/// Whether an operation works on a whole array at once, and so should not be repeated for each element of a group.
bool needs_runtime(const model::Model& model, const model::Expr& expr);

/// Takes such operations out of an expression that is evaluated for many elements. Each that is the same for all of
/// them becomes a global, assigned in `before`. Unless `is_evaluated_once`, it must also be constant during a run.
model::ExprId hoist_arrays(model::Model& model, model::ExprId expr, Span span, model::Block& before,
                           bool is_evaluated_once = false);
void hoist_arrays(model::Model& model, model::Block& code, Span span, model::Block& before);

}  // namespace nnm::plan
