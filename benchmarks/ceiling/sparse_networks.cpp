// The three networks of 4,000 cells. Units are mV, ms, nS and pF.
#include <bit>
#include <cmath>
#include <random>

#include "benchmarks/ceiling/vectors.h"
#include "benchmarks/ceiling/workloads.h"

namespace ceiling {
namespace {

constexpr int cells = 4000;
constexpr int excitatory = 3200;

struct Network {
  std::mt19937_64 random{1};
  Field v{cells};
  Field g_e{cells};
  Field g_i{cells};
  Field free_at{cells};

  Real uniform() { return std::uniform_real_distribution<Real>()(random); }
  Real normal() { return std::normal_distribution<Real>()(random); }

  /// Runs `update(block, step)`, which returns a mask of the cells that fire, and delivers their spikes.
  template <class Update>
  Outcome run(int steps, int delay, Real w_e, Real w_i, Update update) {
    std::vector<std::vector<uint16_t>> rows(cells);
    for (auto& row : rows) {
      for (int target = 0; target < cells; ++target) {
        if (uniform() < 0.02) row.push_back(target);
      }
    }
    std::vector<Spikes> queue(delay + 1);
    size_t total = 0;
    const Stopwatch watch;
    for (int step = 0; step < steps; ++step) {
      Spikes& fired = queue[step % (delay + 1)];
      fired.clear();
#pragma GCC unroll 2
      for (int b = 0; b < cells / lanes; ++b) {
        for (unsigned mask = update(b, Real(step)); mask; mask &= mask - 1) {
          fired.push_back(b * lanes + std::countr_zero(mask));
        }
      }
      total += fired.size();
      for (const int source : queue[(step + 1) % (delay + 1)]) {
        Real* g = source < excitatory ? &g_e.at(0) : &g_i.at(0);
        const Real w = source < excitatory ? w_e : w_i;
        for (const uint16_t target : rows[source]) g[target] += w;
      }
    }
    return {watch.seconds(), double(total) / cells};
  }
};

/// `advance(v, g_e, g_i)` decays the synaptic variables and returns the next voltage.
template <class Advance>
Outcome integrate_and_fire(int steps, int delay, Real w_e, Real w_i, Advance advance) {
  Network network;
  for (int i = 0; i < cells; ++i) network.v.at(i) = -60 + 10 * network.uniform();
  Vec *v = &network.v[0], *g_e = &network.g_e[0], *g_i = &network.g_i[0], *free_at = &network.free_at[0];
  return network.run(steps, delay, w_e, w_i, [=](int b, Real step) {
    const Vec next = advance(v[b], g_e[b], g_i[b]);
    return fire(v[b], next, free_at[b], step, -50, -60, 50);
  });
}

}  // namespace

Outcome cuba(int steps) {
  const auto d_m = Real(std::exp(-0.1 / 20)), d_e = Real(std::exp(-0.1 / 5)), d_i = Real(std::exp(-0.1 / 10));
  const Real p_e = (d_m - d_e) / 3, p_i = d_m - d_i, drive = -49 * (1 - d_m);
  return integrate_and_fire(steps, 1, 1.62_r, -9, [=](Vec v, Vec& g_e, Vec& g_i) {
    const Vec next = v * d_m + drive + g_e * p_e + g_i * p_i;
    g_e *= d_e;
    g_i *= d_i;
    return next;
  });
}

Outcome coba(int steps) {
  return integrate_and_fire(steps, 8, 0.4_r, 5.1_r, [](Vec v, Vec& g_e, Vec& g_i) {
    const Vec next = v + 0.005_r * (-40 - v - g_e * v + g_i * (-80 - v));
    g_e *= 0.98_r;
    g_i *= 0.99_r;
    return next;
  });
}

Outcome cobahh(int steps) {
  Network network;
  Field &v = network.v, &g_e = network.g_e, &g_i = network.g_i, &free_at = network.free_at;
  Field m(cells), h(cells), n(cells);
  for (int i = 0; i < cells; ++i) {
    v.at(i) = -65 + 5 * network.normal();
    g_e.at(i) = 40 + 15 * network.normal();
    g_i.at(i) = 200 + 120 * network.normal();
  }
  // With AVX2's 16 registers, short passes over a tile of vectors beat one long update of each.
  constexpr int tile = vector_bytes == 32 ? 10 : 1;
  static_assert(cells / lanes % tile == 0);
  const std::array variables{&v[0], &m[0], &h[0], &n[0]};
  const auto advance_tile = [&](int first) {
    std::array<Vec, tile> decay_40, decay_18;
    for (int k = 0; k < tile; ++k) {
      const Vec u = v[first + k] + 63;
      decay_40[k] = vexp(u * -0.025_r);
      decay_18[k] = vexp(u * (-1.0_r / 18));
    }
    std::array<std::array<Vec, tile>, 4> steady, exponent;
    for (int k = 0, b = first; k < tile; ++k, ++b) {
      const auto aim = [&](int variable, Vec gain, Vec rate, Real dt) {
        steady[variable][k] = gain / rate;
        exponent[variable][k] = rate * -dt;
      };
      // Six exponentials of the voltage are powers of two.
      const Vec u = v[b] + 63, e40 = decay_40[k], e18 = decay_18[k];
      const Vec e20 = e40 * e40, e10 = e20 * e20, e5 = e10 * e10, e4 = e5 * e20, e5_40 = e5 * Real(std::exp(8.0));
      const Vec a_m = 1.28_r * ramp((13 - u) * 0.25_r, e4 * Real(std::exp(3.25)));
      const Vec b_m = 1.4_r * ramp((40 - u) * 0.2_r, e5_40) * e5_40;
      const Vec a_h = Real(0.128 * std::exp(17.0 / 18)) * e18, b_h = 4 / (1 + e5_40);
      const Vec a_n = 0.16_r * ramp((15 - u) * 0.2_r, e5 * Real(std::exp(3.0))), b_n = Real(0.5 * std::exp(0.25)) * e40;
      const Vec g_na = 20000 * m[b] * m[b] * m[b] * h[b], g_k = 6000 * (n[b] * n[b]) * (n[b] * n[b]);

      aim(0, -600 + 50 * g_na - 90 * g_k - 80 * g_i[b], 10 + g_na + g_k + g_e[b] + g_i[b], 0.0005_r);
      aim(1, a_m, a_m + b_m, 0.1_r);
      aim(2, a_h, a_h + b_h, 0.1_r);
      aim(3, a_n, a_n + b_n, 0.1_r);
    }
    for (int variable = 0; variable < 4; ++variable) {
      Vec* x = variables[variable] + first;
      for (int k = 0; k < tile; ++k) {
        x[k] = steady[variable][k] + (x[k] - steady[variable][k]) * vexp(exponent[variable][k]);
      }
    }
  };
  return network.run(steps, 1, 6, 67, [&](int b, Real step) {
    if (b % tile == 0) advance_tile(b);
    g_e[b] *= Real(std::exp(-0.02));
    g_i[b] *= Real(std::exp(-0.01));
    const Vec ready = free_at[b] <= step ? v[b] : splat(-100);
    const unsigned mask = above(ready, splat(-20));
    if (mask) free_at[b] = ready > -20 ? splat(step + 31) : free_at[b];
    return mask;
  });
}

}  // namespace ceiling
