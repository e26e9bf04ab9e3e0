#pragma once
#include <optional>
#include <span>

#include "compiler/model/model.h"

namespace nnm::solve {

/// The value of each equation's variable after any time `elapsed`, if the equations are linear with coefficients that
/// are constant during a run, and each variable is driven only by ones that decay freely.
std::optional<std::vector<model::ExprId>> closed_form(model::Model& model, std::span<const model::Equation> equations,
                                                      model::ExprId elapsed);

}  // namespace nnm::solve
