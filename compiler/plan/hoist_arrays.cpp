#include "compiler/plan/hoist_arrays.h"

#include <algorithm>
#include <map>

#include "compiler/model/usage.h"

namespace nnm::plan {

using model::ExprId;
using model::Op;

namespace {

class Hoister {
 public:
  Hoister(model::Model& model, Span span, model::Block& before) : model_(model), span_(span), before_(before) {}

  ExprId hoist(ExprId root) {
    for (const ExprId id : model_.expressions.reachable({&root, 1})) {
      const model::Expr& expr = model_[id];
      has_array_work_[id] =
          expr.op == Op::Reduce || expr.op == Op::Stack ||
          std::ranges::any_of(expr.operands, [&](ExprId operand) { return has_array_work_[operand]; });
    }
    return rewrite(root);
  }

 private:
  bool can_move(ExprId id) const {
    const auto is_not_known_yet = [&](const model::Expr& part) {
      return part.op == Op::Draw || (part.op == Op::Size && model_[part.group()].connection() != nullptr);
    };
    // Storing what is only broadcast would take memory for every element.
    return model_[id].op != Op::Slice && model_[id].op != Op::Fill && !model::depends_on_element(model_, id) &&
           !model::changes_while_running(model_, id) && !model_.expressions.contains(id, is_not_known_yet);
  }

  ExprId rewrite(ExprId id) {
    if (!has_array_work_[id]) return id;
    if (const auto done = rewritten_.find(id); done != rewritten_.end()) return done->second;
    const model::Expr& expr = model_[id];
    if (can_move(id)) {
      const ExprId global = model_.value_of(model_.add(model::Variable{.name = "precomputed",
                                                                       .span = span_,
                                                                       .role = model::Variable::Role::Internal,
                                                                       .type = expr.type,
                                                                       .rank = expr.rank}));
      before_.push_back({span_, model::Assign{global, id}});
      return rewritten_[id] = global;
    }
    auto operands = expr.operands;
    for (ExprId& operand : operands) operand = rewrite(operand);
    return rewritten_[id] = model_.expressions.rebuild(id, {operands.data(), operands.size()});
  }

  model::Model& model_;
  Span span_;
  model::Block& before_;
  std::map<ExprId, bool> has_array_work_;
  std::map<ExprId, ExprId> rewritten_;
};

}  // namespace

ExprId hoist_arrays(model::Model& model, ExprId expr, Span span, model::Block& before) {
  return Hoister(model, span, before).hoist(expr);
}

}  // namespace nnm::plan
