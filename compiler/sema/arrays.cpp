#include "compiler/sema/arrays.h"

#include <algorithm>

#include "compiler/model/usage.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/limits.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;

namespace {

ExprId places_where(Context& context, ExprId conditions, ExprId length, Span span) {
  const ExprId checked =
      reshape(context, conditions, {&length, 1}, context.site(span, "there are {0} conditions here, for {1} elements"));
  return compute(context, model::ArrayFunction::Nonzero, Type::Int, 1, {checked}, context.site(span, "nonzero"));
}

ExprId slice(Context& context, ExprId start, ExprId stop, Span span) {
  return context.node(Op::Slice, Type::Int, 0, {start, stop, context.integer(1)}, context.site(span));
}

}  // namespace

void check_axes(Context& context, int rank, Span span) {
  if (rank > most_axes)
    throw Reported(context.error(span, "too-complex", "an array can have at most {} axes", most_axes));
}

Quantity evaluate_array(Scope& scope, const ast::Array& array, Span span) {
  Context& context = scope.context;
  const model::SiteId site = context.site(span);
  if (array.elements.empty()) return {context.node(Op::Stack, Type::Real, 1, {}, site), context.dimensions.unknown()};
  std::vector<Operand> elements;
  elements.reserve(array.elements.size());
  for (const auto& element : array.elements) elements.push_back(evaluate_operand(scope, *element));
  const Measure measure = common_measure(context, elements, "one array cannot hold");
  const auto is_bool = [&](const Operand& element) { return context.model[element.expr].type == Type::Bool; };
  const Type type = std::ranges::all_of(elements, is_bool) ? Type::Bool : promote(context, elements);
  const int rank = context.model[elements[0].expr].rank;
  check_axes(context, rank + 1, span);
  std::vector<ExprId> parts;
  for (const Operand& element : elements) {
    if (context.model[element.expr].rank != rank)
      throw Reported(context.error(element.span, "wrong-shape", "the elements of an array must all have one shape"));
    parts.push_back(element.expr);
  }
  return {context.node(Op::Stack, type, rank + 1, parts, static_cast<int64_t>(site)), measure};
}

Quantity whole_range(Context& context, const Operand& start, const Operand& stop) {
  const auto bound = [&](const Operand& operand) {
    require_rank(context, operand, 0, "the end of a range");
    return as_whole(context, operand, "the end of a range");
  };
  return {context.node(Op::Range, Type::Int, 1, {bound(start), bound(stop), context.integer(1)},
                       context.site(join(start.span, stop.span)))};
}

ExprId evaluate_subscript(Scope& scope, const ast::Expr& subscript) {
  Context& context = scope.context;
  const auto* slice = subscript.as<ast::Slice>();
  if (slice == nullptr) {
    const Operand index = evaluate_operand(scope, subscript);
    if (context.model[index.expr].type == Type::Bool && context.model[index.expr].rank == 1) return index.expr;
    if (context.model[index.expr].type == Type::Bool && context.model[index.expr].rank > 1)
      throw Reported(context.error(subscript.span, "wrong-kind", "a matrix of conditions cannot be an index")
                         .help("choose element by element, with `if condition then a else b`"));
    return as_whole(context, index, "an index");
  }
  const auto bound = [&](const ast::ExprPtr& given, int64_t otherwise) {
    if (!given) return context.integer(otherwise);
    const Operand operand = evaluate_operand(scope, *given);
    require_rank(context, operand, 0, "the end of a slice");
    return as_whole(context, operand, "the end of a slice");
  };
  return context.node(
      Op::Slice, Type::Int, 0,
      {bound(slice->start, model::open_end), bound(slice->stop, model::open_end), bound(slice->step, 1)},
      context.site(subscript.span));
}

ExprId subscript(Context& context, ExprId array, std::span<const ExprId> subscripts, model::SiteId site) {
  const Span span = context.model[site].span;
  const int axes = context.model[array].rank;
  const int given = static_cast<int>(subscripts.size());
  if (given > axes)
    throw Reported(axes == 0 ? context.error(span, "wrong-shape", "a single value cannot be indexed")
                             : context.error(span, "wrong-shape", "there are {} indices here, for an array with {} {}",
                                             given, axes, axes == 1 ? "axis" : "axes"));
  // As in NumPy, arrays of indices broadcast together and give one run of axes.
  int slices = 0;
  int listed_axes = 0;
  for (const ExprId part : subscripts) {
    slices += context.model[part].op == Op::Slice ? 1 : 0;
    listed_axes = std::max<int>(listed_axes, context.model[part].rank);
  }
  const int rank = axes - given + slices + listed_axes;
  check_axes(context, rank, span);
  std::vector<ExprId> operands{array};
  for (const ExprId part : subscripts)
    operands.push_back(
        context.model[part].type == Type::Bool
            ? places_where(context, part, extent(context, array, static_cast<int>(operands.size()) - 1), span)
            : part);
  return context.node(Op::Subscript, context.model[array].type, rank, operands, static_cast<int64_t>(site));
}

ExprId extent(Context& context, ExprId array, int axis) {
  return context.node(Op::Extent, Type::Int, 0, {array}, 0, axis);
}

std::vector<ExprId> extents_of(Context& context, ExprId array) {
  std::vector<ExprId> extents;
  for (int axis = 0; axis < context.model[array].rank; ++axis) extents.push_back(extent(context, array, axis));
  return extents;
}

ExprId fill(Context& context, ExprId value, std::span<const ExprId> extents, model::SiteId site) {
  std::vector<ExprId> operands{value};
  operands.insert(operands.end(), extents.begin(), extents.end());
  return context.node(Op::Fill, context.model[value].type, static_cast<int>(extents.size()), operands,
                      static_cast<int64_t>(site));
}

ExprId element_count(Context& context, ExprId array) {
  ExprId count = context.integer(1);
  for (int axis = 0; axis < context.model[array].rank; ++axis)
    count = context.apply(Op::Multiply, {count, extent(context, array, axis)});
  return count;
}

ExprId reshape(Context& context, ExprId array, std::span<const ExprId> extents, model::SiteId site) {
  check_axes(context, static_cast<int>(extents.size()), context.model[site].span);
  std::vector<ExprId> operands{array};
  operands.insert(operands.end(), extents.begin(), extents.end());
  return context.node(Op::Reshape, context.model[array].type, static_cast<int>(extents.size()), operands,
                      static_cast<int64_t>(site));
}

ExprId transpose(Context& context, ExprId array) {
  const model::Expr& expr = context.model[array];
  return expr.rank < 2 ? array : context.node(Op::Transpose, expr.type, expr.rank, {array}, 0);
}

ExprId compute(Context& context, model::ArrayFunction function, Type type, int rank,
               std::initializer_list<ExprId> arguments, model::SiteId site) {
  std::vector<ExprId> reals;
  for (const ExprId argument : arguments) {
    if (model::depends_on_element(context.model, argument))
      throw Reported(context.error(context.model[site].span, "misplaced",
                                   "`{}` works on whole arrays, so it cannot be computed for each element",
                                   context.model[site].subject));
    reals.push_back(as_real(context, {argument}));
  }
  return context.node(Op::Compute, type, rank, reals, static_cast<int64_t>(site), static_cast<double>(function));
}

ExprId pick_along(Context& context, ExprId array, int axis, int64_t index, Span span) {
  const ExprId open = context.integer(model::open_end);
  std::vector<ExprId> subscripts(axis, slice(context, open, open, span));
  subscripts.push_back(context.integer(index));
  return subscript(context, array, subscripts, context.site(span));
}

ExprId rows_between(Context& context, ExprId array, ExprId start, ExprId stop, Span span) {
  return subscript(context, array, std::array{slice(context, start, stop, span)}, context.site(span));
}

std::vector<ExprId> as_shape(Context& context, const Operand& shape) {
  const model::Expr& expr = context.model[shape.expr];
  if (expr.rank == 0) return {as_whole(context, shape, "a length")};
  if (expr.op != Op::Stack || expr.rank != 1 || expr.operands.empty())
    throw Reported(context.error(shape.span, "wrong-shape", "a shape must be a length, or list its lengths in place")
                       .help("write it as `[rows, columns]` or `shape(array)`"));
  check_axes(context, static_cast<int>(expr.operands.size()), shape.span);
  std::vector<ExprId> extents;
  for (const ExprId length : expr.operands)
    extents.push_back(as_whole(context, {{length, shape.measure}, shape.span}, "a length"));
  return extents;
}

}  // namespace nnm::sema
