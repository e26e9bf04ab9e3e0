// From the points of an SWC file to branches. docs/swc.md gives the rules.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/morphology/swc_rows.h"

namespace nnm::morphology {
namespace {

using runtime::formats::InputFile;
using Rows = std::vector<SwcRow>;
using Place = std::array<double, 3>;

/// Smaller lengths and radii count as 0.
constexpr double least_length = 1e-12;

double gap(const Place& a, const Place& b) { return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]); }
bool is_soma(const SwcRow& row) { return row.region == Region::Soma; }

/// The rows as seen from a root of our choice, with each repeated point merged into its twin.
struct Skeleton {
  struct Cone {
    size_t from, to;  ///< Rows.
    Region region;
  };
  struct Vertex {
    size_t twin = 0;  ///< The row that stands for this one, and holds its cones and stems. Mostly itself.
    std::vector<Cone> cones;
    std::vector<size_t> stems;  ///< Of a soma point: the first points of neurites, which no membrane joins to it.
  };

  size_t root = 0;
  std::vector<Vertex> vertices;
  std::vector<size_t> soma;  ///< Its distinct points, from the root outwards.
};

Skeleton orient(const InputFile& file, const Rows& rows, size_t root) {
  std::vector<std::vector<size_t>> neighbours(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    if (!rows[row].parent) continue;
    neighbours[row].push_back(*rows[row].parent);
    neighbours[*rows[row].parent].push_back(row);
  }
  Skeleton skeleton{root, std::vector<Skeleton::Vertex>(rows.size())};
  skeleton.vertices[root].twin = root;
  if (is_soma(rows[root])) skeleton.soma.push_back(root);
  std::vector<std::pair<size_t, size_t>> queue{{root, root}};
  for (size_t next = 0; next < queue.size(); ++next) {
    const auto [before, from] = queue[next];
    Skeleton::Vertex& vertex = skeleton.vertices[skeleton.vertices[from].twin];
    for (const size_t to : neighbours[from]) {
      if (to == before) continue;
      queue.emplace_back(from, to);
      skeleton.vertices[to].twin = to;
      if (is_soma(rows[to]) && !is_soma(rows[from])) {
        file.refuse(rows[to].line, fmt::format("a neurite parts this soma point from that on line {}", rows[root].line),
                    "a cell has one soma: give one of the two another type");
      } else if (is_soma(rows[to]) != is_soma(rows[from])) {
        vertex.stems.push_back(to);
      } else if (gap(rows[from].place, rows[to].place) < least_length) {
        skeleton.vertices[to].twin = vertex.twin;
      } else {
        // A cone has the type of whichever end is the child in the file.
        vertex.cones.push_back({from, to, rows[rows[to].parent == from ? to : from].region});
        if (is_soma(rows[to])) skeleton.soma.push_back(to);
      }
    }
  }
  return skeleton;
}

/// Rooted at an end of the soma, so that a chain of soma points is one branch. Without a soma, as in the file.
Skeleton orient_from_soma(const InputFile& file, const Rows& rows) {
  auto root = std::ranges::find_if(
      rows, [&](const SwcRow& row) { return is_soma(row) && !(row.parent && is_soma(rows[*row.parent])); });
  if (root == rows.end()) root = std::ranges::find_if(rows, [](const SwcRow& row) { return !row.parent; });
  Skeleton skeleton = orient(file, rows, root - rows.begin());
  if (skeleton.soma.empty() || skeleton.vertices[skeleton.root].cones.size() < 2) return skeleton;
  return orient(file, rows, skeleton.soma.back());
}

/// The radius of a chain's middle point, if the other two only mark the poles of its sphere.
std::optional<double> three_point_radius(const Rows& chain) {
  if (chain.size() != 3) return std::nullopt;
  const double radius = chain[1].radius;
  const auto is_radius = [&](double length) { return std::abs(length - radius) <= 0.01 * radius; };
  const auto is_pole = [&](const SwcRow& end) {
    return is_radius(end.radius) && is_radius(gap(end.place, chain[1].place));
  };
  return is_pole(chain[0]) && is_pole(chain[2]) ? std::optional(radius) : std::nullopt;
}

/// The mean distance from a chain to its centre, if it is a thin line that comes back towards its start.
std::optional<double> outline_radius(const Rows& chain) {
  const size_t count = chain.size();
  if (count < 4) return std::nullopt;
  const auto side = [&](size_t k) { return gap(chain[k % count].place, chain[(k + 1) % count].place); };
  double perimeter = 0;
  for (size_t k = 0; k < count; ++k) perimeter += side(k);
  // Each point counts for its share of the perimeter, however unevenly the points were placed.
  const auto mean = [&](auto value) {
    double sum = 0;
    for (size_t k = 0; k < count; ++k) sum += value(chain[k]) * (side(k) + side(k + count - 1));
    return sum / (2 * perimeter);
  };
  Place centre;
  for (size_t axis = 0; axis < 3; ++axis) centre[axis] = mean([&](const SwcRow& row) { return row.place[axis]; });
  const double radius = mean([&](const SwcRow& row) { return gap(row.place, centre); });
  const bool closes = side(count - 1) < perimeter / 3;
  return closes && mean([](const SwcRow& row) { return row.radius; }) < radius ? std::optional(radius) : std::nullopt;
}

double radius_of(const InputFile& file, const SwcRow& row) {
  if (row.radius < least_length) {
    file.refuse(row.line, fmt::format("point {} has a radius of 0", row.id),
                "no current could pass it: give it a radius");
  }
  return row.radius;
}

/// Absent if there is no soma, or it is made of cones.
std::optional<double> sphere_radius(const InputFile& file, const Rows& rows, const Skeleton& skeleton) {
  Rows chain;
  for (const size_t row : skeleton.soma) {
    if (skeleton.vertices[row].cones.size() > 1) return std::nullopt;
    chain.push_back(rows[row]);
  }
  if (chain.size() == 1) return radius_of(file, chain[0]);
  const std::optional<double> radius = three_point_radius(chain);
  return radius ? radius : outline_radius(chain);
}

class Tracer {
 public:
  Tracer(const InputFile& file, const Rows& rows, const Skeleton& skeleton)
      : file_(file), rows_(rows), skeleton_(skeleton), points_(rows.size()) {}

  Shape trace() && {
    if (const std::optional<double> radius = sphere_radius(file_, rows_, skeleton_)) {
      shape_.branches.push_back({std::nullopt, Region::Soma, {{0, *radius}}});
      for (const size_t row : skeleton_.soma | std::views::reverse) place(row, {0, 0.5});
    } else {
      place(skeleton_.root, {0, 0});
      defer_cones(skeleton_.root, {0, 0});
    }
    while (trace_a_region()) {
    }
    if (shape_.branches.empty()) file_.refuse("it has no membrane: there is no soma, and all points are at one place");
    for (size_t row = 0; row < rows_.size(); ++row) {
      shape_.samples.emplace_hint(shape_.samples.end(), rows_[row].id, points_[skeleton_.vertices[row].twin]);
    }
    return std::move(shape_);
  }

 private:
  struct Start {
    Skeleton::Cone cone;
    Point origin;
    std::optional<size_t> stem;  ///< A neurite's first point, which belongs to this branch and not to the soma.
  };

  void defer_cones(size_t row, Point origin, std::optional<size_t> stem = {}) {
    for (const Skeleton::Cone& cone : skeleton_.vertices[row].cones | std::views::reverse) {
      deferred_[cone.region].push_back({cone, origin, stem});
    }
  }

  void place(size_t row, Point point) {
    points_[row] = point;
    for (const size_t stem : skeleton_.vertices[row].stems | std::views::reverse) {
      points_[stem] = point;
      defer_cones(stem, point, stem);
    }
  }

  /// The axon is last because it often leaves a dendrite.
  bool trace_a_region() {
    for (const Region region : {Region::Soma, Region::Basal, Region::Apical, Region::Other, Region::Axon}) {
      std::vector<Start>& starts = deferred_[region];
      if (starts.empty()) continue;
      while (!starts.empty()) {
        const Start start = starts.back();
        starts.pop_back();
        trace_branch(start);
      }
      return true;
    }
    return false;
  }

  void trace_branch(const Start& start) {
    const size_t index = shape_.branches.size();
    Branch branch{index == 0 ? std::nullopt : std::optional(start.origin), start.cone.region};
    std::vector<std::pair<size_t, double>> passed;
    double position = 0;
    for (Skeleton::Cone cone = start.cone;;) {
      const double radius = radius_of(file_, rows_[cone.from]);
      if (branch.rings.empty() || branch.rings.back().radius != radius) branch.rings.push_back({position, radius});
      position += gap(rows_[cone.from].place, rows_[cone.to].place);
      branch.rings.push_back({position, radius_of(file_, rows_[cone.to])});
      passed.emplace_back(cone.to, position);
      const std::vector<Skeleton::Cone>& onward = skeleton_.vertices[cone.to].cones;
      if (onward.size() != 1 || onward[0].region != branch.region) break;
      cone = onward[0];
    }
    shape_.branches.push_back(std::move(branch));
    if (start.stem) points_[*start.stem] = {index, 0};
    for (const auto& [row, at] : passed | std::views::reverse) place(row, {index, at / position});
    defer_cones(passed.back().first, {index, 1});
  }

  const InputFile& file_;
  const Rows& rows_;
  const Skeleton& skeleton_;
  Shape shape_;
  std::vector<Point> points_;
  std::map<Region, std::vector<Start>> deferred_;
};

}  // namespace

Shape read_swc(const std::filesystem::path& path) {
  InputFile file(path);
  const Rows rows = read_swc_rows(file);
  return Tracer(file, rows, orient_from_soma(file, rows)).trace();
}

}  // namespace nnm::morphology
