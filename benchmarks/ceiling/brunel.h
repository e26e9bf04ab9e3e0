// The parts of Brunel's network.
#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "benchmarks/ceiling/vectors.h"

namespace ceiling {

constexpr int excitatory_cells = 10000;
constexpr int all_cells = 12500;
constexpr int padded_cells = 12800;

/// Sets each cell's input to a Poisson count of mean 2, from Philox4x32-10 keyed by cell and step.
void draw_background(int step, int32_t* input);

/// Synapses of one weight: a bit for each possible synapse, and events counted in bytes.
class BitRows {
 public:
  void connect(int source, int target);
  void deliver(std::span<const int> sources, int weight, int32_t* input) const;

 private:
  struct alignas(64) Row {
    std::array<uint64_t, padded_cells / 64> words;
  };

  /// For as many sources as a byte can count.
  void deliver_batch(std::span<const int> sources, int weight, int32_t* input) const;

  /// The last row stays empty, to fill up a group of sources.
  std::vector<Row> rows_ = std::vector<Row>(all_cells + 1);
};

/// Plastic weights, touched only when their row is: potentiation is replayed from each target's recent spikes.
class PlasticRows {
 public:
  void connect(int source, int target);
  void on_pre(int source, int step);
  void on_post(int target, int step);
  /// Moves what each target has been sent into `input`.
  void take_input(Field& input);

 private:
  struct Row {
    std::vector<uint16_t> targets;
    std::vector<Real> weights;
    double trace = 0;
    int last_step = 0;
  };
  struct alignas(64) Target {
    double input;
    double trace;
    std::array<double, 6> recent;  ///< exp(-t / tau) of each spike, newest first.
  };

  /// The product of `1 - gain * spike` over the recent spikes that came after `since`.
  static double recent_shrinkage(const Target& target, double since, double gain);

  std::vector<Row> rows_ = std::vector<Row>(excitatory_cells);
  std::vector<Target> targets_ = std::vector<Target>(excitatory_cells);
  std::vector<std::array<double, 64>> older_ = std::vector<std::array<double, 64>>(excitatory_cells);
};

}  // namespace ceiling
