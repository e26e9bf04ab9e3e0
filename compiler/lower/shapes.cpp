// Broadcasting, loops over arrays, and arrays in memory.
#include <algorithm>

#include "compiler/lower/evaluator.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using runtime::Operand;

namespace {

void add_stretches(Shape& shape, const std::vector<Value>& more) {
  for (const Value stretch : more)
    if (std::ranges::find(shape.stretches, stretch.id, &Value::id) == shape.stretches.end())
      shape.stretches.push_back(stretch);
}

}  // namespace

Value Evaluator::element_count(const Values& extents) {
  Value count = out.integer(1);
  for (const Value extent : extents) count = count * extent;
  return count;
}

Value Evaluator::flat_index(const Values& extents, const Values& indices) {
  if (indices.empty()) return out.integer(0);
  Value flat = indices[0];
  for (size_t axis = 1; axis < indices.size(); ++axis) flat = flat * extents[axis] + indices[axis];
  return flat;
}

Value Evaluator::differs(Value extent, Value whole) {
  const MemoKey place{UINT32_MAX, static_cast<uint32_t>(extent.id), static_cast<uint32_t>(whole.id)};
  const Value* known = values_.closed.find(place);
  return known != nullptr ? *known : values_.closed.add(place, !equal(extent, whole));
}

void Evaluator::fit(const Shape& value, Shape& target, Span span, const std::string& subject) {
  add_stretches(target, value.stretches);
  const size_t skipped = target.extents.size() - value.extents.size();
  for (size_t axis = 0; axis < value.extents.size(); ++axis) {
    const Value has = value.extents[axis];
    const Value needs = target.extents[skipped + axis];
    if (has.id == needs.id) continue;
    const Value stretch = differs(has, needs);
    out.require((!stretch) | equal(has, 1), span, "wrong-shape", subject, {has, needs});
    if (axis + 1 == value.extents.size()) add_stretches(target, {stretch});
  }
}

Shape Evaluator::broadcast_shape(std::span<const ExprId> arrays, const Frame& frame) {
  std::vector<Shape> parts;
  Shape whole;
  for (const ExprId array : arrays) {
    Values extents = parts.emplace_back(shape(array, frame)).extents;
    if (extents.size() > whole.extents.size()) std::swap(extents, whole.extents);
    for (size_t back = 1; back <= extents.size(); ++back) {
      Value& longest = whole.extents[whole.extents.size() - back];
      const Value other = extents[extents.size() - back];
      if (longest.id != other.id) longest = select(equal(longest, 1), other, longest);
    }
  }
  for (const Shape& part : parts)
    fit(part, whole, blame, "arrays of {0} and {1} elements along an axis cannot be combined");
  return whole;
}

Value Evaluator::broadcast_element(ExprId id, const Frame& frame, const Shape& whole, const Values& indices) {
  const Values extents = shape(id, frame).extents;
  const size_t skipped = indices.size() - extents.size();
  Values own;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    own.push_back(indices[skipped + axis]);
    if (extents[axis].id == whole.extents[skipped + axis].id) continue;
    const Value stretch = differs(extents[axis], whole.extents[skipped + axis]);
    if (!known_false_.contains(stretch.id)) own.back() = select(stretch, 0, own.back());
  }
  return element(id, frame, own);
}

void Evaluator::for_each(const Shape& shape, const Frame& frame, const Visit& visit) {
  Values indices;
  const std::function<void()> next_axis = [&] {
    if (indices.size() == shape.extents.size())
      return visit(indices, {frame.element, indices.empty() ? frame.position : flat_index(shape.extents, indices)});
    const auto body = [&](Value index) {
      indices.push_back(index);
      next_axis();
      indices.pop_back();
    };
    const Value extent = shape.extents[indices.size()];
    if (indices.size() + 1 == shape.extents.size() && !out.in_vector_loop)
      lanes(out.integer(0), extent, body);
    else
      count(extent, body);
  };
  if (shape.stretches.empty() || out.in_vector_loop) return next_axis();
  // Unless a last axis is broadcast, lanes read neighbouring elements. That case gets a loop of its own.
  Value stretches = shape.stretches[0];
  for (const Value stretch : shape.stretches) {
    stretches = stretches | stretch;
    known_false_.insert(stretch.id);
  }
  when(!stretches, next_axis);
  known_false_.clear();
  when(stretches, next_axis, kernel::rarely_taken);
}

Operand Evaluator::temporary(model::Type type, int rank) {
  return temporaries.emplace_back(out.linker.new_operand(type, std::max(rank, 1)));
}

Shape Evaluator::stored_shape(const Operand& array) {
  const Value data = out.read(array.slot, Type::Pointer);
  return {out.read_extents(array), data, array};
}

Shape Evaluator::store_array(ExprId value, const Frame& frame, Shape shape, const Operand& array) {
  preload(value);
  const Value data = out.resize(array, shape.extents, blame);
  for_each(shape, frame, [&](const Values& indices, const Frame& at) {
    out.store(data, flat_index(shape.extents, indices),
              out.as(broadcast_element(value, at, shape, indices), cell_type(model[value].type)));
  });
  return {shape.extents, data, array};
}

Shape Evaluator::materialise(ExprId id, const Frame& frame) {
  const Shape lazy = shape(id, frame);
  return lazy.data ? lazy : copy(id, frame);
}

Shape Evaluator::copy(ExprId id, const Frame& frame) {
  const Shape stored = store_array(id, frame, shape(id, frame), temporary(model[id].type, model[id].rank));
  return shapes_.of(traits_[id]).add(key(id, {frame.element}, {}), stored);
}

}  // namespace nnm::lower
