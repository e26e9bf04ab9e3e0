// The draws that loop: gamma and Poisson. Both work in F64, whatever their type.
#include <array>
#include <functional>
#include <numbers>

#include "compiler/kernel/maths.h"
#include "compiler/kernel/maths_tools.h"
#include "compiler/kernel/random.h"
#include "compiler/kernel/random_bits.h"

namespace nnm::kernel {
namespace {

/// Each method accepts over 70% of its candidates, so only invalid parameters use up this many.
constexpr int most_candidates = 64;
/// The least mean for which Hörmann's method holds.
constexpr double least_large_mean = 10;
/// Counts below this are found without a loop, from thresholds that a uniform mean lets the optimiser hoist.
constexpr int unrolled_counts = 8;

struct Candidate {
  Value value;
  Value accepted;
};

/// Further bits for one draw. They come from neighbouring streams, since `retry` has the rest of the counter.
RandomBits further_bits(const DrawKey& key, Term serial) {
  return random_bits({key.stream + serial, key.element, key.occasion});
}

/// The first candidate that is accepted. They are numbered from 1.
Value first_accepted(Builder& builder, const std::function<Candidate(Value)>& propose) {
  const Value result = builder.local(builder.constant(Type::F64, 0));
  const Value tried = builder.local(builder.integer(0));
  builder.loop([&] {
    const Value number = builder.get(tried) + 1;
    const Candidate candidate = propose(number);
    builder.set(tried, number);
    builder.set(result, candidate.value);
    builder.leave_if(candidate.accepted | (number >= most_candidates));
  });
  return builder.get(result);
}

/// Marsaglia and Tsang (2000), for a shape of at least 1.
Value standard_gamma(const DrawKey& key, Value shape) {
  const Value d = shape - 1.0 / 3;
  const Value c = 1 / sqrt(d * 9);
  return first_accepted(*shape.builder, [&](Value number) -> Candidate {
    const Value serial = number + number;
    const Value normal = standard_normal(further_bits(key, serial), Type::F64);
    const Value log_uniform = log_of_ordinary(open_unit_interval(further_bits(key, serial - 1).first));
    // Written in w, and not in (1 + w)^3, the test stays accurate for huge shapes. It fails if w <= -1.
    const Value w = c * normal;
    const Value growth = w * multiply_add(w, w + 3, 3);
    const Value half_square = normal * normal * 0.5;
    const Value log_ratio = multiply_add(d, log1p(w) * 3 - growth, half_square);
    const Value root = w + 1;
    return {d * root * root * root, log_uniform < log_ratio};
  });
}

/// Counts the cumulative probabilities that `uniform` exceeds, given that it exceeds the first.
Value poisson_by_inversion(Value uniform, Value mean, Value chance_of_none) {
  Builder& builder = *mean.builder;
  Value term = chance_of_none;
  Value cumulative = term;
  Value count = constant_like(mean, 1);
  for (int k = 1; k < unrolled_counts; ++k) {
    term = term * (mean * (1.0 / k));
    cumulative = cumulative + term;
    count = count + as_type(uniform > cumulative, Type::F64);
  }
  const Value counted = builder.local(count);
  const auto search_on = [&] {
    const Value last_term = builder.local(term);
    const Value excess = builder.local(uniform - cumulative);
    builder.loop([&] {
      const Value k = builder.get(counted);
      const Value next_term = builder.get(last_term) * mean / k;
      const Value next_excess = builder.get(excess) - next_term;
      // Rounding can leave the total just short of `uniform`.
      const Value exhausted = next_term < 0x1p-53;
      builder.leave_if((next_excess <= 0) | exhausted);
      builder.set(counted, k + 1);
      builder.set(last_term, next_term);
      builder.set(excess, next_excess);
    });
  };
  builder.when(uniform > cumulative, search_on, rarely_taken);
  return builder.get(counted);
}

/// Steps down from a larger count, where Stirling's series has converged, and never subtracts two huge logarithms.
Value poisson_probability(Value count, Value mean) {
  constexpr std::array stirling_series{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188};
  constexpr int steps = 8;
  const Value per_mean = 1 / mean;
  Value ratio = constant_like(mean, 1);
  for (int step = 1; step <= steps; ++step) ratio = ratio * ((count + step) * per_mean);
  const Value n = count + steps;
  const Value per_n = 1 / n;
  const Value stirling = per_n * polynomial(per_n * per_n, stirling_series);
  const Value deviation = n - mean;
  const Value deviance = multiply_add(n, log1p(deviation * per_mean), -deviation);
  const Value density = sqrt(per_n * (std::numbers::inv_pi / 2));
  return exp(-(deviance + stirling)) * density * ratio;
}

/// Transformed rejection (Hörmann 1993), whose letters and constants these are.
Value poisson_by_rejection(const DrawKey& key, Value mean) {
  const Value b = multiply_add(sqrt(mean), 2.53, 0.931);
  const Value a = multiply_add(b, 0.02483, -0.059);
  const Value inverse_alpha = 1.1239 + 1.1328 / (b - 3.4);
  // The whole part is added last, so that a huge mean does not round the offset.
  const Value whole = floor(mean);
  const Value centre = mean - whole + 0.43;
  return first_accepted(*mean.builder, [&](Value number) -> Candidate {
    const RandomBits bits = further_bits(key, number);
    const Value u = open_unit_interval(bits.first) - 0.5;
    const Value per_margin = 1 / (0.5 - abs(u));
    const Value count = whole + floor(multiply_add(multiply_add(a * 2, per_margin, b), u, centre));
    const Value slope = multiply_add(a * per_margin, per_margin, b);
    const Value height = open_unit_interval(bits.second) * inverse_alpha;
    const Value under_curve = height <= poisson_probability(count, mean) * slope;
    return {count, under_curve & (count >= 0)};
  });
}

}  // namespace

Value draw_gamma(const DrawKey& key, Value shape, Value scale) {
  Builder& builder = *shape.builder;
  const Value wide_shape = as_type(shape, Type::F64);
  const Value is_small = wide_shape < 1;
  // Gamma(a) is Gamma(a + 1) times U^(1 / a).
  const Value factor = builder.local(as_type(scale, Type::F64));
  builder.when(is_small, [&] {
    const Value power = exp(log_of_ordinary(open_unit_interval(random_bits(key).first)) / wide_shape);
    builder.set(factor, builder.get(factor) * power);
  });
  const Value standard = standard_gamma(key, select(is_small, wide_shape + 1, wide_shape));
  return as_type(standard * builder.get(factor), shape.type());
}

Value draw_poisson(const DrawKey& key, Value mean) {
  Builder& builder = *mean.builder;
  const Value wide_mean = as_type(mean, Type::F64);
  const Value is_large = wide_mean >= least_large_mean;
  const Value chance_of_none = select(is_large, 1, exp(-wide_mean));
  const Value uniform = open_unit_interval(random_bits(key).first);
  const Value count = builder.local(constant_like(wide_mean, 0));
  builder.when(uniform > chance_of_none,
               [&] { builder.set(count, poisson_by_inversion(uniform, wide_mean, chance_of_none)); });
  builder.when(is_large, [&] { builder.set(count, poisson_by_rejection(key, wide_mean)); }, rarely_taken);
  return as_type(builder.get(count), mean.type());
}

}  // namespace nnm::kernel
