// What a model's expressions and assignments imply about its variables.
#pragma once
#include "compiler/model/model.h"

namespace nnm::model {

/// Sets `varies_by_element` and `changes_while_running` for each variable of a group.
void find_usage(Model& model);

/// Tests the parts of an expression that belong to the current element, and not to that of an inner `Over` or sum.
bool any_own_part(const Model& model, ExprId root, const std::function<bool(const Expr&)>& test);

/// Whether an expression mentions the current element, other than within an `Over` of its own.
bool depends_on_element(const Model& model, ExprId expr);

/// Whether an expression that is written for one element can have another value for another.
bool varies_by_element(const Model& model, ExprId expr);

/// Whether an expression can have another value at another step of one run.
bool changes_while_running(const Model& model, ExprId expr);

/// If assigning this array gives every element the same value, that value, written for any one element.
std::optional<ExprId> shared_value(const Model& model, ExprId value);

/// Whether one neuron can fire more than once in a step.
bool can_fire_twice(const Population& population);

}  // namespace nnm::model
