#include "compiler/tools/trend.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace nnm::cli {
namespace {

/// A change that shrinks by less than this, an order of about a half, gives no estimate worth having.
constexpr double least_ratio = 1.4;

struct Change {
  double mean = 0, noise = 0;
};

/// Runs with one seed share their wiring and first values, so they are compared in pairs.
Change change_between(const std::vector<double>& before, const std::vector<double>& after, double standard_errors) {
  std::vector<double> changes(before.size());
  std::ranges::transform(after, before, changes.begin(), std::minus());
  const double mean = mean_of(changes), count = static_cast<double>(changes.size());
  double squares = 0;
  for (const double change : changes) squares += (change - mean) * (change - mean);
  return {mean, count > 1 ? standard_errors * std::sqrt(squares / (count - 1) / count) : 0};
}

}  // namespace

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

TrendFinder::TrendFinder(size_t seeds, size_t elements, double rounding) : rounding_(rounding) {
  if (seeds > 1)
    standard_errors_ = quantile(complement(boost::math::students_t(static_cast<double>(seeds - 1)),
                                           0.025 / static_cast<double>(std::max<size_t>(elements, 1))));
}

Trend TrendFinder::operator()(const std::array<std::vector<double>, step_count>& values) const {
  using Kind = Trend::Kind;
  double least = 0;
  for (const std::vector<double>& at_step : values)
    for (const double value : at_step) {
      if (!std::isfinite(value)) return {Kind::NotFinite};
      least = std::max(least, rounding_ * std::abs(value));
    }
  const Change first = change_between(values[0], values[1], standard_errors_);
  const Change second = change_between(values[1], values[2], standard_errors_);
  const Change whole = change_between(values[0], values[2], standard_errors_);
  const auto is_real = [&](const Change& change) { return std::abs(change.mean) > std::max(least, change.noise); };
  const bool is_noisy = std::max(first.noise, whole.noise) > least;

  Trend trend{.change = whole.mean, .noise = is_noisy ? whole.noise : 0};
  if (is_noisy && !is_real(whole)) {
    trend.kind = Kind::WithinNoise;
  } else if (is_real(first) && is_real(second) && first.mean / second.mean >= least_ratio) {
    const double ratio = first.mean / second.mean;
    trend.kind = Kind::Converges;
    trend.order = std::log2(ratio);
    trend.error = -whole.mean - second.mean / (ratio - 1);
  } else if (is_noisy) {
    trend.kind = Kind::BeyondNoise;
  } else if (is_real(second)) {
    trend.kind = Kind::Unsteady;
  } else if (is_real(first)) {
    trend.kind = Kind::Settles;
  }
  return trend;
}

}  // namespace nnm::cli
