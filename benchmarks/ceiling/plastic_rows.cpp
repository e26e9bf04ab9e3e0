// Weight-dependent STDP between the excitatory cells.
#include <algorithm>
#include <cmath>

#include "benchmarks/ceiling/brunel.h"

namespace ceiling {
namespace {

constexpr double greatest_weight = 0.3;

/// Stays in range for 14 s of model time.
double decayed(int step) { return std::exp(-step / 200.0); }

}  // namespace

inline double PlasticRows::recent_shrinkage(const Target& target, double since, double gain) {
#ifdef __AVX512BW__
  const __m512d line = _mm512_load_pd(&target);
  const __mmask8 pending = _mm512_mask_cmp_pd_mask(0xFC, line, _mm512_set1_pd(since), _CMP_LE_OQ);
  return _mm512_mask_reduce_mul_pd(pending, 1 - gain * line);
#else
  const auto factors = [&](auto spikes) { return 1 - gain * (spikes <= since ? spikes : 0); };
  const __m256d four = factors(_mm256_load_pd(&target.recent[2]));
  const __m128d two = factors(_mm_load_pd(target.recent.data())) * _mm256_castpd256_pd128(four);
  const __m128d product = two * _mm256_extractf128_pd(four, 1);
  return product[0] * product[1];
#endif
}

void PlasticRows::connect(int source, int target) {
  rows_[source].targets.push_back(target);
  rows_[source].weights.push_back(0.1_r);
}

void PlasticRows::on_pre(int source, int step) {
  Row& row = rows_[source];
  const double since = decayed(row.last_step), gain = 1e-4 * row.trace / since, loss = 2.02e-4 * decayed(step);
  const std::span indices(row.targets);
  const std::span weights(row.weights);
  const std::span targets(targets_);
  for (size_t k = 0; k < weights.size(); ++k) {
    Target& target = targets[indices[k]];
    double room = (greatest_weight - weights[k]) * recent_shrinkage(target, since, gain);
    if (target.recent.back() <= since && target.recent.back() > 0) [[unlikely]] {
      for (const double spike : older_[indices[k]]) {
        if (spike > since || spike == 0) break;
        room *= 1 - gain * spike;
      }
    }
    const double weight = greatest_weight - room;
    target.input += weight;
    weights[k] = Real(weight - loss * weight * target.trace);
  }
  row.trace = row.trace * decayed(step) / since + 1;
  row.last_step = step;
}

void PlasticRows::on_post(int target, int step) {
  auto& older = older_[target];
  auto& recent = targets_[target].recent;
  std::shift_right(older.begin(), older.end(), 1);
  older.front() = recent.back();
  std::shift_right(recent.begin(), recent.end(), 1);
  recent.front() = decayed(step);
  targets_[target].trace += 1 / decayed(step);
}

void PlasticRows::take_input(Field& input) {
  for (int i = 0; i < excitatory_cells; ++i) {
    input.at(i) = Real(targets_[i].input);
    targets_[i].input = 0;
  }
}

}  // namespace ceiling
