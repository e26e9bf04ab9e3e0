#include "compiler/model/rewrite.h"

#include <algorithm>

#include "compiler/model/traverse.h"

namespace nnm::model {

ExprId Rewriter::operator()(ExprId id) {
  if (const auto done = results_.find(id); done != results_.end()) return done->second;
  const std::optional<ExprId> replaced = replace_(id);
  const ExprId result = replaced ? *replaced : below(id);
  results_.insert_or_assign(id, result);
  return result;
}

ExprId Rewriter::below(ExprId id) {
  auto operands = model_[id].operands;
  for (ExprId& operand : operands) operand = (*this)(operand);
  return model_.expressions.rebuild(id, {operands.data(), operands.size()});
}

void Rewriter::operator()(Block& block) {
  std::vector<const ExprId*> targets;
  for_each_statement(block, [&](const Statement& statement) {
    if (const auto* assign = std::get_if<Assign>(&statement.node)) targets.push_back(&assign->target);
  });
  std::ranges::sort(targets);
  for_each_expression(block, [&](ExprId& expr) {
    if (model_[expr].operands.empty() && std::ranges::binary_search(targets, &expr)) return;
    expr = (*this)(expr);
  });
}

std::vector<Block*> blocks_within(Statement& statement) {
  if (auto* branch = std::get_if<If>(&statement.node)) return {&branch->if_true, &branch->if_false};
  if (auto* loop = std::get_if<Loop>(&statement.node)) return {&loop->body, &loop->next};
  if (auto* each = std::get_if<Each>(&statement.node)) return {&each->body};
  return {};
}

void for_each_block(Model& model, const std::function<void(Block&)>& visit) {
  visit(model.settings);
  visit(model.initialise);
  for_each_protocol(model, visit);
  for (Group& group : model.groups) {
    visit(group.on_step);
    if (auto* connection = std::get_if<Connection>(&group.kind)) {
      for (Handler& handler : connection->handlers) visit(handler.body);
    } else if (auto& firing = std::get<Population>(group.kind).firing) {
      for (Block* block : {&firing->before_test, &firing->after_test, &firing->on_spike}) visit(*block);
    }
  }
}

void expand_statements(Block& block, const std::function<void(Statement, Block&)>& expand) {
  Block result;
  for (Statement& statement : block) {
    for (Block* inner : blocks_within(statement)) expand_statements(*inner, expand);
    expand(std::move(statement), result);
  }
  block = std::move(result);
}

void drop_decided_branches(const Model& model, Block& block) {
  expand_statements(block, [&](Statement statement, Block& out) {
    auto* branch = std::get_if<If>(&statement.node);
    const auto decided = branch != nullptr ? model.expressions.constant(branch->condition) : std::nullopt;
    if (decided)
      std::ranges::move(*decided != 0 ? branch->if_true : branch->if_false, std::back_inserter(out));
    else if (branch == nullptr || !branch->if_true.empty() || !branch->if_false.empty())
      out.push_back(std::move(statement));
  });
}

ExprId retarget(Model& model, ExprId target, ExprId leaf) {
  Expr expr = model[target];
  if (expr.operands.empty()) return leaf;
  expr.operands[0] = retarget(model, expr.operands[0], leaf);
  expr.type = model[leaf].type;
  return model.expressions.intern(std::move(expr));
}

}  // namespace nnm::model
