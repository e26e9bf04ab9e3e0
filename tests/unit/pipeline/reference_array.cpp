#include "tests/unit/pipeline/reference_array.h"

#include <algorithm>

namespace nnm::testing {
namespace {

int64_t wrap(int64_t index, int64_t length) { return index < 0 ? index + length : index; }

std::vector<int64_t> indices_of(const Slice& slice, int64_t length) {
  const bool ascends = slice.step > 0;
  const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::min(wrap(*given, length), ascends ? length : length - 1) : otherwise;
  };
  const int64_t stop = bound(slice.stop, ascends ? length : -1);
  std::vector<int64_t> indices;
  for (int64_t at = bound(slice.start, ascends ? 0 : length - 1); ascends ? at < stop : at > stop; at += slice.step)
    indices.push_back(at);
  return indices;
}

}  // namespace

double Array::at(const Shape& position) const {
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : position[position.size() - shape.size() + axis]);
  return values.at(offset);
}

Array tabulate(const Shape& shape, const std::function<double(const Shape&)>& value) {
  Array result{shape};
  int64_t count = 1;
  for (const int64_t length : shape) count *= length;
  for (int64_t offset = 0; offset < count; ++offset) {
    Shape position(shape.size());
    for (int64_t axis = std::ssize(shape) - 1, rest = offset; axis >= 0; rest /= shape[axis--])
      position[axis] = rest % shape[axis];
    result.values.push_back(value(position));
  }
  return result;
}

Shape broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t axis = 0; axis < b.size(); ++axis)
    if (b[axis] != 1) a[a.size() - b.size() + axis] = b[axis];
  return a;
}

Array combine(const Array& a, const Array& b, const std::function<double(double, double)>& operation) {
  return tabulate(broadcast(a.shape, b.shape), [&](const Shape& at) { return operation(a.at(at), b.at(at)); });
}

Array reduce(const Array& array, size_t axis, const std::function<double(const std::vector<double>&)>& reduction) {
  Shape shape = array.shape;
  shape.erase(shape.begin() + static_cast<int64_t>(axis));
  return tabulate(shape, [&](Shape at) {
    std::vector<double> line;
    for (at.insert(at.begin() + static_cast<int64_t>(axis), 0); at[axis] < array.shape[axis]; ++at[axis])
      line.push_back(array.at(at));
    return reduction(line);
  });
}

Array subscript(const Array& array, std::vector<Subscript> subscripts) {
  subscripts.resize(array.shape.size(), Slice{});
  Shape shape, listed_shape;
  std::vector<int64_t> listed_axes;
  for (int64_t axis = 0; axis < std::ssize(subscripts); ++axis) {
    if (const auto* slice = std::get_if<Slice>(&subscripts[axis])) {
      shape.push_back(std::ssize(indices_of(*slice, array.shape[axis])));
    } else {
      listed_shape = broadcast(listed_shape, std::get<Array>(subscripts[axis]).shape);
      listed_axes.push_back(axis);
    }
  }
  // The axes of the index arrays take their place if they stand together, and otherwise come first.
  const bool stand_together = !listed_axes.empty() && listed_axes.back() - listed_axes[0] < std::ssize(listed_axes);
  const int64_t first = stand_together ? listed_axes[0] : 0;
  shape.insert(shape.begin() + first, listed_shape.begin(), listed_shape.end());

  return tabulate(shape, [&](Shape at) {
    const Shape listed(at.begin() + first, at.begin() + first + std::ssize(listed_shape));
    at.erase(at.begin() + first, at.begin() + first + std::ssize(listed_shape));
    Shape source;
    for (size_t axis = 0, next = 0; axis < subscripts.size(); ++axis) {
      const auto* slice = std::get_if<Slice>(&subscripts[axis]);
      source.push_back(slice != nullptr ? indices_of(*slice, array.shape[axis])[at[next++]]
                                        : wrap(static_cast<int64_t>(std::get<Array>(subscripts[axis]).at(listed)),
                                               array.shape[axis]));
    }
    return array.at(source);
  });
}

}  // namespace nnm::testing
