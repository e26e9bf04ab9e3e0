#include "compiler/sema/bounds.h"

#include "compiler/model/copies.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/arrays.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

namespace {

std::optional<double> known_length(Context& context, ExprId array) {
  const model::Expr& expr = context.model[array];
  if (model::spans_copies(context.model, expr)) return std::nullopt;
  const model::Population* population = expr.op == Op::Over ? context.model[expr.group()].population() : nullptr;
  return known_value(context, population != nullptr ? population->size : extent(context, array, 0));
}

void check_first_index(Context& context, const model::Expr& subscript) {
  const auto index = context.model.expressions.constant(subscript.operands[1]);
  const auto length = index ? known_length(context, subscript.operands[0]) : std::nullopt;
  if (!index || !length || (*index >= -*length && *index < *length)) return;
  const model::Site& site = context.model[subscript.site()];
  throw Reported(context.error(site.span, "out-of-bounds", "the index {} is outside {}, whose length is {}", *index,
                               site.subject, *length));
}

}  // namespace

void check_known_bounds(Context& context, const model::Statement& statement) {
  if (std::holds_alternative<model::Loop>(statement.node) || std::holds_alternative<model::Each>(statement.node))
    return;
  const auto* branch = std::get_if<model::If>(&statement.node);
  std::vector<ExprId> pending = branch != nullptr ? std::vector{branch->condition} : model::expressions_of(statement);
  for (std::set<ExprId> seen; !pending.empty();) {
    const ExprId id = pending.back();
    pending.pop_back();
    const model::Expr& expr = context.model[id];
    if (expr.op == Op::Over || !seen.insert(id).second) continue;
    if (expr.op == Op::Subscript) check_first_index(context, expr);
    const bool chooses = expr.op == Op::Select || expr.op == Op::And || expr.op == Op::Or;
    pending.insert(pending.end(), expr.operands.begin(), chooses ? expr.operands.begin() + 1 : expr.operands.end());
  }
}

}  // namespace nnm::sema
