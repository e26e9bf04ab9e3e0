#include "compiler/tools/report/digest.h"

#include <algorithm>
#include <boost/json/array.hpp>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

namespace nnm::report {
namespace {

namespace json = boost::json;
using Values = std::span<const double>;

constexpr int64_t most_lines = 10;

int64_t divide_up(int64_t whole, int64_t part) { return (whole + part - 1) / part; }

/// Of the finite values. It is backwards if there are none.
std::pair<double, double> extremes(Values values) {
  double low = INFINITY, high = -INFINITY;
  for (const double value : values)
    if (std::isfinite(value)) low = std::min(low, value), high = std::max(high, value);
  return {low, high};
}

json::array shortened(Values values) {
  const auto [low, high] = extremes(values);
  json::array numbers;
  for (const double value : values) numbers.push_back(shorten(value, high - low));
  return numbers;
}

/// Some columns of a table. Where rows must be merged, their least and greatest values stay, so that no peak is lost.
class Lines {
 public:
  Lines(int64_t rows, int64_t columns, int64_t budget) : lines_(std::min(columns, most_lines)) {
    for (int64_t line = 0; line < std::ssize(lines_); ++line)
      lines_[line].column = line * (columns - 1) / std::max<int64_t>(std::ssize(lines_) - 1, 1);
    const int64_t points = std::max<int64_t>(budget / std::max<int64_t>(std::ssize(lines_), 1), 2);
    merged_ = rows <= points ? 1 : divide_up(rows, points / 2);
  }

  void add(Values row) {
    const bool is_first = rows_++ % merged_ == 0;
    for (auto& [column, values] : lines_) {
      const double value = row[column];
      if (is_first) {
        values.insert(values.end(), merged_ == 1 ? 1 : 2, value);
        continue;
      }
      double &earlier = values[values.size() - 2], &later = values.back();
      if (std::isnan(earlier)) earlier = later = value;
      if (value < std::min(earlier, later)) earlier = std::max(earlier, later), later = value;
      if (value > std::max(earlier, later)) earlier = std::min(earlier, later), later = value;
    }
  }

  json::object result() const {
    json::array series;
    for (const auto& [column, values] : lines_)
      series.push_back(json::object{{"column", column}, {"values", shortened(values)}});
    return {{"merged", merged_}, {"rows", rows_}, {"series", std::move(series)}};
  }

 private:
  struct Line {
    int64_t column = 0;
    std::vector<double> values;
  };
  std::vector<Line> lines_;
  int64_t merged_ = 1, rows_ = 0;
};

/// A table in blocks of equal size, but for the last along each axis.
class Blocks {
 public:
  Blocks(int64_t rows, int64_t columns, int64_t budget) : rows_(rows), columns_(columns) {
    constexpr int64_t longest_side = 2000;
    const auto count = [&](int axis) { return divide_up(axis == 0 ? rows : columns, block_[axis]); };
    for (int axis = 0; axis < 2; ++axis) block_[axis] = std::max<int64_t>(divide_up(count(axis), longest_side), 1);
    while (count(0) * count(1) > std::max<int64_t>(budget, 1)) {
      int64_t& side = block_[count(0) >= count(1) ? 0 : 1];
      side += side / 16 + 1;
    }
    width_ = count(1);
    sums_.resize(count(0) * count(1));
  }

  void add(int64_t row, int64_t column, double value) { sums_[row / block_[0] * width_ + column / block_[1]] += value; }
  void add(int64_t row, Values values) {
    double* sum = &sums_[row / block_[0] * width_];
    for (auto next = values.begin(); next != values.end(); ++sum) {
      const auto end = next + std::min(block_[1], values.end() - next);
      *sum += std::accumulate(std::exchange(next, end), end, 0.0);
    }
  }

  /// The mean of each block. Rows from `filled` on are missing.
  json::object result(int64_t filled) const {
    std::vector<double> means(std::min(divide_up(filled, block_[0]) * width_, std::ssize(sums_)));
    for (int64_t place = 0; place < std::ssize(means); ++place) {
      const int64_t rows = std::min(block_[0], filled - place / width_ * block_[0]);
      const int64_t columns = std::min(block_[1], columns_ - place % width_ * block_[1]);
      means[place] = sums_[place] / static_cast<double>(rows) / static_cast<double>(columns);
    }
    return {{"rows", std::min(rows_, filled)},
            {"columns", columns_},
            {"block", {block_[0], block_[1]}},
            {"values", shortened(means)}};
  }

 private:
  int64_t rows_, columns_, width_ = 0;
  int64_t block_[2] = {1, 1};
  std::vector<double> sums_;
};

json::object matrix(Values values, int64_t columns, int64_t budget) {
  const int64_t rows = std::ssize(values) / columns;
  Blocks blocks(rows, columns, budget);
  for (int64_t row = 0; row < rows; ++row) blocks.add(row, values.subspan(row * columns, columns));
  return blocks.result(rows);
}

/// The sets share their bins.
json::object histogram(std::initializer_list<Values> sets) {
  bool are_whole = true;
  int bins = std::clamp(static_cast<int>(2 * std::cbrt(sets.begin()->size())), 5, 80);
  double low = INFINITY, high = -INFINITY;
  for (const Values values : sets) {
    const auto [least, most] = extremes(values);
    low = std::min(low, least), high = std::max(high, most);
    are_whole &=
        std::ranges::all_of(values, [](double value) { return value == std::floor(value) && std::abs(value) < 1e15; });
  }
  if (low > high) low = high = 0;
  if (are_whole) {
    // Each bin must hold as many whole numbers as the next.
    const double width = std::ceil((high - low + 1) / bins);
    bins = static_cast<int>(std::ceil((high - low + 1) / width));
    low -= 0.5, high = low + bins * width;
  } else if (const double margin = low == 0 ? 0.5 : std::abs(low) / 10; low == high) {
    low -= margin, high += margin;
  }
  json::array all;
  for (const Values values : sets) {
    std::vector<int64_t> counts(bins);
    for (const double value : values)
      if (const double place = (value / 2 - low / 2) / (high / 2 - low / 2) * bins; std::isfinite(place))
        ++counts[std::clamp(static_cast<int>(place), 0, bins - 1)];
    all.push_back(json::array(counts.begin(), counts.end()));
  }
  return {{"low", low}, {"high", high}, {"counts", std::move(all)}};
}

/// All the spikes of every `stride`th row, with the least power of two that leaves few enough.
class Sample {
 public:
  explicit Sample(int64_t most_spikes, int64_t rows) : most_(most_spikes), rows_(rows) {}

  void add(int64_t step, int64_t row) {
    if (stride_ == 0 || (row & (stride_ - 1)) != 0) return;
    spikes_.emplace_back(step, row);
    while (std::ssize(spikes_) > most_) {
      stride_ = stride_ < rows_ ? 2 * stride_ : 0;
      std::erase_if(spikes_, [&](const auto& spike) { return stride_ == 0 || spike.second % stride_ != 0; });
    }
  }

  /// A stride of 0 says that even one row is too much.
  json::object result() const {
    json::array waits, rows;
    int64_t latest = 0;
    for (const auto& [step, row] : spikes_) {
      waits.push_back(step - std::exchange(latest, step));
      rows.push_back(row / stride_);
    }
    return {{"stride", stride_}, {"waits", std::move(waits)}, {"rows", std::move(rows)}};
  }

 private:
  int64_t most_, rows_, stride_ = 1;
  std::vector<std::pair<int64_t, int64_t>> spikes_;
};

constexpr int64_t most_rate_bins = 50'000;

/// The next of 1, 2, 5, 10, 20 and so on.
int64_t round_up(int64_t count) {
  for (int64_t power = 1;; power *= 10)
    for (const int64_t digit : {1, 2, 5})
      if (digit * power >= count) return digit * power;
}

json::object digest_spikes(const Recorded& recorded, int64_t budget) {
  const int64_t steps = recorded.steps + 1, bins = std::clamp<int64_t>(budget / 8, 1, most_rate_bins);
  const int64_t bin = round_up(divide_up(steps, bins)), rest = budget - divide_up(steps, bin);
  const bool fits = 2 * recorded.count <= rest;
  std::vector<int64_t> counts(divide_up(steps, bin));
  Sample sample(fits ? recorded.count : rest / 3, recorded.width);
  Blocks density(fits ? 0 : steps, recorded.width, rest / 4);
  recorded.read_spikes([&](int64_t step, int64_t row) {
    ++counts[step / bin];
    sample.add(step, row);
    if (!fits) density.add(step, row, 1);
  });
  json::object result{{"width", recorded.width}, {"bin", bin}, {"counts", json::array(counts.begin(), counts.end())}};
  result["sample"] = sample.result();
  if (!fits) result["density"] = density.result(steps);
  return result;
}

json::object digest_values(const Recorded& recorded, int64_t budget) {
  const bool is_wide = recorded.width > most_lines, is_matrix = recorded.shape.size() > 1;
  const int64_t share = budget / (1 + (is_wide ? 1 : 0) + (is_matrix ? 1 : 0));
  Lines lines(recorded.count, recorded.width, share);
  Blocks course(is_wide ? recorded.count : 0, recorded.width, share);
  std::vector<double> first, last;
  int64_t rows = 0;
  recorded.read_rows([&](Values row) {
    lines.add(row);
    if (is_wide) course.add(rows, row);
    last.assign(row.begin(), row.end());
    if (rows++ == 0) first = last;
  });
  json::object result;
  if (rows == 0) return result;
  result["lines"] = lines.result();
  if (is_wide) result["course"] = course.result(rows), result["histogram"] = histogram({first, last});
  if (is_matrix) result["matrix"] = matrix(last, recorded.shape.back(), share);
  return result;
}

}  // namespace

double shorten(double value, double range) {
  constexpr int least_digits = 5, most_digits = 15;
  if (!std::isfinite(value) || value == 0 || (value == std::floor(value) && std::abs(value) < 1e15)) return value;
  const double finer = range > 0 ? std::ceil(std::log10(std::abs(value) / range)) : 1;
  const int digits = static_cast<int>(std::clamp<double>(least_digits + finer, least_digits, most_digits));
  char text[32];
  std::from_chars(text, std::to_chars(text, std::end(text), value, std::chars_format::scientific, digits - 1).ptr,
                  value);
  return value;
}

json::object digest_array(Values values, int64_t columns, int64_t budget) {
  constexpr size_t least_for_histogram = 50;
  json::object result;
  if (values.empty()) return result;
  const int64_t rows = std::ssize(values) / columns;
  if (columns == 1 || (columns <= most_lines && rows > 2 * columns)) {
    Lines lines(rows, columns, budget);
    for (int64_t row = 0; row < rows; ++row) lines.add(values.subspan(row * columns, columns));
    result["lines"] = lines.result();
  } else {
    result["matrix"] = matrix(values, columns, budget);
  }
  if (values.size() >= least_for_histogram) result["histogram"] = histogram({values});
  return result;
}

json::object digest(const Recorded& recorded, int64_t budget) {
  if (recorded.kind == Recorded::Kind::Spikes) return digest_spikes(recorded, budget);
  if (recorded.kind == Recorded::Kind::Values) return digest_values(recorded, budget);
  std::vector<double> values;
  recorded.read_rows([&](Values row) { values.insert(values.end(), row.begin(), row.end()); });
  return digest_array(values, recorded.width, budget);
}

int64_t wanted_budget(int64_t values) { return values + 2 * most_lines; }

int64_t wanted_budget(const Recorded& recorded) {
  constexpr double plenty = 1e9;
  if (recorded.kind == Recorded::Kind::Spikes)
    return std::max(3 * recorded.count, 8 * std::min(recorded.steps + 1, most_rate_bins));
  const int views = recorded.kind == Recorded::Kind::Array
                        ? 1
                        : 1 + (recorded.width > most_lines ? 1 : 0) + (recorded.shape.size() > 1 ? 1 : 0);
  return views * wanted_budget(static_cast<int64_t>(
                     std::min(static_cast<double>(recorded.count) * static_cast<double>(recorded.width), plenty)));
}

}  // namespace nnm::report
