// Brunel's network, with sources drawn without repeats. Units are mV and ms.
#include "benchmarks/ceiling/brunel.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "benchmarks/ceiling/workloads.h"

namespace ceiling {
namespace {

/// Calls `connect(source, target)` for `degree` sources of each cell, drawn from `first` up to `end`.
template <class Connect>
void draw_sources(std::mt19937_64& random, int first, int end, size_t degree, Connect connect) {
  std::vector<int> pool(end - first);
  std::iota(pool.begin(), pool.end(), first);
  for (int target = 0; target < all_cells; ++target) {
    for (size_t k = 0; k < degree; ++k) {
      std::swap(pool[k], pool[k + random() % (pool.size() - k)]);
      connect(pool[k], target);
    }
  }
}

template <bool is_plastic>
Outcome simulate(int steps) {
  std::mt19937_64 random(1);
  BitRows fixed;
  PlasticRows plastic;
  const auto connect = [&](int source, int target) {
    if (is_plastic && source < excitatory_cells && target < excitatory_cells) {
      plastic.connect(source, target);
    } else {
      fixed.connect(source, target);
    }
  };
  draw_sources(random, 0, excitatory_cells, 1000, connect);
  draw_sources(random, excitatory_cells, all_cells, 250, connect);

  Field voltages(padded_cells), release_steps(padded_cells), plastic_input(padded_cells);
  for (int i = 0; i < all_cells; ++i) voltages.at(i) = std::uniform_real_distribution<Real>(0, 20)(random);
  for (int i = all_cells; i < padded_cells; ++i) release_steps.at(i) = 1e30_r;
  std::vector<Words> storage(padded_cells * sizeof(int32_t) / sizeof(Words));
  auto* counts = reinterpret_cast<int32_t*>(storage.data());
  const auto* input = reinterpret_cast<const Counts*>(counts);
  Vec *v = &voltages[0], *free_at = &release_steps[0], *extra = &plastic_input[0];
  std::vector<Spikes> queue(15);
  const auto decay = Real(std::exp(-0.1 / 20));
  const auto first_inhibitory = [](Spikes& spikes) { return std::ranges::lower_bound(spikes, excitatory_cells); };

  size_t total = 0;
  const Stopwatch watch;
  for (int step = 0; step < steps; ++step) {
    Spikes& slot = queue[step % queue.size()];
    const std::span exciting(slot.begin(), first_inhibitory(slot));
    draw_background(step, counts);
    fixed.deliver(exciting, 1, counts);
    fixed.deliver(std::span(slot).subspan(exciting.size()), -5, counts);
    if constexpr (is_plastic) {
      for (const int source : exciting) plastic.on_pre(source, step);
      plastic.take_input(plastic_input);
    }
    slot.clear();
#pragma GCC unroll 2
    for (int b = 0; b < padded_cells / lanes; ++b) {
      Vec next = v[b] * decay + 0.1_r * to_real(input[b]);
      if constexpr (is_plastic) next += extra[b];
      for (unsigned mask = fire(v[b], next, free_at[b], Real(step), 20, 10, 20); mask; mask &= mask - 1) {
        slot.push_back(b * lanes + std::countr_zero(mask));
      }
    }
    if constexpr (is_plastic) {
      for (const int cell : std::span(slot.begin(), first_inhibitory(slot))) plastic.on_post(cell, step);
    }
    total += slot.size();
  }
  return {watch.seconds(), double(total) / all_cells};
}

}  // namespace

Outcome brunel(int steps) { return simulate<false>(steps); }

Outcome brunel_stdp(int steps) { return simulate<true>(steps); }

}  // namespace ceiling
