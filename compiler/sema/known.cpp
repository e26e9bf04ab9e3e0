#include "compiler/sema/known.h"

#include <algorithm>

#include "compiler/sema/open_parameters.h"
#include "compiler/sema/quantities.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

namespace {

/// Element `index` of the first axis of an array, if that can be said without running anything.
std::optional<ExprId> known_row(Context& context, ExprId array, int64_t index, int depth = 0) {
  constexpr int deepest = 16;
  const model::Expr& expr = context.model[array];
  if (expr.op == Op::Stack) {
    const auto count = static_cast<int64_t>(expr.operands.size());
    return index >= -count && index < count ? std::optional(expr.operands[(index + count) % count]) : std::nullopt;
  }
  if (!model::is_elementwise(expr.op) || expr.op == Op::Draw || depth == deepest) return std::nullopt;
  model::Expr row = expr;
  for (ExprId& operand : row.operands) {
    if (context.model[operand].rank < expr.rank) continue;
    const auto part = known_row(context, operand, index, depth + 1);
    if (!part) return std::nullopt;
    operand = *part;
  }
  return context.node(row.op, row.type, 0, {row.operands.data(), row.operands.size()}, row.id);
}

std::optional<ExprId> known_extent(Context& context, ExprId array, int axis) {
  const model::Expr& expr = context.model[array];
  if (expr.op == Op::Stack && axis == 0) return context.integer(static_cast<int64_t>(expr.operands.size()));
  if (expr.op == Op::Stack) return known_extent(context, expr.operands[0], axis - 1);
  const auto is_array = [&](ExprId operand) { return context.model[operand].rank > 0; };
  if (!model::is_elementwise(expr.op) || std::ranges::count_if(expr.operands, is_array) != 1) return std::nullopt;
  return known_extent(context, *std::ranges::find_if(expr.operands, is_array), axis);
}

ExprId simplify_part(Context& context, ExprId part) {
  const model::Expr& expr = context.model[part];
  if (expr.op == Op::Read) {
    const auto setting = context.settings.find(expr.variable());
    return setting == context.settings.end() ? part : setting->second;
  }
  if (expr.op == Op::Extent)
    return known_extent(context, expr.operands[0], static_cast<int>(expr.number)).value_or(part);
  if (expr.op != Op::Subscript) return part;
  std::optional<ExprId> element = expr.operands[0];
  for (size_t axis = 1; axis < expr.operands.size() && element; ++axis) {
    const model::Expr& index = context.model[expr.operands[axis]];
    element = index.op == Op::Constant ? known_row(context, *element, index.id) : std::nullopt;
  }
  return element.value_or(part);
}

ExprId simplify(Context& context, ExprId expr) {
  if (refuse_open(context, expr)) return expr;
  return context.model.expressions.rewrite(expr, [&](ExprId part) { return simplify_part(context, part); });
}

}  // namespace

std::optional<double> known_value(Context& context, ExprId expr) {
  return context.model.expressions.constant(simplify(context, expr));
}

ExprId simplify_known(Context& context, ExprId expr, ExprId otherwise) {
  constexpr int tallest = 16;
  const ExprId simple = simplify(context, expr);
  const model::Expr& known = context.model[simple];
  const bool is_table = known.rank > 0 && context.height(simple) <= tallest && known_extent(context, simple, 0);
  return known.op == Op::Constant || is_table ? simple : otherwise;
}

bool is_setting(const Context& context, ExprId expr) {
  return !context.model.expressions.contains(expr, [&](const model::Expr& part) {
    switch (part.op) {
      case Op::Read: return !context.settings.contains(part.variable());
      case Op::Size: return context.model[part.group()].connection() != nullptr;
      case Op::Own:
      case Op::Pre:
      case Op::Post:
      case Op::Step:
      case Op::Time:
      case Op::SpikeTimes:
      case Op::SpikeIndices: return true;
      default: return false;
    }
  });
}

void require_setting(Context& context, const Operand& operand, std::string_view subject) {
  if (!is_setting(context, operand.expr))
    throw Reported(context
                       .error(operand.span, "not-constant",
                              "{} must be known before the network is built, but {} reads a variable", subject,
                              context.quote(operand.span))
                       .help("use numbers, and `param`s and `let`s made from them"));
}

}  // namespace nnm::sema
