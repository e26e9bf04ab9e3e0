#include "compiler/embed/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/embed/failure.h"
#include "runtime/support/clones.h"

namespace nnm::embed {
namespace {

/// Divides only where that is needed, since it takes several times as long as the rest.
NNM_CLONED void convert(const double* from, size_t count, double* to, double before, double multiplier, double divisor,
                        double after) {
  if (divisor == 1) {
    for (size_t index = 0; index < count; ++index) to[index] = (from[index] - before) * multiplier + after;
  } else {
    for (size_t index = 0; index < count; ++index) to[index] = (from[index] - before) * multiplier / divisor + after;
  }
}

}  // namespace

Scale::Scale(const runtime::Unit& unit) : multiplier_(unit.factor), offset_(unit.offset) {
  (unit.power_of_ten < 0 ? divisor_ : multiplier_) *= std::pow(10.0, std::abs(unit.power_of_ten));
}

void Scale::to_si(std::span<const double> from, double* to) const {
  convert(from.data(), from.size(), to, 0, multiplier_, divisor_, offset_);
}

void Scale::from_si(std::span<const double> from, double* to) const {
  convert(from.data(), from.size(), to, offset_, divisor_, multiplier_, 0);
}

std::span<const double> Scale::in_si(std::span<const double> values, std::vector<double>& room) const {
  if (is_identity()) return values;
  room.resize(values.size());
  to_si(values, room.data());
  return room;
}

std::vector<int64_t> shape_of(const nnm_array& array, std::string_view subject) {
  required(array.values, array.count, "values");
  if (array.rank < 0 || array.rank > NNM_MOST_AXES)
    throw misuse("wrong-shape", fmt::format("{} has {} axes, but the most is {}", subject, array.rank, NNM_MOST_AXES));
  if (array.rank == 0) return {static_cast<int64_t>(array.count)};
  std::vector<int64_t> shape(array.shape, array.shape + array.rank);
  double count = 1;
  for (const int64_t extent : shape) count *= extent < 0 ? NAN : static_cast<double>(extent);
  if (count != static_cast<double>(array.count))
    throw misuse("wrong-shape",
                 fmt::format("{} has the shape [{}], but {} values", subject, fmt::join(shape, ", "), array.count));
  return shape;
}

nnm_array array_of(size_t count, std::span<const runtime::Slot> extents) {
  nnm_array array{.count = count, .rank = static_cast<int>(extents.size())};
  std::ranges::transform(extents, array.shape, &runtime::Slot::integer);
  return array;
}

nnm_type type_of(runtime::Operand::Type type) {
  using Type = runtime::Operand::Type;
  return type == Type::Real ? NNM_REAL : type == Type::Int ? NNM_INT : NNM_BOOL;
}

KeptResult::KeptResult(runtime::Result result) : result_(std::move(result)) {
  if (result_.type == runtime::Operand::Type::Real) return;
  for (const runtime::Slot value : result_.values) widened_.push_back(static_cast<double>(value.integer));
}

nnm_result KeptResult::view() const {
  const bool is_real = result_.type == runtime::Operand::Type::Real;
  const void* values = result_.values.data();
  nnm_array array{is_real ? static_cast<const double*>(values) : widened_.data(), result_.values.size(),
                  static_cast<int>(result_.shape.size())};
  std::ranges::copy(result_.shape, array.shape);
  return {result_.name.c_str(),
          result_.unit.c_str(),
          result_.text.c_str(),
          type_of(result_.type),
          array,
          is_real ? nullptr : static_cast<const int64_t*>(values)};
}

}  // namespace nnm::embed
