// Order and counts, with NumPy's meanings.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/functions/functions.h"
#include "runtime/support/key_sort.h"

namespace nnm::runtime::functions {
namespace {

/// NaN comes last.
constexpr auto precedes = [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); };

constexpr uint64_t sign_bit = uint64_t{1} << 63;

/// A whole number in the order of `precedes`. Both zeros have the same, as do all NaNs.
uint64_t rank_of(double value) {
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);
  return std::isnan(value) ? UINT64_MAX : bits ^ (-(bits >> 63) | sign_bit);
}

uint64_t bits_of_rank(uint64_t rank) { return rank ^ (-(~rank >> 63) | sign_bit); }

using Line = std::span<const double>;

/// Calls `visit(line, results)` for each line along the axis that the second argument names.
template <class Element, class Visit>
void along_axis(Call& call, std::optional<int64_t> result_length, const Visit& visit) {
  const View array = call.array(0);
  const auto axis = static_cast<size_t>(call.number(1));
  std::vector<int64_t> shape(array.rank());
  std::ranges::transform(array.extents, shape.begin(), &Slot::integer);
  const int64_t length = std::exchange(shape[axis], result_length.value_or(shape[axis]));
  const int64_t stride =
      std::reduce(shape.begin() + static_cast<ptrdiff_t>(axis) + 1, shape.end(), int64_t{1}, std::multiplies());
  const std::span<Element> result = call.result<Element>(shape);
  if (result.empty()) return;
  if (stride == 1) {
    for (int64_t number = 0; number < std::ssize(result) / shape[axis]; ++number)
      visit(array.subspan(number * length, length), result.subspan(number * shape[axis], shape[axis]));
    return;
  }
  List<double> line(length);
  List<Element> results(shape[axis]);
  for (int64_t number = 0; number < std::ssize(result) / shape[axis]; ++number) {
    const auto at = [&](int64_t place, int64_t extent) {
      return (number / stride * extent + place) * stride + number % stride;
    };
    for (int64_t place = 0, from = at(0, length); place < length; ++place, from += stride) line[place] = array[from];
    visit(line, results);
    for (int64_t place = 0, to = at(0, shape[axis]); place < shape[axis]; ++place, to += stride)
      result[to] = results[place];
  }
}

}  // namespace

void sort(Call& call) {
  KeySorter<uint64_t> sorter;
  along_axis<uint64_t>(call, {}, [&](Line line, std::span<uint64_t> results) {
    std::ranges::transform(line, results.begin(), rank_of);
    sorter.sort(results);
    auto zeros = std::ranges::equal_range(results, rank_of(0)), nans = std::ranges::equal_range(results, rank_of(NAN));
    std::ranges::transform(results, results.begin(), bits_of_rank);
    // Ranks forget the signs of these.
    for (auto value = line.begin(); !zeros.empty() || !nans.empty(); ++value) {
      if (*value != 0 && !std::isnan(*value)) continue;
      auto& left = *value == 0 ? zeros : nans;
      left.front() = std::bit_cast<uint64_t>(*value);
      left.advance(1);
    }
  });
}

void argsort(Call& call) {
  struct Ranked {
    uint64_t rank;
    int64_t place;
  };
  KeySorter<Ranked, decltype([](const Ranked& item) { return item.rank; })> sorter;
  Buffer<Ranked> room;
  along_axis<int64_t>(call, {}, [&](Line line, std::span<int64_t> results) {
    if (!room) room = Buffer<Ranked>(line.size());
    const std::span items(room.data(), line.size());
    for (int64_t place = 0; place < std::ssize(line); ++place) items[place] = {rank_of(line[place]), place};
    sorter.sort(items);
    std::ranges::transform(items, results.begin(), &Ranked::place);
  });
}

void cumsum(Call& call) {
  along_axis<double>(call, {}, [](Line line, std::span<double> results) {
    std::partial_sum(line.begin(), line.end(), results.begin());
  });
}

void median(Call& call) {
  List<double> line;
  along_axis<double>(call, 1, [&](Line values, std::span<double> results) {
    line.assign(values.begin(), values.end());
    call.require(!line.empty(), "empty-array", "needs at least one value, but the array is empty");
    const auto middle = line.begin() + std::ssize(line) / 2;
    std::ranges::nth_element(line, middle, precedes);
    results[0] = line.size() % 2 == 1 ? *middle : std::midpoint(*std::max_element(line.begin(), middle), *middle);
    if (std::ranges::any_of(line, [](double value) { return std::isnan(value); })) results[0] = NAN;
  });
}

void histogram(Call& call) {
  constexpr double tolerance = 1e-9;
  const double bins = call.number(1);
  const double low = call.number(2);
  const double width = call.number(3) - low;
  call.require(bins >= 1, "bad-arguments", "needs at least one bin, not {}", bins);
  call.require(width >= 0 && std::isfinite(width), "bad-arguments", "needs finite limits, with `low` at most `high`");
  const std::span<int64_t> counts = call.result<int64_t>({static_cast<int64_t>(bins)});
  std::ranges::fill(counts, 0);
  for (const double value : call.array(0)) {
    // A value that rounding leaves a hair below an edge belongs above it.
    const double place = (value == low ? 0 : (value - low) / width * bins) + tolerance;
    if (place >= 0 && place <= bins + 2 * tolerance) ++counts[static_cast<size_t>(std::min(place, bins - 1))];
  }
}

void nonzero(Call& call) {
  const View array = call.array(0);
  auto next = call.result<int64_t>({std::ssize(array) - std::ranges::count(array, 0.0)}).begin();
  for (int64_t place = 0; place < std::ssize(array); ++place)
    if (array[place] != 0) *next++ = place;
}

}  // namespace nnm::runtime::functions
