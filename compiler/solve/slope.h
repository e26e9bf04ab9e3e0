#pragma once
#include "compiler/model/model.h"
#include "compiler/solve/linear_form.h"

namespace nnm::solve {

/// The derivative of an expression by one variable.
inline ExprId slope_of(model::Model& model, ExprId expr, model::VariableId variable) {
  const Term leaf(model.expressions, model.value_of(variable));
  return LinearForms({leaf}).slope({model.expressions, expr}, 0).id();
}

}  // namespace nnm::solve
