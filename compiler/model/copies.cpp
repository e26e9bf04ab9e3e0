#include "compiler/model/copies.h"

#include <unordered_set>

namespace nnm::model {

bool spans_copies(const Model& model, const Expr& expr) {
  if (!model.copies || expr.op != Op::Over || model[expr.group()].patch() != nullptr) return false;
  const Connection* connection = model[expr.group()].connection();
  return expr.rank > (connection != nullptr && connection->is_matrix ? 2 : 1);
}

bool varies_by_copy(const Model& model, std::span<const ExprId> roots) {
  if (!model.copies) return false;
  std::unordered_set<ExprId> seen;
  for (std::vector pending(roots.begin(), roots.end()); !pending.empty();) {
    const Expr& expr = model[pending.back()];
    pending.pop_back();
    if (expr.op == Op::Copy || ((expr.op == Op::Own || expr.op == Op::Read) && model[expr.variable()].varies_by_copy) ||
        (expr.op == Op::Draw && model[expr.site()].renewal == Site::Renewal::EachStep))
      return true;
    if (spans_copies(model, expr)) continue;
    for (const ExprId operand : expr.operands)
      if (seen.insert(operand).second) pending.push_back(operand);
  }
  return false;
}

bool varies_by_copy(const Model& model, ExprId root) { return varies_by_copy(model, {&root, 1}); }

ExprId for_all_copies(Model& model, ExprId array) {
  Expr expr = model[array];
  if (expr.op == Op::Subscript) {
    const ExprId whole = for_all_copies(model, expr.operands[0]);
    if (whole == expr.operands[0]) return array;
    const ExprId open = model.expressions.integer(open_end);
    const Expr all{
        .op = Op::Slice, .type = Type::Int, .id = expr.id, .operands = {open, open, model.expressions.integer(1)}};
    expr.operands[0] = model.expressions.intern(all);
    expr.operands.insert(expr.operands.begin(), whole);
  } else if (expr.op != Op::Over || !varies_by_copy(model, array)) {
    return array;
  }
  ++expr.rank;
  return model.expressions.intern(std::move(expr));
}

}  // namespace nnm::model
