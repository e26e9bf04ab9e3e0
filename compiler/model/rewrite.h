// Tools for changing a model's expressions and statements.
#pragma once
#include <functional>
#include <unordered_map>

#include "compiler/model/model.h"

namespace nnm::model {

/// Rewrites from the root down, remembering its results. Where `replace` gives nothing, it goes on to the operands.
class Rewriter {
 public:
  using Rule = std::function<std::optional<ExprId>(ExprId)>;

  Rewriter(Model& model, Rule replace) : model_(model), replace_(std::move(replace)) {}
  ExprId operator()(ExprId id);
  /// Rewrites all that a block reads, and leaves the variables that it assigns.
  void operator()(Block& block);
  /// The expression with its operands rewritten, whatever `replace` would say of it.
  ExprId below(ExprId id);

 private:
  Model& model_;
  Rule replace_;
  std::unordered_map<ExprId, ExprId> results_;
};

/// The branches or the body of a statement.
std::vector<Block*> blocks_within(Statement& statement);

/// Visits every block of a model that is not within another.
void for_each_block(Model& model, const std::function<void(Block&)>& visit);

/// Replaces each statement, innermost first, with whatever `expand` appends for it.
void expand_statements(Block& block, const std::function<void(Statement, Block&)>& expand);

/// Replaces each `If` on a constant with the branch that it takes, and drops those with nothing in them.
void drop_decided_branches(const Model& model, Block& block);

/// An assignment's target with the same elements picked, but of the variable that `leaf` reads.
ExprId retarget(Model& model, ExprId target, ExprId leaf);

}  // namespace nnm::model
