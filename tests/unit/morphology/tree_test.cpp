#include <algorithm>
#include <cmath>
#include <random>

#include "tests/unit/morphology/cells.h"

namespace nnm::morphology {
namespace {

Branch cone(double length, double diameter, double end_diameter, int64_t segments, std::optional<Point> origin = {}) {
  return {origin, Region::Other, {{0, diameter / 2 * um}, {length * um, end_diameter / 2 * um}}, segments};
}

Branch cylinder(double length, double diameter, int64_t segments, std::optional<Point> origin = {}) {
  return cone(length, diameter, diameter, segments, origin);
}

Branch sphere(double diameter, std::optional<Point> origin = {}) {
  return {origin, Region::Other, {{0, diameter / 2 * um}}};
}

/// Of the link between two nodes, the part within the first, in 1/um.
double resistance_within(const Tree& tree, int64_t node, int64_t neighbour) {
  if (tree.nodes[node].parent == neighbour) return tree.nodes[node].own_resistance * um;
  EXPECT_EQ(tree.nodes[neighbour].parent, node);
  return tree.nodes[neighbour].parent_resistance * um;
}

TEST(Tree, ASealedCableHasTheInputResistanceOfTheory) {
  const double lambda = std::sqrt(2 * um / (4 * 1.5 * 0.5)), axial = 1.5 / (pi * um * um);
  const double at_the_middle = axial * lambda / std::tanh(500 * um / lambda) / 2e6;
  EXPECT_NEAR(input_resistance(cut({{cylinder(1000, 2, 1001)}}, {}), 500), at_the_middle, 1e-6 * at_the_middle);
}

TEST(Tree, DaughtersByRallsRuleActAsOneCylinder) {
  const double thinner = std::pow(2, -2.0 / 3);
  const Branch daughter = cylinder(200 * std::sqrt(thinner), 2 * thinner, 10, Point{0, 1});
  EXPECT_NEAR(input_resistance(cut({{cylinder(200, 2, 10), daughter, daughter}}, {})),
              input_resistance(cut({{cylinder(400, 2, 20)}}, {})), 1e-9);
}

TEST(Tree, AConeIsMeasuredExactly) {
  const Tree tree = cut({{cone(8, 2, 14, 2)}}, {0, 0});
  EXPECT_NEAR(tree.nodes[0].area / (um * um), pi * 5 * 5, 1e-12);
  EXPECT_NEAR(tree.nodes[1].diameter / um, 11, 1e-12);
  EXPECT_NEAR(resistance_within(tree, 0, 1), 2 / (pi * 2.5 * 4), 1e-12);
  EXPECT_NEAR(resistance_within(tree, 1, 0), 2 / (pi * 4 * 5.5), 1e-12);
}

TEST(Tree, OnlyThreeBranchesAtAnEndMakeAFork) {
  const Branch trunk = cylinder(30, 2, 3), at_end = cylinder(10, 2, 1, Point{0, 1});
  EXPECT_EQ(cut({{trunk, at_end}}, {}).nodes.size(), 4);
  EXPECT_EQ(cut({{sphere(10), at_end, at_end, at_end}}, {}).nodes.size(), 4);
  EXPECT_EQ(cut({{trunk, at_end, sphere(10, Point{0, 1})}}, {}).nodes.size(), 5);

  const Tree forked = cut({{trunk, at_end, cylinder(10, 2, 1, Point{1, 0})}}, {0, 0});
  ASSERT_EQ(forked.nodes.size(), 6);
  EXPECT_EQ(forked.nodes[5].area, 0);
  EXPECT_NEAR(forked.nodes[5].distance / um, 30, 1e-12);
  for (const int64_t segment : {2, 3, 4}) {
    EXPECT_NEAR(resistance_within(forked, segment, 5), 5 / pi, 1e-12);
    EXPECT_EQ(resistance_within(forked, 5, segment), 0);
  }
}

TEST(Tree, ASideBranchJoinsTheMiddleOfASegment) {
  const Tree tree = cut({{cylinder(30, 2, 3), cylinder(10, 2, 1, Point{0, 0.4})}}, {});
  EXPECT_EQ(resistance_within(tree, 1, 3), 0);
  EXPECT_NEAR(resistance_within(tree, 3, 1), 5 / pi, 1e-12);
}

TEST(Tree, DistancesRunAlongTheTreeInBothDirections) {
  const Tree tree = cut({{cylinder(40, 2, 2), sphere(20, Point{0, 1}), cylinder(10, 2, 1, Point{1, 0.5}),
                          cylinder(10, 2, 1, Point{0, 0.25})}},
                        {1, 0.5});
  const std::array distances{30, 10, 0, 5, 35};
  for (size_t k = 0; k < distances.size(); ++k) EXPECT_NEAR(tree.nodes[k].distance / um, distances[k], 1e-12);
}

TEST(Tree, APointOnABoundaryIsInTheFartherSegment) {
  const Tree tree = cut({{sphere(10), cylinder(100, 1, 100, Point{0, 1})}}, {});
  for (int k = 0; k < 100; ++k) EXPECT_EQ(tree.segment_at({1, k / 100.0}), 1 + k);
  EXPECT_EQ(tree.segment_at({1, 1}), 100);
  EXPECT_EQ(tree.segment_at({0, 1}), 0);
}

TEST(Tree, SegmentCounts) {
  for (int k = 1; k < 200; ++k) EXPECT_EQ(segments_by_length(cylinder(10 * k, 1, 1), 10 * um), k);
  EXPECT_EQ(segments_by_length(cylinder(70.001, 1, 1), 10 * um), 8);
  EXPECT_EQ(segments_by_length(sphere(50), 10 * um), 1);
  EXPECT_EQ(segments_by_length(cylinder(1, 1, 1), 1e-300), most_segments + 1);
  // At 100 Hz, 1 uF/cm^2 and 100 ohm cm, a diameter of 2 um has a length constant of 398.9 um.
  EXPECT_EQ(segments_by_lambda(cylinder(43, 2, 1), 0.01, 1), 1);
  EXPECT_EQ(segments_by_lambda(cylinder(44, 2, 1), 0.01, 1), 3);
  EXPECT_EQ(segments_by_lambda(cylinder(500, 2, 1), 0.01, 1), 13);
  EXPECT_EQ(segments_by_lambda(sphere(500), 0.01, 1), 1);
  EXPECT_EQ(segments_by_lambda(cylinder(500, 2, 1), 0.01, 1e300), most_segments + 1);
}

TEST(Tree, AnyShapeIsOrderedFromItsDeepestNodesToItsCentre) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Shape shape;
    for (size_t index = 0, count = 1 + random() % 20; index < count; ++index) {
      std::optional<Point> origin;
      if (index > 0) origin = {random() % index, std::array{0.0, 0.3, 1.0, 1.0}[random() % 4]};
      shape.branches.push_back(random() % 5 ? cone(50, 3, 1, 1 + static_cast<int>(random() % 6), origin)
                                            : sphere(10, origin));
    }
    const Tree tree = cut(shape, {});
    ASSERT_EQ(tree.order.size(), tree.nodes.size());
    const int64_t centre = tree.order.back();
    EXPECT_EQ(tree.nodes[centre].parent, centre);

    std::map<int64_t, int> depths{{centre, 0}};
    std::map<int64_t, int64_t> limbs;
    std::vector<int> limb_depths(tree.nodes.size() + 1);
    int deepest = 0;
    for (const int64_t node : tree.order | std::views::reverse | std::views::drop(1)) {
      const Node& own = tree.nodes[node];
      ASSERT_TRUE(depths.contains(own.parent) && !depths.contains(node));
      EXPECT_GT(own.own_resistance + own.parent_resistance, 0);
      EXPECT_GE(depths[own.parent] + 1, deepest);
      limbs[node] = own.parent == centre ? node : limbs[own.parent];
      limb_depths[limbs[node]] = depths[node] = deepest = depths[own.parent] + 1;
    }
    std::ranges::sort(limb_depths, std::greater());
    EXPECT_LE(limb_depths[0] - limb_depths[1], 1);
  }
}

}  // namespace
}  // namespace nnm::morphology
