#include <fmt/format.h>

#include <limits>

#include "compiler/kernel/teams.h"
#include "compiler/lower/evaluator.h"

namespace nnm::lower {

using kernel::Fold;
using kernel::Type;
using model::Reduction;

namespace {

bool stops_early(Reduction reduction) { return reduction == Reduction::Any || reduction == Reduction::All; }

}  // namespace

Shape Evaluator::reduced_shape(const model::Expr& expr, const Frame& frame) {
  const bool calls = out.can_call() && !out.is_for_device;
  const Shape source = calls ? materialise(expr.operands[0], {frame.element}) : shape(expr.operands[0], frame);
  const auto axis = static_cast<int>(expr.number);
  Shape result;
  Value outer = out.integer(1);
  Value length = outer;
  Value inner = outer;
  for (int each = 0; each < static_cast<int>(source.extents.size()); ++each) {
    const Value extent = source.extents[each];
    if (axis < 0 || each == axis) {
      length = length * extent;
      continue;
    }
    Value& side = each < axis ? outer : inner;
    side = side * extent;
    result.extents.push_back(extent);
  }
  if (!calls || !source.data) return result;

  result.storage = temporary(expr.type, expr.rank);
  const Value data = out.resize(*result.storage, result.extents, span_of(expr));
  const Value reduction = out.integer(static_cast<int64_t>(model[expr.site()].reduction));
  out.service(runtime::Service::Reduce, {reduction, *source.data, outer, length, inner, data, out.site(span_of(expr))});
  if (expr.type != model::Type::Real)
    count(outer * inner,
          [&](Value index) { out.store(data, index, out.convert(out.load(Type::F64, data, index), Type::I64)); });
  result.data = data;
  return result;
}

Value Evaluator::reduce_to_one(const model::Expr& expr, const Frame& frame) {
  // Up to this many values, a plain loop is over before the runtime would have started.
  constexpr int64_t most_to_reduce_in_place = 32;
  if (!out.can_call()) return reduce_in_place(expr, frame, {});
  const model::ExprId array = expr.operands[0];
  const Value count = element_count(shape(array, frame).extents);
  preload(array);
  // The runtime adds reals, which would round a large int.
  if (out.is_for_device || model[array].type == model::Type::Int || stops_early(model[expr.site()].reduction))
    return reduce_in_place(expr, frame, {});
  const Type type = value_type(expr.type);
  const Value result = out.local(out.constant(type, 0));
  when(count <= most_to_reduce_in_place, [&] { out.set(result, reduce_in_place(expr, frame, {})); });
  when(count > most_to_reduce_in_place, [&] {
    const Value data = reduced_shape(expr, frame).data.value_or(Value{});
    out.set(result, out.as(out.load(cell_type(expr.type), data, out.integer(0)), type));
  });
  return out.get(result);
}

/// Without the runtime: each element loops over its own values.
Value Evaluator::reduce_in_place(const model::Expr& expr, const Frame& frame, const Values& indices) {
  const model::ExprId array = expr.operands[0];
  const model::Site& site = model[expr.site()];
  Shape reduced{shape(array, frame).extents};
  const auto axis = static_cast<ptrdiff_t>(expr.number);
  if (axis >= 0) reduced.extents = {reduced.extents[axis]};
  const Value length = element_count(reduced.extents);
  const Type total_type =
      model[array].type == model::Type::Int && expr.type == model::Type::Int && site.reduction == Reduction::Sum
          ? Type::I64
          : Type::F64;

  const bool is_in_team = out.is_for_device && !out.in_vector_loop;
  const auto for_each_value = [&](const std::function<void(Value next, Value position)>& visit) {
    for_each(reduced, frame, [&](const Values& along, const Frame& at) {
      Values source = indices;
      source.insert(source.begin() + std::max<ptrdiff_t>(axis, 0), along.begin(), along.end());
      visit(out.as(element(array, at, source), total_type), flat_index(reduced.extents, along));
    });
  };
  // A team combines each value with `first`, and then those results as `how` says.
  const auto fold = [&](Fold how, double first,
                        const std::function<Value(Value total, Value next, Value position)>& combine) {
    const Value nothing = out.constant(total_type, first);
    if (is_in_team) {
      const kernel::Total total(how, nothing);
      for_each_value([&](Value next, Value position) { total.add(combine(nothing, next, position)); });
      return total.take();
    }
    const Value total = out.local(nothing);
    // Marked as being in lanes, the loops stay scalar, so that they can carry a total.
    const bool was_in_lanes = std::exchange(out.in_vector_loop, true);
    for_each_value([&](Value next, Value position) {
      out.set(total, combine(out.get(total), next, position));
      if (stops_early(site.reduction)) out.leave_if(out.get(total) > 0);
    });
    out.in_vector_loop = was_in_lanes;
    return out.get(total);
  };
  const auto sum = [&] { return fold(Fold::Sum, 0, [](Value total, Value next, Value) { return total + next; }); };

  if (site.reduction == Reduction::Sum) return out.as(sum(), value_type(expr.type));
  if (stops_early(site.reduction)) {
    const Value decided = fold(Fold::Max, 0, [&](Value total, Value next, Value) {
      return select(site.reduction == Reduction::Any ? !equal(next, 0) : equal(next, 0), 1, total);
    });
    return equal(decided, site.reduction == Reduction::Any ? 1 : 0);
  }
  out.require(length > 0, site.span, "empty-array",
              fmt::format("`{}` needs at least one value, but the array is empty", site.subject));
  if (site.reduction == Reduction::Mean || site.reduction == Reduction::Std) {
    const Value mean = sum() / out.real(length);
    if (site.reduction == Reduction::Mean) return mean;
    return sqrt(
        fold(Fold::Sum, 0, [&](Value total, Value next, Value) { return total + (next - mean) * (next - mean); }) /
        out.real(length));
  }
  const bool seeks_least = site.reduction == Reduction::Min || site.reduction == Reduction::Argmin;
  const Value place = out.local(out.integer(0));
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Value extreme = fold(seeks_least ? Fold::Min : Fold::Max, seeks_least ? infinity : -infinity,
                             [&](Value best, Value next, Value position) {
                               const Value is_better =
                                   (seeks_least ? next < best : next > best) | (equal(best, best) & !equal(next, next));
                               if (!is_in_team) out.set(place, select(is_better, position, out.get(place)));
                               return select(is_better, next, best);
                             });
  const bool gives_value = site.reduction == Reduction::Min || site.reduction == Reduction::Max;
  if (gives_value) return out.as(extreme, value_type(expr.type));
  if (!is_in_team) return out.get(place);
  const auto if_extreme = [&](Value none, Value next, Value position) {
    return select(equal(next, extreme) | !equal(next, next), out.real(position), none);
  };
  return out.convert(fold(Fold::Min, infinity, if_extreme), Type::I64);
}

}  // namespace nnm::lower
