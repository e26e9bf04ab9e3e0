// A shape cut into segments: the nodes of the cable equation, and the order in which to solve for them.
#pragma once
#include "compiler/morphology/shape.h"

namespace nnm::morphology {

inline constexpr int64_t most_segments = 10'000'000;

/// The fewest equal segments that are at most this long, give or take rounding. At most `most_segments + 1`.
int64_t segments_by_length(const Branch& branch, double longest);
/// NEURON's d-lambda rule: an odd number, each at most about a tenth of the length constant at 100 Hz. Likewise capped.
int64_t segments_by_lambda(const Branch& branch, double capacitance_per_area, double resistivity);

/// The middle of a segment, or a fork, which has no membrane and the diameter of a segment beside it.
struct Node {
  double area = 0, diameter = 0;
  double distance = 0;  ///< Along the tree, from the point given to `cut`.
  /// The neighbour on the way to `Tree::order.back()`, which is its own. The link to it lies partly within each of the
  /// two; a part's resistance is its node's resistivity times the figure here.
  int64_t parent = 0;
  double own_resistance = 0, parent_resistance = 0;
};

struct Tree {
  std::vector<Node> nodes;      ///< The segments, branch by branch and each from its start; then the forks.
  std::vector<int64_t> firsts;  ///< The first segment of each branch, and last the number of segments.
  /// Every node, before its parent. It ends at the tree's centre and takes the deepest nodes first, so that neighbours
  /// in it seldom depend on each other and a processor can overlap their divisions.
  std::vector<int64_t> order;

  int64_t segment_count() const { return firsts.back(); }
  /// The segment that holds a point; the farther one, on a boundary (within 1e-9 of a segment).
  int64_t segment_at(Point point) const;
};

/// A branch that starts inside its parent joins the middle of the segment there. Where three or more meet at an end,
/// they join at a fork. Takes linear time, and does not recurse.
Tree cut(const Shape& shape, Point distance_origin);

}  // namespace nnm::morphology
