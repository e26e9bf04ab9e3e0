#pragma once
#include <functional>

#include "compiler/model/model.h"

namespace nnm::model {

/// Visits each statement, nested ones too, in the order written.
void for_each_statement(const Statement& statement, const std::function<void(const Statement&)>& visit);
void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit);

/// Visits the file's statements, then the body of each of its procedures.
void for_each_protocol(Model& model, const std::function<void(Block&)>& visit);
/// A copy of all those, in one block.
Block protocol(const Model& model);

/// Visits the root of each expression that a block or a model holds; `visit` may replace it.
void for_each_expression(Statement& statement, const std::function<void(ExprId&)>& visit);
void for_each_expression(Block& block, const std::function<void(ExprId&)>& visit);
void for_each_expression(Group& group, const std::function<void(ExprId&)>& visit);
void for_each_expression(Model& model, const std::function<void(ExprId&)>& visit);
/// The same roots, to read.
std::vector<ExprId> expressions_of(const Block& block);
std::vector<ExprId> expressions_of(const Statement& statement);

/// The variable that an assignment's target changes.
VariableId assigned_variable(const Model& model, ExprId target);
/// The variables that a block assigns, in ascending order.
std::vector<VariableId> assigned_variables(const Model& model, const Block& block);

/// The variables that an expression or a block mentions, in ascending order.
std::vector<VariableId> mentioned_variables(const Model& model, ExprId root);
std::vector<VariableId> mentioned_variables(const Model& model, const Block& block);

/// Whether any part of an expression or a block is one of these operations.
bool mentions(const Model& model, ExprId root, std::initializer_list<Op> ops);
bool mentions(const Model& model, const Block& block, std::initializer_list<Op> ops);

}  // namespace nnm::model
