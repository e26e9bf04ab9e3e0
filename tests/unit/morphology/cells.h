// Shapes from text, and what is measured on their trees. Lengths here are in micrometres.
#pragma once
#include <numbers>
#include <ranges>

#include "compiler/morphology/tree.h"
#include "tests/unit/formats/scratch_file.h"

namespace nnm::morphology {

using std::numbers::pi;

inline constexpr double um = 1e-6;

inline Shape shape_of(std::string_view swc) { return read_swc(runtime::ScratchFile(swc).path); }

inline Tree cut_to(Shape shape, double longest = 10) {
  for (Branch& branch : shape.branches) {
    if (branch.region != Region::Soma) branch.segments = segments_by_length(branch, longest * um);
  }
  return cut(shape, {0, 0.5});
}

inline double area(const Tree& tree) {
  double sum = 0;
  for (const Node& node : tree.nodes) sum += node.area;
  return sum / (um * um);
}

/// In megohms, for 150 ohm cm and 0.05 mS/cm^2. Solves in the tree's own order, and so fails if that is wrong.
inline double input_resistance(const Tree& tree, int64_t site = 0) {
  std::vector<double> load, drive(tree.nodes.size()), v(tree.nodes.size());
  for (const Node& node : tree.nodes) load.push_back(0.5 * node.area);
  drive[site] = 1;
  const auto axial = [&](int64_t k) {
    const Node& node = tree.nodes[k];
    return node.parent == k ? 0 : 1 / (1.5 * (node.own_resistance + node.parent_resistance));
  };
  for (const int64_t k : tree.order) {
    const double share = axial(k) / (axial(k) + load[k]);
    load[tree.nodes[k].parent] += share * load[k];
    drive[tree.nodes[k].parent] += share * drive[k];
  }
  for (const int64_t k : tree.order | std::views::reverse) {
    v[k] = (drive[k] + axial(k) * v[tree.nodes[k].parent]) / (axial(k) + load[k]);
  }
  return v[site] / 1e6;
}

}  // namespace nnm::morphology
