#include <algorithm>

#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/copies.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/learn.h"
#include "compiler/sema/units.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Reduction;
using model::Type;

namespace {

Builtin reduction(std::string_view name, Reduction kind) {
  return {name, {"array", "axis"}, 1, 1, [kind](Arguments& in) { return reduce(in, kind, 1); }};
}

/// The array whose shape stands for the first argument's.
ExprId shape_source(Arguments& in) {
  if (const auto* neurons = std::get_if<Neurons>(&in.at(0).value)) return indices_of(in.context, *neurons);
  return in[0].expr;
}

Quantity size(Arguments& in) {
  Context& context = in.context;
  if (const auto* bundle = std::get_if<Bundle>(&in.at(0).value); bundle != nullptr && bundle->size)
    return {*bundle->size};
  const ExprId array = shape_source(in);
  const int rank = context.model[array].rank;
  if (in.has(1)) return {extent(context, array, axis_argument(in, 1, rank))};
  return {element_count(context, array)};
}

Quantity shape(Arguments& in) {
  Context& context = in.context;
  const std::vector<ExprId> extents = extents_of(context, shape_source(in));
  return {context.node(Op::Stack, Type::Int, 1, extents, static_cast<int64_t>(context.site(in.span)))};
}

Quantity filled(Arguments& in, double value) {
  Context& context = in.context;
  std::vector<ExprId> extents;
  for (size_t position = 0; position < in.size(); ++position)
    std::ranges::copy(as_shape(context, in[position]), std::back_inserter(extents));
  return {fill(context, context.real(value), extents, context.site(in.span)),
          value == 0 ? context.dimensions.unknown() : Measure{}};
}

Quantity range(Arguments& in) {
  Context& context = in.context;
  if (!in.has(1) && !in.has(2)) return whole_range(context, {{context.integer(0)}, in.span}, in[0]);
  std::vector<Operand> bounds{in[0], in.has(1) ? in[1] : in[0],
                              in.has(2) ? in[2] : Operand{{context.real(1)}, in.span}};
  if (!in.has(1)) bounds[0].expr = context.real(0);
  for (const Operand& bound : bounds) require_rank(context, bound, 0, "an argument of `range`");
  if (!in.has(2) && !context.dimensions.unify(bounds[1].measure.dimension, {}))
    throw Reported(context.error(in.span, "bad-arguments", "a range of values with a unit needs a step"));
  const Measure measure = common_measure(context, bounds, "`range` cannot take");
  const Type type = promote(context, bounds);
  return {context.node(Op::Range, type, 1, {bounds[0].expr, bounds[1].expr, bounds[2].expr}, context.site(in.span)),
          measure};
}

Quantity concatenate(Arguments& in) {
  Context& context = in.context;
  std::vector<Operand> parts;
  for (size_t position = 0; position < in.size(); ++position) parts.push_back(in[position]);
  const model::SiteId site = context.site(in.span);
  // NumPy's form lists the parts in brackets.
  if (const model::Expr& list = context.model[parts[0].expr];
      parts.size() == 1 && list.op == Op::Stack && list.rank > 1) {
    parts.assign(list.operands.size(), in[0]);
    for (size_t position = 0; position < parts.size(); ++position) parts[position].expr = list.operands[position];
  }
  const Measure measure = common_measure(context, parts, "cannot concatenate");
  const Type type = promote(context, parts);
  std::vector<ExprId> arrays;
  for (const Operand& part : parts) {
    arrays.push_back(context.model[part.expr].rank > 0 ? part.expr
                                                       : context.node(Op::Stack, type, 1, {part.expr}, site));
    if (context.model[arrays.back()].rank != context.model[arrays[0]].rank)
      throw Reported(context.error(part.span, "wrong-shape", "the parts must all have the same number of axes"));
  }
  return {context.node(Op::Concatenate, type, context.model[arrays[0]].rank, arrays, static_cast<int64_t>(site)),
          measure};
}

/// One length may be -1, for whatever the others leave.
Quantity reshaped(Arguments& in) {
  Context& context = in.context;
  const Operand array = array_argument(in, 0);
  std::vector<ExprId> extents;
  for (size_t position = 1; position < in.size(); ++position)
    std::ranges::copy(as_shape(context, in[position]), std::back_inserter(extents));
  if (const auto open = std::ranges::find(extents, context.integer(-1)); open != extents.end()) {
    ExprId others = *open = context.integer(1);
    for (const ExprId length : extents) others = context.apply(Op::Multiply, {others, length});
    *open = context.node(Op::FloorDivide, Type::Int, 0, {element_count(context, array.expr), others},
                         context.site(in.span));
  }
  return {reshape(context, array.expr, extents, context.site(in.span, "`reshape` cannot make {0} elements into {1}")),
          array.measure};
}

Quantity permutation(Arguments& in) {
  Context& context = in.context;
  context.time(in.span);  // The seed must be set first.
  const Operand given = in[0];
  const bool shuffles = context.model[given.expr].rank > 0;
  const model::SiteId site = context.random_site(in.span, in.scope.place.stream);
  const ExprId length = shuffles ? extent(context, given.expr, 0) : as_whole(context, given, "a length");
  const ExprId keys = draw(context, site, model::Distribution::Uniform, renewal_at(in.scope.place.kind),
                           std::array{fill(context, context.real(0), {&length, 1}, site), context.real(1)});
  const ExprId order = compute(context, model::ArrayFunction::Argsort, Type::Int, 1, {keys, context.real(0)},
                               context.site(in.span, "permutation"));
  if (!shuffles) return {order};
  return {subscript(context, given.expr, {&order, 1}, context.site(in.span)), given.measure};
}

}  // namespace

Operand array_argument(Arguments& in, size_t position, std::optional<int> rank) {
  Operand array = in[position];
  if (in.context.model[array.expr].rank == 0)
    throw Reported(in.context.error(array.span, "wrong-shape", "`{}` needs an array, but {} is a single value",
                                    in.callee, in.context.quote(array.span)));
  if (const int has = in.context.model[array.expr].rank; has != rank.value_or(has))
    throw Reported(in.context.error(array.span, "wrong-shape", "`{}` needs a {}, but {} has {} {}", in.callee,
                                    rank == 1 ? "vector" : "matrix", in.context.quote(array.span), has,
                                    has == 1 ? "axis" : "axes"));
  return array;
}

int axis_argument(Arguments& in, size_t position, int rank) {
  const Operand axis = in[position];
  const auto value = known_value(in.context, as_whole(in.context, axis, "an axis"));
  if (!value || *value < -rank || *value >= rank)
    throw Reported(
        in.context.error(axis.span, "wrong-shape", "the axis must be a fixed number from {} to {}", -rank, rank - 1));
  return static_cast<int>(*value < 0 ? *value + rank : *value);
}

ExprId reduce(Context& context, Reduction reduction, ExprId array, int axis, Type type, model::SiteId site) {
  context.model[site].reduction = reduction;
  return context.node(Op::Reduce, type, axis < 0 ? 0 : context.model[array].rank - 1, {array}, site, axis);
}

Quantity reduce(Arguments& in, Reduction reduction, size_t axis_position) {
  Context& context = in.context;
  const Operand array = array_argument(in, 0);
  const model::Expr& expr = context.model[array.expr];
  const int axis = in.has(axis_position) ? axis_argument(in, axis_position, expr.rank) : -1;
  Quantity result{array.expr, array.measure};
  Type type = Type::Real;
  switch (reduction) {
    case Reduction::Any:
    case Reduction::All:
      result = {as_condition(context, array)};
      type = Type::Bool;
      break;
    case Reduction::Argmin:
    case Reduction::Argmax:
      result.measure = {};
      type = Type::Int;
      break;
    case Reduction::Mean: break;
    default:
      if (reduction != Reduction::Std && expr.type != Type::Real) type = Type::Int;
      if (is_celsius(array.measure) && (reduction == Reduction::Std || reduction == Reduction::Sum))
        result.measure = unit_measure("K");
  }
  const bool adds_ints = reduction == Reduction::Sum && expr.type == Type::Int && axis < 0;
  result.expr = reduce(context, reduction, adds_ints ? result.expr : as_real(context, result), axis, type,
                       context.site(in.span, std::string(in.callee)));
  return result;
}

const std::vector<Builtin>& array_builtins() {
  static const std::vector<Builtin> builtins = [] {
    std::vector<Builtin> all{
        reduction("sum", Reduction::Sum),
        reduction("mean", Reduction::Mean),
        reduction("std", Reduction::Std),
        reduction("argmin", Reduction::Argmin),
        reduction("argmax", Reduction::Argmax),
        reduction("any", Reduction::Any),
        reduction("all", Reduction::All),
        {"size", {"array", "axis"}, 1, 2, size},
        {"shape", {"array"}, 1, 1, shape},
        {"zeros", {"shape", "..."}, 1, 1, [](Arguments& in) { return filled(in, 0); }},
        {"ones", {"shape", "..."}, 1, 1, [](Arguments& in) { return filled(in, 1); }},
        {"range", {"start", "stop", "step"}, 1, 3, range},
        {"concatenate", {"array", "..."}, 1, 1, concatenate},
        {"reshape", {"array", "shape", "..."}, 2, 2, reshaped},
        {"permutation", {"n"}, 1, 1, permutation},
        area_builtin(),
        gradient_builtin(),
        batches_builtin(),
    };
    for (const auto more : {algebra_builtins, statistics_builtins, data_builtins})
      std::ranges::move(more(), std::back_inserter(all));
    return all;
  }();
  return builtins;
}

}  // namespace nnm::sema
