#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/unit/morphology/cells.h"

namespace nnm::morphology {
namespace {

const std::string ball = "1 1 0 0 0 10 -1\n";
const std::string poles = "2 1 0 -10 0 10 1\n3 1 0 10 0 10 1\n";
const std::string stick = "4 3 10 0 0 1 1\n5 3 110 0 0 1 4\n";

double area_over_pi(std::string_view swc) { return area(cut_to(shape_of(swc))) / pi; }

std::vector<Region> regions_of(const Shape& shape) {
  std::vector<Region> regions;
  for (const Branch& branch : shape.branches) regions.push_back(branch.region);
  return regions;
}

TEST(Swc, ReconstructedCellsMatchNeuron) {
  const char* folder = std::getenv("NNM_TEST_DATA");
  if (!folder) GTEST_SKIP() << "NNM_TEST_DATA is not set";
  for (const auto& [name, points, segments, membrane, resistance] :
       {std::tuple{"cnic_004.CNG.swc", 941, 433, 6838.46, 322.565}, {"c91662.swc", 1510, 1630, 19505.54, 141.120}}) {
    const Shape shape = read_swc(std::filesystem::path(folder) / "morphologies" / name);
    const Tree tree = cut_to(shape);
    EXPECT_EQ(shape.samples.size(), points);
    EXPECT_EQ(tree.segment_count(), segments);
    EXPECT_NEAR(area(tree), membrane, 0.005);
    EXPECT_NEAR(input_resistance(tree), resistance, 1e-4 * resistance);
    EXPECT_NEAR(input_resistance(cut_to(shape, 0.5)), resistance, 0.001);
  }
}

TEST(Swc, ASomaOfOneOrThreePointsIsASphere) {
  const std::string from_a_pole = "2 1 0 -10 0 10 -1\n1 1 0 0 0 10 2\n3 1 0 10 0 10 1\n";
  for (const std::string& soma : {ball, ball + poles, from_a_pole}) {
    EXPECT_NEAR(area_over_pi(soma), 400, 1e-9);
    EXPECT_NEAR(area_over_pi(soma + stick), 600, 1e-9);
    EXPECT_TRUE(shape_of(soma + stick).branches[0].is_sphere());
  }
}

TEST(Swc, ASomaChainIsOneBranchOfCones) {
  const Shape shape = shape_of("1 1 0 0 0 5 -1\n2 1 0 -4 0 2 1\n3 1 0 12 0 5 1\n" + stick);
  EXPECT_EQ(regions_of(shape), (std::vector{Region::Soma, Region::Basal}));
  EXPECT_NEAR(area(cut_to(shape)) / pi, 7 * 5 + 10 * 12 + 200, 1e-9);
  EXPECT_NEAR(std::abs(shape.branches[1].origin->fraction - 0.5), 0.25, 1e-12);
}

TEST(Swc, AForkedSomaIsConesAndComesFirst) {
  const Shape shape = shape_of(ball + poles + stick + "6 1 0 0 5 10 1\n");
  EXPECT_EQ(regions_of(shape), (std::vector{Region::Soma, Region::Soma, Region::Soma, Region::Basal}));
  EXPECT_NEAR(area(cut_to(shape)) / pi, 500 + 200, 1e-9);
}

TEST(Swc, AnOutlineIsASphereOfItsMeanRadius) {
  for (const double thickness : {0.0, 0.3}) {
    for (const auto& [corners, points] : {std::pair{4, 4}, {12, 12}, {12, 13}}) {
      std::string swc = stick;
      for (int k = 0; k < points; ++k) {
        const double angle = 2 * pi * k / corners;
        swc += fmt::format("{} 1 {} {} 0 {} {}\n", 1 + 10 * k, 3 + 10 * std::cos(angle), 10 * std::sin(angle),
                           thickness, k ? 10 * k - 9 : -1);
      }
      EXPECT_NEAR(area_over_pi(swc), 600, 1e-9) << swc;
    }
  }
}

TEST(Swc, AThickZigzagIsNoOutline) {
  EXPECT_NEAR(area_over_pi("1 1 0 0 0 5 -1\n2 1 1 0 0 5 1\n3 1 1 1 0 5 2\n4 1 0 1 0 5 3\n"), 30, 1e-9);
}

TEST(Swc, EveryWayOfSavingReadsAlike) {
  for (const std::string_view text : {
           "1 1 0 0 0 10 -1\r\n4 3 10 0 0 1 1\r\n5 3 110 0 0 1 4",
           "\uFEFF1 1 0 0 0 10 -1\r4 3 10 0 0 1 1\r5 3 110 0 0 1 4\r",
           "  1\t1\t0\t0\t0\t1e1\t-1 \n\n# \xB5m\n4 3 10. 0 0 +1 1 # stem\n \n5 3 1.1E+02 0 0 1 4\n\n",
           "70 3 110 0 0 1 900\n900 3 10 0 0 1 0\n0 1 0 0 0 10 -1\n",
           "Cell 7\nid,type,x,y,z,r,parent\n1,1,0,0,0,10,-1\n4, 3, 10, 0, 0, 1, 1\n,,,,,,\n5,3,110,0,0,1,4\n",
           "1;1;0;0;0;10;-1\n4;3;10;0;0;1;1\n5;3;110;0;0;1;4\n",
           "1.0e+00 1.0 0 0 0 10 -1.0\n4.0 3.0 10 0 0 1 1.0\n5.0 3.0 110 0 0 1 4.0\n",
           "1 1 0 0 0 10 -1 0 a\n4 3 10 0 0 1 1 0 b\n5 3 110 0 0 1 4 1 c\n",
       }) {
    EXPECT_NEAR(area_over_pi(text), 600, 1e-9) << text;
    EXPECT_NEAR(area_over_pi(runtime::gzipped(text)), 600, 1e-9) << text;
  }
}

TEST(Swc, AChangeOfTypeStartsABranchAndRegionsStandTogether) {
  const Shape shape = shape_of(ball + stick +
                               "6 2 130 0 0 1 5\n7 4 0 10 0 1 1\n8 4 0 30 0 1 7\n9 7 0 50 0 1 8\n"
                               "10 3 -10 0 0 1 1\n11 3 -30 0 0 1 10\n");
  using enum Region;
  EXPECT_EQ(regions_of(shape), (std::vector{Soma, Basal, Basal, Apical, Other, Axon}));
  EXPECT_NEAR(shape.branches.back().length(), 20 * um, 1e-15);
  EXPECT_EQ(shape.branches.back().origin->branch, 1);
}

TEST(Swc, TheRootNeedNotBeTheSoma) {
  const Shape shape = shape_of("1 3 130 0 0 1 -1\n2 3 110 0 0 1 1\n3 4 10 0 0 1 2\n4 1 0 0 0 10 3\n");
  EXPECT_EQ(regions_of(shape), (std::vector{Region::Soma, Region::Apical, Region::Basal}));
  EXPECT_NEAR(area(cut_to(shape)) / pi, 640, 1e-9);
}

TEST(Swc, ACellNeedsNoSoma) {
  const Tree tree = cut_to(shape_of("1 3 0 0 0 1 -1\n2 3 10 0 0 1 1\n3 3 0 10 0 1 1\n4 3 0 0 10 1 1\n"));
  EXPECT_NEAR(area(tree) / pi, 60, 1e-9);
  EXPECT_EQ(tree.nodes.size(), 4);
}

TEST(Swc, ARepeatedPointWithANewRadiusAddsNoRing) {
  EXPECT_NEAR(area_over_pi(ball + stick + "6 3 110 0 0 0.5 5\n7 3 210 0 0 0.5 6\n"), 700, 1e-9);
}

TEST(Swc, SamplesLieInTheirSegments) {
  const Shape shape = shape_of(ball + poles + stick + "6 3 145 0 0 1 5\n7 3 0 0 10 1 1\n");
  const Tree tree = cut_to(shape);
  for (const auto& [id, segment] : {std::pair{1, 0}, {3, 0}, {4, 1}, {5, 11}, {6, 14}, {7, 0}}) {
    EXPECT_EQ(tree.segment_at(shape.samples.at(id)), segment) << id;
  }
}

TEST(Swc, FaultsAreRefusedWithTheirLine) {
  for (const auto& [rows, cause] : std::vector<std::pair<std::string, std::string>>{
           {ball + "# note\r\n4 3 1 0 0 1 9\n", "line 3: the parent, 9, is not in the file"},
           {ball + "4 3 1 0 0 1 -2\n", "line 2: the parent, -2, is not"},
           {ball + "3 3 0 0 0 1 4\n4 3 1 0 0 1 5\n5 3 2 0 0 1 4\n", "line 3: point 4 is its own ancestor"},
           {"1 1 0 0 0 1 1\n", "line 1: point 1 is its own ancestor"},
           {ball + stick + "4 3 1 0 0 1 1\n", "line 4: the id 4 is already used on line 2"},
           {ball + "4 3 1 0 0 1 -1\n", "line 2: point 4 is a second root; the first is on line 1"},
           {ball + "4 3 1 0 0 1\n", "line 2: the row has 6 of the 7 fields"},
           {ball + "4 3 1 0 0 1 1 5 3 2 0 0 1 4\n", "line 2: the row has 14 fields, but line 1 has 7"},
           {ball + "4 3 nan 0 0 1 1\n", "line 2: the x, `nan`, is not a finite number"},
           {"l 1 0 0 0 10 -1\n", "line 1: the id, `l`, is not a finite number"},
           {ball + "4 3 1e300 0 0 1 1\n", "line 2: the x, `1e300`, is too large"},
           {ball + "4 3 1,250 0 0 1 1\n", "line 2: the x, `1,250`, has a comma"},
           {ball + "4.5 3 1 0 0 1 1\n", "line 2: the id, `4.5`, is not a whole number"},
           {ball + "-1 3 1 0 0 1 1\n", "line 2: the id, `-1`, is negative"},
           {ball + "4 3 1 0 0 -1 1\n", "line 2: the radius, `-1`, is negative"},
           {ball + stick + "6 3 120 0 0 0 5\n", "line 4: point 6 has a radius of 0"},
           {"1 1 0 0 0 0 -1\n", "line 1: point 1 has a radius of 0"},
           {ball + stick + "6 1 120 0 0 5 5\n", "line 4: a neurite parts this soma point from that on line 1"},
           {"1 3 0 0 0 1 -1\n", "it has no membrane"},
           {"# nothing\n", "it has no points"},
           {std::string(3, '\0'), "this is not text"},
       }) {
    try {
      shape_of(rows);
      ADD_FAILURE() << "accepted: " << rows;
    } catch (const runtime::Error& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what() << "\nlacks: " << cause;
    }
  }
}

TEST(Swc, LongChainsAndDeepTreesNeedNoStack) {
  constexpr int length = 100'000;
  std::string swc = "0 3 0 0 0 1 -1\n";
  for (int k = 1; k <= 2 * length; ++k) {
    swc += fmt::format("{} 3 {} 0 0 1 {}\n", k, k, k - 1);
    if (k > length) swc += fmt::format("{} 3 {} 1 0 1 {}\n", k + length, k - 1, k - 1);
  }
  EXPECT_NEAR(area_over_pi(swc), 6 * length, 1e-3);
}

struct Sample {
  int type, parent;
  double x, y, radius;
};

std::string shuffled_text(const std::vector<Sample>& samples, std::mt19937& random) {
  std::vector<int> ids(samples.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::shuffle(ids, random);
  std::vector<std::string> rows;
  for (const auto& [type, parent, x, y, radius] : samples) {
    rows.push_back(fmt::format("{} {} {} {} 0 {} {}\n", 3 * ids[rows.size()], type, x, y, radius,
                               parent < 0 ? -1 : 3 * ids[parent]));
  }
  std::ranges::shuffle(rows, random);
  return std::accumulate(rows.begin(), rows.end(), std::string());
}

TEST(Swc, NumberingOrderAndRepeatedPointsChangeNothing) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> stride(-30, 30), radius(0.2, 2);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Sample> samples{{1, -1, 0, 0, 8}};
    if (trial % 2) samples.insert(samples.end(), {{1, 0, 0, 8, 8}, {1, 0, 0, -8, 8}});
    double expected_area = 4 * pi * 64;
    for (int k = 0; k < 30; ++k) {
      const int parent = static_cast<int>(random() % 3 ? samples.size() - 1 : random() % samples.size());
      const Sample from = samples[parent];
      const Sample to{random() % 5 ? 3 : 4, parent, from.x + stride(random), from.y + stride(random), radius(random)};
      const double slant = std::hypot(to.x - from.x, to.y - from.y, to.radius - from.radius);
      if (from.type != 1) expected_area += pi * (from.radius + to.radius) * slant;
      samples.push_back(to);
    }
    const Tree tree = cut_to(shape_of(shuffled_text(samples, random)));
    EXPECT_NEAR(area(tree), expected_area, 1e-8);

    for (int repeat = 0; repeat < 5; ++repeat) {
      const int original = static_cast<int>(random() % samples.size());
      for (Sample& sample : samples) {
        if (sample.parent == original && random() % 2) sample.parent = static_cast<int>(samples.size());
      }
      samples.push_back(samples[original]);
      samples.back().parent = original;
    }
    const Tree again = cut_to(shape_of(shuffled_text(samples, random)));
    EXPECT_EQ(again.nodes.size(), tree.nodes.size());
    EXPECT_NEAR(area(again), expected_area, 1e-8);
    EXPECT_NEAR(input_resistance(again), input_resistance(tree), 1e-8);
  }
}

}  // namespace
}  // namespace nnm::morphology
