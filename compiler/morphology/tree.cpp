#include "compiler/morphology/tree.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

namespace nnm::morphology {
namespace {

using std::numbers::pi;

constexpr double rounding = 1e-9;

int64_t capped(double segments) {
  return segments <= most_segments ? static_cast<int64_t>(std::max(segments, 1.0)) : most_segments + 1;
}

/// A stretch of a branch. `resistance` is for a resistivity of 1.
struct Stretch {
  double area = 0, resistance = 0, diameter_times_length = 0;
};

/// Measures a branch from its start, one stretch after another. A step in the radius adds no membrane.
class Ruler {
 public:
  explicit Ruler(const Branch& branch) : rings_(branch.rings), at_(rings_.front()) {}

  Stretch advance_to(double position) {
    Stretch stretch;
    for (; next_ < rings_.size() && rings_[next_].position <= position; ++next_) add_cone(rings_[next_], stretch);
    if (next_ < rings_.size()) {
      const Branch::Ring &a = rings_[next_ - 1], &b = rings_[next_];
      add_cone({position, std::lerp(a.radius, b.radius, (position - a.position) / (b.position - a.position))}, stretch);
    }
    return stretch;
  }

 private:
  void add_cone(Branch::Ring end, Stretch& stretch) {
    if (const double length = end.position - at_.position; length > 0) {
      stretch.area += pi * (at_.radius + end.radius) * std::hypot(length, at_.radius - end.radius);
      stretch.resistance += length / (pi * at_.radius * end.radius);
      stretch.diameter_times_length += (at_.radius + end.radius) * length;
    }
    at_ = end;
  }

  const std::vector<Branch::Ring>& rings_;
  Branch::Ring at_;
  size_t next_ = 1;
};

/// Distances along a shape from one point.
class Distances {
 public:
  Distances(const Shape& shape, Point origin) : shape_(shape), entries_(shape.branches.size()) {
    double distance = 0;
    for (std::optional<Point> point = origin; point; point = shape.branches[point->branch].origin) {
      entries_[point->branch] = {point->fraction, distance};
      distance = to({point->branch, 0});
    }
    for (size_t branch = 0; branch < entries_.size(); ++branch) {
      if (!entries_[branch]) entries_[branch] = {0, to(*shape.branches[branch].origin)};
    }
  }

  double to(Point point) const {
    const Entry& entry = *entries_[point.branch];
    return entry.distance + std::abs(point.fraction - entry.fraction) * shape_.branches[point.branch].length();
  }

 private:
  /// Where the path from the origin enters a branch.
  struct Entry {
    double fraction, distance;
  };

  const Shape& shape_;
  std::vector<std::optional<Entry>> entries_;
};

/// The way from the middle of a node to a place where it meets others.
struct Arm {
  int64_t node = 0;
  double resistance = 0;
};

using Link = std::array<Arm, 2>;

/// A place where branches meet.
struct Junction {
  Point point;
  std::optional<int64_t> hub;  ///< A node that lies at the place itself.
  std::vector<Arm> arms;
};

/// Makes the nodes and the links between them, which have no direction yet.
class Cutter {
 public:
  Cutter(const Shape& shape, Point distance_origin, Tree& tree)
      : shape_(shape), distances_(shape, distance_origin), tree_(tree) {}

  std::vector<Link> cut() && {
    tree_.firsts = {0};
    for (size_t index = 0; index < shape_.branches.size(); ++index) {
      const Branch& branch = shape_.branches[index];
      const size_t start = branch.origin ? junction_at(*branch.origin) : add_junction({{index, 0}});
      ends_.push_back({start, branch.is_sphere() ? add_sphere(index, start) : add_segments(index, start)});
      tree_.firsts.push_back(std::ssize(tree_.nodes));
    }
    for (Junction& junction : junctions_) join(junction);
    return std::move(links_);
  }

 private:
  size_t add_junction(Junction junction) {
    junctions_.push_back(std::move(junction));
    return junctions_.size() - 1;
  }

  size_t junction_at(Point point) {
    if (point.fraction <= 0) return ends_[point.branch][0];
    if (point.fraction >= 1) return ends_[point.branch][1];
    return add_junction({point, tree_.segment_at(point)});
  }

  /// Both of these return the junction at the far end.
  size_t add_sphere(size_t index, size_t start) {
    const double radius = shape_.branches[index].rings[0].radius;
    const int64_t node = std::ssize(tree_.nodes);
    tree_.nodes.push_back({4 * pi * radius * radius, 2 * radius, distances_.to({index, 0})});
    if (!junctions_[start].hub) {
      junctions_[start].hub = node;
      return start;
    }
    // Two nodes need some resistance between them: that of half a cylinder as long and as wide as the sphere.
    junctions_[start].arms.push_back({node, 1 / (pi * radius)});
    return add_junction({{index, 1}, node});
  }

  size_t add_segments(size_t index, size_t start) {
    const Branch& branch = shape_.branches[index];
    const auto count = static_cast<double>(branch.segments);
    Ruler ruler(branch);
    Arm behind;
    for (int64_t segment = 0; segment < branch.segments; ++segment) {
      const double middle = (static_cast<double>(segment) + 0.5) / count;
      const Stretch near = ruler.advance_to(middle * branch.length());
      const Stretch far = ruler.advance_to(static_cast<double>(segment + 1) / count * branch.length());
      const double diameter = (near.diameter_times_length + far.diameter_times_length) * count / branch.length();
      const Arm back{std::ssize(tree_.nodes), near.resistance};
      tree_.nodes.push_back({near.area + far.area, diameter, distances_.to({index, middle})});
      if (segment == 0) {
        junctions_[start].arms.push_back(back);
      } else {
        links_.push_back({behind, back});
      }
      behind = {back.node, far.resistance};
    }
    return add_junction({{index, 1}, std::nullopt, {behind}});
  }

  void join(Junction& junction) {
    if (!junction.hub && junction.arms.size() > 2) {
      junction.hub = std::ssize(tree_.nodes);
      tree_.nodes.push_back({0, tree_.nodes[junction.arms[0].node].diameter, distances_.to(junction.point)});
    }
    if (junction.hub) {
      for (const Arm& arm : junction.arms) links_.push_back({Arm{*junction.hub, 0}, arm});
    } else if (junction.arms.size() == 2) {
      links_.push_back({junction.arms[0], junction.arms[1]});
    }
  }

  const Shape& shape_;
  Distances distances_;
  Tree& tree_;
  std::vector<Junction> junctions_;
  std::vector<std::array<size_t, 2>> ends_;  ///< The junctions of each branch.
  std::vector<Link> links_;
};

/// Gives each node its parent by taking off the leaves, layer by layer. Returns them as taken: the centre is last.
std::vector<int64_t> peel(const std::vector<Link>& links, std::vector<Node>& nodes) {
  // When a node has one link left, the sum of the indices of its links is that link.
  std::vector<size_t> link_counts(nodes.size()), link_sums(nodes.size());
  for (size_t link = 0; link < links.size(); ++link) {
    for (const Arm& arm : links[link]) {
      ++link_counts[arm.node];
      link_sums[arm.node] += link;
    }
  }
  std::vector<int64_t> leaves;
  for (int64_t node = 0; node < std::ssize(nodes); ++node) {
    if (link_counts[node] <= 1) leaves.push_back(node);
  }
  for (size_t next = 0; next < links.size(); ++next) {
    const int64_t leaf = leaves[next];
    auto [own, parent] = links[link_sums[leaf]];
    if (own.node != leaf) std::swap(own, parent);
    nodes[leaf].parent = parent.node;
    nodes[leaf].own_resistance = own.resistance;
    nodes[leaf].parent_resistance = parent.resistance;
    link_sums[parent.node] -= link_sums[leaf];
    if (--link_counts[parent.node] == 1) leaves.push_back(parent.node);
  }
  nodes[leaves.back()].parent = leaves.back();
  return leaves;
}

std::vector<int64_t> deepest_first(const std::vector<Node>& nodes, const std::vector<int64_t>& peeled) {
  std::vector<size_t> depths(nodes.size()), as_shallow(nodes.size());
  for (const int64_t node : peeled | std::views::reverse) {
    if (node != peeled.back()) depths[node] = depths[nodes[node].parent] + 1;
    ++as_shallow[depths[node]];
  }
  std::partial_sum(as_shallow.begin(), as_shallow.end(), as_shallow.begin());
  std::vector<int64_t> order(nodes.size());
  for (int64_t node = 0; node < std::ssize(nodes); ++node) order[nodes.size() - as_shallow[depths[node]]--] = node;
  return order;
}

}  // namespace

int64_t segments_by_length(const Branch& branch, double longest) {
  return capped(std::ceil(branch.length() / longest * (1 - rounding)));
}

int64_t segments_by_lambda(const Branch& branch, double capacitance_per_area, double resistivity) {
  constexpr double frequency = 100, d_lambda = 0.1;
  double length_constants = 0;
  for (size_t ring = 1; ring < branch.rings.size(); ++ring) {
    const Branch::Ring &a = branch.rings[ring - 1], &b = branch.rings[ring];
    length_constants += (b.position - a.position) *
                        std::sqrt(4 * pi * frequency * resistivity * capacitance_per_area / (a.radius + b.radius));
  }
  return capped(2 * std::floor((length_constants / d_lambda + 0.9) / 2) + 1);
}

int64_t Tree::segment_at(Point point) const {
  const int64_t first = firsts[point.branch], count = firsts[point.branch + 1] - first;
  const double within = std::floor(point.fraction * static_cast<double>(count) + rounding);
  return first + std::clamp<int64_t>(static_cast<int64_t>(within), 0, count - 1);
}

Tree cut(const Shape& shape, Point distance_origin) {
  Tree tree;
  const std::vector<int64_t> peeled = peel(Cutter(shape, distance_origin, tree).cut(), tree.nodes);
  tree.order = deepest_first(tree.nodes, peeled);
  return tree;
}

}  // namespace nnm::morphology
