// Indices and slices, as in NumPy but with every bound checked.
#include <fmt/format.h>

#include "compiler/lower/evaluator.h"

namespace nnm::lower {

using model::ExprId;
using model::Op;

namespace {

/// The arrays among a subscript's indices, which broadcast together, and where their axes go in the result.
struct Listed {
  std::vector<ExprId> arrays;
  size_t first_axis = 0;
  size_t rank = 0;
};

Listed listed_indices(const model::Model& model, const model::Expr& subscript) {
  Listed listed;
  size_t slices = 0;
  std::optional<size_t> slices_before;
  bool are_adjacent = true;
  for (size_t position = 1; position < subscript.operands.size(); ++position) {
    const model::Expr& part = model[subscript.operands[position]];
    if (part.op == Op::Slice) {
      ++slices;
      continue;
    }
    are_adjacent = are_adjacent && slices_before.value_or(slices) == slices;
    slices_before = slices;
    if (part.rank > 0) listed.arrays.push_back(subscript.operands[position]);
    listed.rank = std::max<size_t>(listed.rank, part.rank);
  }
  listed.first_axis = are_adjacent ? slices_before.value_or(0) : 0;
  return listed;
}

}  // namespace

Value Evaluator::checked_index(const model::Expr& subscript, size_t axis, Value index, Value extent) {
  const Op op = model[subscript.operands[axis + 1]].op;
  const std::string& subject = model[subscript.site()].subject;
  // The compiler's own subscripts have no subject, and cannot be out of bounds.
  if (subject.empty()) return index;
  const bool is_place = op == Op::Index || op == Op::Pre || op == Op::Post;
  const Value wrapped = is_place ? index : select(index < 0, index + extent, index);
  // One sign bit covers both ends.
  out.require((wrapped | (extent - 1 - wrapped)) >= 0, span_of(subscript), "out-of-bounds",
              fmt::format("the index {{0}} is outside {}, whose length is {{1}}", literal(subject)), {index, extent});
  return wrapped;
}

void Evaluator::add_slice(const model::Expr& slice, const model::Expr& subscript, Value extent, const Frame& frame,
                          Shape& shape) {
  const bool is_dense = model.expressions.constant(slice.operands[2]) == 1.0;
  const Value step = scalar(slice.operands[2], frame);
  if (!is_dense) out.require(!equal(step, 0), span_of(slice), "bad-slice", "the step of a slice cannot be 0");
  const auto bound = [&](ExprId given, Value if_forward, Value if_backward) {
    if (model[given].op == Op::Constant && model[given].id == model::open_end)
      return select(step > 0, if_forward, if_backward);
    const Value written = scalar(given, frame);
    const Value wrapped = select(written < 0, written + extent, written);
    out.require((wrapped >= 0) & (wrapped <= extent), span_of(slice), "out-of-bounds",
                fmt::format("this slice reaches {{0}}, outside {}, whose length is {{1}}",
                            literal(model[subscript.site()].subject)),
                {written, extent});
    return select(step > 0, wrapped, min(wrapped, extent - 1));
  };
  const Value start = bound(slice.operands[0], out.integer(0), extent - 1);
  const Value stop = bound(slice.operands[1], extent, out.integer(-1));
  const Value distance = max(select(step > 0, stop - start, start - stop), 0);
  shape.extents.push_back(is_dense ? distance : (distance + abs(step) - 1) / abs(step));
  shape.details.insert(shape.details.end(), {start, step});
}

Shape Evaluator::subscript_shape(const model::Expr& expr, const Frame& frame) {
  const Shape source = shape(expr.operands[0], frame);
  const size_t given = expr.operands.size() - 1;
  Shape result{.stretches = source.stretches};
  for (size_t axis = 0; axis < given; ++axis) {
    const ExprId part = expr.operands[axis + 1];
    if (model[part].op == Op::Slice)
      add_slice(model[part], expr, source.extents[axis], frame, result);
    else if (model[part].rank == 0)
      result.details.push_back(checked_index(expr, axis, scalar(part, frame), source.extents[axis]));
  }
  const Listed listed = listed_indices(model, expr);
  const Values extents = broadcast_shape(listed.arrays, frame).extents;
  result.extents.insert(result.extents.begin() + static_cast<ptrdiff_t>(listed.first_axis), extents.begin(),
                        extents.end());
  result.extents.insert(result.extents.end(), source.extents.begin() + static_cast<ptrdiff_t>(given),
                        source.extents.end());
  return result;
}

Values Evaluator::source_indices(const model::Expr& subscript, const Frame& frame, const Shape& shape,
                                 const Values& indices) {
  const Values extents = this->shape(subscript.operands[0], frame).extents;
  const Listed listed = listed_indices(model, subscript);
  const auto first = static_cast<ptrdiff_t>(listed.first_axis);
  const auto last = first + static_cast<ptrdiff_t>(listed.rank);
  const Shape listed_shape{Values(shape.extents.begin() + first, shape.extents.begin() + last)};
  const Values listed_at(indices.begin() + first, indices.begin() + last);
  Values rest = indices;
  rest.erase(rest.begin() + first, rest.begin() + last);

  Values source;
  auto next = rest.begin();
  auto detail = shape.details.begin();
  for (size_t axis = 0; axis + 1 < subscript.operands.size(); ++axis) {
    const ExprId part = subscript.operands[axis + 1];
    if (model[part].op == Op::Slice) {
      const bool is_dense = model.expressions.constant(model[part].operands[2]) == 1.0;
      source.push_back(detail[0] + (is_dense ? *next : *next * detail[1]));
      detail += 2;
      ++next;
    } else if (model[part].rank == 0 && subscript.rank > 0) {
      source.push_back(*detail++);
    } else {
      source.push_back(
          checked_index(subscript, axis, broadcast_element(part, frame, listed_shape, listed_at), extents[axis]));
    }
  }
  source.insert(source.end(), next, rest.end());
  return source;
}

}  // namespace nnm::lower
