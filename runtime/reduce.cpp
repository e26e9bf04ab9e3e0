#include "runtime/reduce.h"

#include <array>
#include <cmath>
#include <functional>

#include "runtime/machine.h"

namespace nnm::runtime {
namespace {

struct Line {
  const double* values;
  int64_t length, stride;

  double operator[](int64_t index) const { return values[index * stride]; }
};

template <class Term>
double pairwise_sum(Line line, Term term) {
  constexpr int64_t leaf_length = 128, lanes = 4;
  if (line.length > leaf_length) {
    const int64_t half = line.length / 2 / lanes * lanes;
    return pairwise_sum({line.values, half, line.stride}, term) +
           pairwise_sum({line.values + half * line.stride, line.length - half, line.stride}, term);
  }
  std::array<double, lanes> sums{};
  int64_t index = 0;
  for (; index + lanes <= line.length; index += lanes) {
#pragma GCC unroll 4
    for (int64_t lane = 0; lane < lanes; ++lane) sums[lane] += term(line[index + lane]);
  }
  double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (; index < line.length; ++index) sum += term(line[index]);
  return sum;
}

template <class Term>
double mean(Line line, Term term) {
  return pairwise_sum(line, term) / static_cast<double>(line.length);
}

/// The place of the first NaN, or else of the first value that no other beats.
template <class Beats>
int64_t find_best(Line line, Beats beats) {
  int64_t best = 0;
  for (int64_t index = 0; index < line.length; ++index) {
    if (std::isnan(line[index])) return index;
    if (beats(line[index], line[best])) best = index;
  }
  return best;
}

double reduce_line(Reduction reduction, Line line) {
  switch (reduction) {
    case Reduction::Sum: return pairwise_sum(line, std::identity());
    case Reduction::Mean: return mean(line, std::identity());
    case Reduction::Std: {
      const double centre = mean(line, std::identity());
      return std::sqrt(mean(line, [centre](double value) { return (value - centre) * (value - centre); }));
    }
    case Reduction::Min: return line[find_best(line, std::less())];
    case Reduction::Max: return line[find_best(line, std::greater())];
    case Reduction::Argmin: return static_cast<double>(find_best(line, std::less()));
    case Reduction::Argmax: return static_cast<double>(find_best(line, std::greater()));
    case Reduction::Any: return pairwise_sum(line, [](double value) { return value != 0 ? 1.0 : 0.0; }) > 0 ? 1 : 0;
    case Reduction::All: return pairwise_sum(line, [](double value) { return value == 0 ? 1.0 : 0.0; }) > 0 ? 0 : 1;
  }
  __builtin_unreachable();
}

}  // namespace

void reduce(Reduction reduction, const double* values, int64_t outer, int64_t length, int64_t inner, double* results,
            SiteIndex site) {
  if (length == 0 && reduction != Reduction::Sum && reduction != Reduction::Any && reduction != Reduction::All) {
    constexpr std::array names{"sum", "mean", "std", "min", "max", "argmin", "argmax"};
    throw model_error(site, "empty-array", "`{}` needs at least one value, but the array is empty",
                      names.at(static_cast<size_t>(reduction)));
  }
  for (int64_t row = 0; row < outer; ++row) {
    for (int64_t column = 0; column < inner; ++column) {
      results[row * inner + column] = reduce_line(reduction, {values + row * length * inner + column, length, inner});
    }
  }
}

}  // namespace nnm::runtime
