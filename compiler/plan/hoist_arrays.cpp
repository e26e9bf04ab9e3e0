#include "compiler/plan/hoist_arrays.h"

#include <limits>

#include "compiler/model/rewrite.h"
#include "compiler/model/usage.h"

namespace nnm::plan {

using model::ExprId;
using model::Op;

namespace {

/// The reduction may stand in a branch that is never taken, so an empty array must not stop the run here. Its NaN does
/// wherever it is used.
ExprId unless_empty(model::Model& model, ExprId reduction) {
  model::Expressions& pool = model.expressions;
  const model::Expr& expr = model[reduction];
  if (expr.op != Op::Reduce || expr.rank > 0 || expr.type != model::Type::Real ||
      model[expr.site()].reduction == model::Reduction::Sum)
    return reduction;
  const ExprId length = pool.intern({.op = Op::Extent, .type = model::Type::Int, .operands = {expr.operands[0]}});
  return pool.apply(Op::Select, {pool.apply(Op::Less, {pool.integer(0), length}), reduction,
                                 pool.real(std::numeric_limits<double>::quiet_NaN())});
}

}  // namespace

bool needs_runtime(const model::Model& model, const model::Expr& expr) {
  if (expr.op == Op::Over) return model[expr.group()].connection() != nullptr;
  return expr.op == Op::Reduce || expr.op == Op::Stack ||
         (expr.op >= Op::SpikeTimes && expr.op != Op::Transpose && expr.op != Op::SynapseSum && expr.op != Op::Past);
}

ExprId hoist_arrays(model::Model& model, ExprId expr, Span span, model::Block& before, bool is_evaluated_once) {
  const auto is_not_known_yet = [&](const model::Expr& part) {
    return (part.op == Op::Draw && part.rank == 0) ||
           (part.op == Op::Size && model[part.group()].connection() != nullptr);
  };
  return model::Rewriter(model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& part = model[id];
    if (!needs_runtime(model, part) || model::depends_on_element(model, id) ||
        model.expressions.contains(id, is_not_known_yet) ||
        (!is_evaluated_once && model::changes_while_running(model, id)))
      return std::nullopt;
    const ExprId global = model.value_of(model.add(model::Variable{.name = "precomputed",
                                                                   .span = span,
                                                                   .role = model::Variable::Role::Internal,
                                                                   .type = part.type,
                                                                   .rank = part.rank}));
    before.push_back({span, model::Assign{global, unless_empty(model, id)}});
    return global;
  })(expr);
}

}  // namespace nnm::plan
