// The shape and the elements of each kind of array.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/copies.h"
#include "compiler/lower/evaluator.h"
#include "compiler/model/copies.h"
#include "compiler/model/traverse.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using model::Op;

namespace {

/// Up to this many parts, choosing among them costs less than storing them.
constexpr size_t most_parts_to_choose_from = 4;

}  // namespace

bool Evaluator::chooses_one_array(const model::Expr& expr) {
  return expr.op == Op::Select && expr.rank > 0 && model[expr.operands[0]].rank == 0 &&
         !traits_[expr.operands[0]].is_open && model[expr.operands[1]].rank == model[expr.operands[2]].rank;
}

Shape Evaluator::make_shape(ExprId id, const Frame& frame) {
  const model::Expr& expr = model[id];
  if (chooses_one_array(expr) && out.can_call()) {
    const runtime::Operand chosen = temporary(expr.type, expr.rank);
    const Value condition = scalar(expr.operands[0]);
    for (const size_t branch : {1, 2})
      when(branch == 1 ? condition : !condition,
           [&] { store_array(expr.operands[branch], frame, shape(expr.operands[branch], frame), chosen); });
    return stored_shape(chosen);
  }
  if (model::is_elementwise(expr.op)) return broadcast_shape({expr.operands.data(), expr.operands.size()}, frame);
  if (is_fetched(model, expr)) return fetch(expr);
  switch (expr.op) {
    case Op::Read: {
      const auto kept = arrays_at_hand_.find(expr.variable());
      return kept != arrays_at_hand_.end() ? kept->second : stored_shape(out.linker.operand_of(id));
    }
    case Op::Over: {
      Shape result{{scalar(model[model.owner_of(expr.group())].population()->size)}};
      if (const model::Patch* patch = model[expr.group()].patch()) result.extents.push_back(scalar(patch->length));
      if (model::spans_copies(model, expr)) result.extents.insert(result.extents.begin(), active_copies(*this));
      return result;
    }
    case Op::Subscript: return subscript_shape(expr, frame);
    case Op::Range: return range_shape(expr, frame);
    case Op::Reduce: return reduced_shape(expr, frame);
    case Op::Compute: return compute(expr);
    case Op::Reshape: return reshaped_shape(expr, frame);
    case Op::Transpose: {
      const Values extents = shape(expr.operands[0], frame).extents;
      return {Values(extents.rbegin(), extents.rend())};
    }
    case Op::Fill: {
      Shape result;
      for (size_t axis = 0; axis < expr.rank; ++axis) {
        const Value extent = result.extents.emplace_back(scalar(expr.operands[axis + 1], frame));
        out.require(extent >= 0, span_of(expr), "wrong-shape", "an array cannot have {0} elements", {extent});
      }
      const std::string& subject = model[expr.site()].subject;
      fit(shape(expr.operands[0], frame), result, span_of(expr),
          fmt::format("there are {{0}} values along an axis here, but {} needs {{1}}", literal(subject)));
      return result;
    }
    default: return joined_shape(id, frame);
  }
}

Shape Evaluator::range_shape(const model::Expr& expr, const Frame& frame) {
  const Type type = value_type(expr.type);
  const Value start = out.as(scalar(expr.operands[0], frame), type);
  const Value stop = out.as(scalar(expr.operands[1], frame), type);
  const Value step = out.as(scalar(expr.operands[2], frame), type);
  // The margin keeps `stop` out when rounding puts it a hair beyond a whole number of steps.
  const Value count = ceil(out.real(stop - start) / out.real(step) - 1e-9);
  out.require(abs(count) < 0x1p53, span_of(expr), "wrong-shape", "this range has no end");
  return {.extents = {out.convert(max(count, 0), Type::I64)}, .details = {start, step}};
}

Shape Evaluator::reshaped_shape(const model::Expr& expr, const Frame& frame) {
  const Shape source = shape(expr.operands[0], frame);
  Shape result{.data = source.data, .stretches = source.stretches};
  Value count = out.constant(Type::F64, 1);
  for (size_t axis = 0; axis < expr.rank; ++axis) {
    const Value extent = result.extents.emplace_back(scalar(expr.operands[axis + 1], frame));
    if (expr.rank > 1)
      out.require(extent >= 0, span_of(expr), "wrong-shape", "an array cannot have {0} elements", {extent});
    count = count * out.real(extent);
  }
  const Value has = element_count(source.extents);
  out.require(expr.rank == 1 ? equal(has, result.extents[0]) : equal(out.real(has), count), span_of(expr),
              "wrong-shape", model[expr.site()].subject, {has, count});
  return result;
}

Value Evaluator::reshaped_element(const model::Expr& expr, const Frame& frame, const Shape& shape,
                                  const Values& indices) {
  const Values extents = this->shape(expr.operands[0], frame).extents;
  Values source(extents.size(), flat_index(shape.extents, indices));
  for (size_t axis = extents.size(); axis-- > 1;) {
    source[axis - 1] = source[axis] / extents[axis];
    source[axis] = source[axis] - source[axis - 1] * extents[axis];
  }
  return element(expr.operands[0], frame, source);
}

Shape Evaluator::joined_extents(const model::Expr& expr, const Frame& frame) {
  const bool stacks = expr.op == Op::Stack;
  Shape result{{out.integer(stacks ? static_cast<int64_t>(expr.operands.size()) : 0)}};
  for (const ExprId part : expr.operands) {
    Values extents = shape(part, frame).extents;
    if (!stacks) {
      result.details.push_back(result.extents[0]);
      result.extents[0] = result.extents[0] + extents[0];
      extents.erase(extents.begin());
    }
    if (result.extents.size() == 1) result.extents.insert(result.extents.end(), extents.begin(), extents.end());
    for (size_t axis = 0; axis < extents.size(); ++axis)
      if (extents[axis].id != result.extents[axis + 1].id)
        out.require(equal(extents[axis], result.extents[axis + 1]), span_of(expr), "wrong-shape",
                    "the parts of an array must have one shape, but these have {0} and {1} elements along an axis",
                    {result.extents[axis + 1], extents[axis]});
  }
  return result;
}

void Evaluator::store_parts(const model::Expr& expr, const Frame& frame, const Shape& shape, Value data, size_t first) {
  for (size_t position = first; position < expr.operands.size(); ++position) {
    const ExprId part = expr.operands[position];
    const auto store = [&](Values indices, const Frame& at) {
      const Value value = out.as(element(part, at, indices), cell_type(expr.type));
      if (expr.op == Op::Stack)
        indices.insert(indices.begin(), out.integer(static_cast<int64_t>(position)));
      else
        indices[0] = indices[0] + shape.details[position];
      out.store(data, flat_index(shape.extents, indices), value);
    };
    if (model[part].rank > 0) preload(part);
    for_each(this->shape(part, frame), frame, store);
  }
}

Shape Evaluator::joined_shape(ExprId id, const Frame& frame) {
  const model::Expr& expr = model[id];
  Shape result = joined_extents(expr, frame);
  if (!out.can_call() || (expr.op == Op::Stack && expr.operands.size() <= most_parts_to_choose_from)) return result;
  result.storage = temporary(expr.type, expr.rank);
  const Value data = out.resize(*result.storage, result.extents, span_of(expr));
  store_parts(expr, frame, result, data, 0);
  result.data = data;
  return result;
}

void Evaluator::append(ExprId id) {
  const model::Expr& expr = model[id];
  const ExprId target = expr.operands[0];
  // Growing may move the array, so what is read from it is read first.
  for (const ExprId part : std::span(expr.operands.data(), expr.operands.size()).subspan(1))
    if (part != target && std::ranges::binary_search(model::mentioned_variables(model, part), model[target].variable()))
      copy(part);
  if (std::ranges::count(expr.operands, target) > 1) copy(target);
  const Shape whole = joined_extents(expr, {});
  store_parts(expr, {}, whole, out.extend(out.linker.operand_of(target), whole.extents, span_of(expr)), 1);
}

Value Evaluator::joined_element(const model::Expr& expr, const Frame& frame, const Shape& shape,
                                const Values& indices) {
  const Type type = value_type(expr.type);
  if (expr.op == Op::Stack) {
    const Values inner(indices.begin() + 1, indices.end());
    Value chosen = out.constant(type, 0);
    for (size_t row = 0; row < expr.operands.size(); ++row)
      chosen = select(equal(indices[0], static_cast<int64_t>(row)),
                      out.as(element(expr.operands[row], frame, inner), type), chosen);
    return chosen;
  }
  const Value result = out.local(out.constant(type, 0));
  for (size_t part = 0; part < expr.operands.size(); ++part) {
    const Value end = part + 1 < expr.operands.size() ? shape.details[part + 1] : shape.extents[0];
    when((indices[0] >= shape.details[part]) & (indices[0] < end), [&] {
      Values inner = indices;
      inner[0] = indices[0] - shape.details[part];
      out.set(result, out.as(element(expr.operands[part], frame, inner), type));
    });
  }
  return out.get(result);
}

Value Evaluator::array_element(ExprId id, const Frame& frame, const Values& indices) {
  const model::Expr& expr = model[id];
  const Shape whole = shape(id, frame);
  switch (expr.op) {
    case Op::Over: {
      Element neuron{indices[0], indices[0]};
      if (model::spans_copies(model, expr))
        neuron = {.index = indices[1], .key = indices[1], .copy = indices[0]};
      else if (expr.rank > 1)
        neuron = patch_element(expr.group(), neuron, indices[1]);
      return out.as(scalar(expr.operands[0], {neuron}), value_type(expr.type));
    }
    case Op::At:
      return scalar(expr.operands[0], {patch_element(expr.group(), frame.element.value_or(Element{out.integer(0)}),
                                                     scalar(expr.operands[1], frame))});
    case Op::Subscript: return element(expr.operands[0], frame, source_indices(expr, frame, whole, indices));
    case Op::Range: return whole.details[0] + out.as(indices[0], value_type(expr.type)) * whole.details[1];
    case Op::Fill: return broadcast_element(expr.operands[0], frame, whole, indices);
    case Op::Transpose: return element(expr.operands[0], frame, Values(indices.rbegin(), indices.rend()));
    case Op::Reshape: return reshaped_element(expr, frame, whole, indices);
    case Op::Extent: {
      const model::Expr& array = model[expr.operands[0]];
      const bool is_left_unread = is_fetched(model, array) && out.can_call();
      return (is_left_unread ? fetched_extents(array)
                             : shape(expr.operands[0], frame).extents)[static_cast<size_t>(expr.number)];
    }
    case Op::Reduce: return expr.rank == 0 ? reduce_to_one(expr, frame) : reduce_in_place(expr, frame, indices);
    default: return joined_element(expr, frame, whole, indices);
  }
}

}  // namespace nnm::lower
