// The ring of 256 branched cells, one cell to a lane. Units are mV, ms, nS and pA.
#include <algorithm>
#include <cmath>

#include "benchmarks/ceiling/vectors.h"
#include "benchmarks/ceiling/workloads.h"

namespace ceiling {
namespace {

using std::numbers::pi;

constexpr int cells = 256, delay = 200;
constexpr Real dt = 0.025_r;

struct Node {
  int parent, depth;
  Real area;   ///< In 100 um^2, which turns mS/cm^2 into nS.
  Real axial;  ///< The conductance to the parent.
};

void grow(std::vector<Node>& tree, int parent, int level) {
  const double diameter = std::array{2.0, 1.25, 0.8}[level], axial = 100 * pi * diameter * diameter / 4;
  const auto add = [&](double area, double conductance) {
    tree.push_back({parent, tree[parent].depth + 1, Real(area), Real(conductance)});
    parent = int(tree.size()) - 1;
  };
  for (int k = 0; k < 7; ++k) add(pi * diameter / 10, k ? axial : 2 * axial);
  if (level == 2) return;
  add(0, 2 * axial);  // A fork has no membrane.
  for (int daughter = 0; daughter < 2; ++daughter) grow(tree, parent, level + 1);
}

/// The gates m, h and n, at a tile of nodes. With AVX2's 16 registers, short passes over a tile beat one long update.
constexpr int tile = 11;
using Tile = std::array<Vec, tile>;
using Gates = std::array<Tile, 3>;

[[gnu::always_inline]] inline void find_rates(const Vec* v, Gates& steady, Gates& exponent) {
  Tile decay_80, decay_18;
  for (int k = 0; k < tile; ++k) {
    decay_80[k] = vexp((v[k] + 65) * -0.0125_r);
    decay_18[k] = vexp((v[k] + 65) * (-1.0_r / 18));
  }
  for (int k = 0; k < tile; ++k) {
    const auto aim = [&](int gate, Vec alpha, Vec beta) {
      steady[gate][k] = alpha / (alpha + beta);
      exponent[gate][k] = (alpha + beta) * -dt;
    };
    // Five exponentials of the voltage are powers of one.
    const Vec u = v[k] + 65, e80 = decay_80[k], e40 = e80 * e80, e20 = e40 * e40, e10 = e20 * e20;
    aim(0, ramp((25 - u) * 0.1_r, e10 * Real(std::exp(2.5))), 4 * decay_18[k]);
    aim(1, 0.07_r * e20, 1 / (1 + e10 * Real(std::exp(3.0))));
    aim(2, 0.1_r * ramp((10 - u) * 0.1_r, e10 * Real(std::exp(1.0))), 0.125_r * e80);
  }
}

constexpr int nodes = 209;
static_assert(nodes % tile == 0);

/// As many cells as a vector has lanes.
struct Block {
  std::array<Vec, nodes> v;
  std::array<Gates, nodes / tile> gates;
  Vec g{}, drive{};
};

class Solver {
 public:
  Solver() {
    for (int dendrite = 0; dendrite < 4; ++dendrite) grow(tree_, 0, 0);
    for (int k = 0; k < nodes; ++k) {
      passive_[k] += tree_[k].area * (1 / dt + 0.3_r) + tree_[k].axial;
      passive_[tree_[k].parent] += tree_[k].axial;
      if (k > 0) order_.push_back(k);
    }
    // Solving by depth interleaves the branches, so that their divisions overlap.
    std::ranges::stable_sort(order_, std::greater(), [&](int k) { return tree_[k].depth; });
  }

  void step_voltages(Block& block) const {
    std::array<Vec, nodes> diagonal, right;
    for (int first = 0; first < nodes; first += tile) {
      const auto& [m, h, n] = block.gates[first / tile];
      for (int j = 0, k = first; j < tile; ++j, ++k) {
        const Vec g_na = 120 * m[j] * m[j] * m[j] * h[j], g_k = 36 * (n[j] * n[j]) * (n[j] * n[j]);
        diagonal[k] = passive_[k] + tree_[k].area * (g_na + g_k);
        right[k] = tree_[k].area * (block.v[k] * (1 / dt) + 50 * g_na - 77 * g_k - 0.3_r * 54.3_r);
      }
    }
    diagonal[0] += block.g;
    right[0] += block.drive;
    for (const int k : order_) {
      const Node& node = tree_[k];
      const Vec inverse = 1 / diagonal[k];
      right[k] *= inverse;
      diagonal[k] = node.axial * inverse;
      diagonal[node.parent] -= node.axial * diagonal[k];
      right[node.parent] += node.axial * right[k];
    }
    block.v[0] = right[0] / diagonal[0];
    for (int k = 1; k < nodes; ++k) block.v[k] = right[k] + diagonal[k] * block.v[tree_[k].parent];
  }

 private:
  std::vector<Node> tree_{{0, 0, Real(4 * pi), 0}};
  std::array<Real, nodes> passive_{};
  std::vector<int> order_;
};

void step_gates(Block& block) {
  for (int first = 0; first < nodes; first += tile) {
    Gates steady, exponent;
    find_rates(&block.v[first], steady, exponent);
    for (int gate = 0; gate < 3; ++gate) {
      Tile& x = block.gates[first / tile][gate];
      for (int k = 0; k < tile; ++k) x[k] = steady[gate][k] + (x[k] - steady[gate][k]) * vexp(exponent[gate][k]);
    }
  }
}

std::vector<Block> resting_blocks() {
  Block rest;
  rest.v.fill(splat(-65));
  Gates unused;
  for (Gates& gates : rest.gates) find_rates(rest.v.data(), gates, unused);
  std::vector<Block> blocks(cells / lanes, rest);
  for (int i = 0; i < cells; ++i) blocks[i / lanes].drive[i % lanes] = Real(800.0 * (97 * i % cells) / (cells - 1));
  return blocks;
}

}  // namespace

Outcome cable_net(int steps) {
  const Solver solver;
  std::vector<Block> blocks = resting_blocks();
  std::vector<Field> arriving(2 * delay, Field(cells));
  int spikes = 0;
  const Stopwatch watch;
  // A block stays in the cache for as many steps as a spike is on its way.
  for (int first = 0, end = 4 * steps; first < end; first += delay) {
    for (int b = 0; b < cells / lanes; ++b) {
      Block& block = blocks[b];
      for (int step = first; step < std::min(first + delay, end); ++step) {
        const unsigned was_above = above(block.v[0], Vec{});
        solver.step_voltages(block);
        step_gates(block);
        Vec& due = arriving[step % (2 * delay)][b];
        block.g = block.g * Real(std::exp(-dt / 2.0)) + due;
        due = Vec{};
        for (unsigned mask = above(block.v[0], Vec{}) & ~was_above; mask; mask &= mask - 1, ++spikes) {
          arriving[(step + delay) % (2 * delay)].at((b * lanes + __builtin_ctz(mask) + 1) % cells) += 30;
        }
      }
    }
  }
  return {watch.seconds(), double(spikes) / cells};
}

}  // namespace ceiling
