// NumPy's arrays, written as simply as can be.
#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

namespace nnm::testing {

using Shape = std::vector<int64_t>;

struct Array {
  Shape shape;
  std::vector<double> values;

  /// Broadcasts: further leading positions, and those on an axis of length 1, are ignored.
  double at(const Shape& position) const;
};

Array tabulate(const Shape& shape, const std::function<double(const Shape&)>& value);
Shape broadcast(Shape a, Shape b);
Array combine(const Array& a, const Array& b, const std::function<double(double, double)>& operation);
Array reduce(const Array& array, size_t axis, const std::function<double(const std::vector<double>&)>& reduction);

struct Slice {
  std::optional<int64_t> start, stop;
  int64_t step = 1;
};
/// A single index is an array with no axes.
using Subscript = std::variant<Slice, Array>;

Array subscript(const Array& array, std::vector<Subscript> subscripts);

}  // namespace nnm::testing
