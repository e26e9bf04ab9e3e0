#include "compiler/sema/measure.h"

#include <algorithm>
#include <cmath>

namespace nnm::sema {
namespace {

constexpr int64_t largest_exponent_term = 1000;

Measure multiply(Measure a, const Measure& b, Exponent power_of_b) {
  a.dimension = sema::multiply(std::move(a.dimension), b.dimension, power_of_b);
  for (const auto& [name, exponent] : b.spelling) {
    auto factor = std::ranges::find(a.spelling, name, &Spelling::value_type::first);
    if (factor == a.spelling.end()) factor = a.spelling.emplace(factor, name, 0);
    factor->second += exponent * power_of_b;
    if (!factor->second) a.spelling.erase(factor);
  }
  return a;
}

}  // namespace

Dimension multiply(Dimension a, const Dimension& b, Exponent power_of_b) {
  for (const auto& [key, exponent] : b)
    if (!(a[key] += exponent * power_of_b)) a.erase(key);
  return a;
}

Measure operator*(const Measure& a, const Measure& b) { return multiply(a, b, 1); }
Measure operator/(const Measure& a, const Measure& b) { return multiply(a, b, -1); }
Measure power(const Measure& base, Exponent exponent) { return multiply(Measure{}, base, exponent); }

std::optional<Exponent> simple_fraction(double value) {
  if (!(std::abs(value) <= largest_exponent_term)) return std::nullopt;
  for (int64_t denominator = 1; denominator <= largest_exponent_term; ++denominator) {
    const double numerator = value * static_cast<double>(denominator);
    if (std::abs(numerator - std::round(numerator)) < 1e-9) return Exponent(std::llround(numerator), denominator);
  }
  return std::nullopt;
}

bool is_extreme(const Measure& measure) {
  const auto extreme = [](const auto& factor) {
    return std::max(std::abs(factor.second.numerator()), factor.second.denominator()) > largest_exponent_term;
  };
  return std::ranges::any_of(measure.dimension, extreme) || std::ranges::any_of(measure.spelling, extreme);
}

Measure DimensionSolver::unknown() {
  solutions_.emplace_back();
  return {.dimension = {{base_dimension_count + static_cast<int>(solutions_.size()) - 1, 1}}};
}

bool DimensionSolver::unify(const Dimension& a, const Dimension& b) {
  Dimension ratio = resolve(multiply(a, b, -1));
  if (ratio.empty()) return true;
  // Solving for the newest unknown leaves each solution in terms of older ones, so there are no cycles.
  const auto [key, exponent] = *ratio.rbegin();
  if (key < base_dimension_count) return false;
  ratio.erase(key);
  solutions_[key - base_dimension_count] = multiply({}, ratio, Exponent(-1) / exponent);
  return true;
}

Dimension DimensionSolver::resolve(const Dimension& dimension) const {
  Dimension pending = dimension;
  Dimension result;
  while (!pending.empty()) {
    const auto [key, exponent] = *pending.rbegin();
    pending.erase(key);
    const auto* solution = key < base_dimension_count ? nullptr : &solutions_[key - base_dimension_count];
    if (solution != nullptr && solution->has_value())
      pending = multiply(std::move(pending), **solution, exponent);
    else
      result.emplace(key, exponent);
  }
  return result;
}

Dimension DimensionSolver::settle(const Dimension& dimension) const {
  Dimension result = resolve(dimension);
  result.erase(result.lower_bound(base_dimension_count), result.end());
  return result;
}

}  // namespace nnm::sema
