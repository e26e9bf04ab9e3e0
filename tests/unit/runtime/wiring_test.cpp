#include <gtest/gtest.h>

#include <algorithm>
#include <boost/random/uniform_int_distribution.hpp>
#include <cmath>

#include "runtime/wiring/choose.h"
#include "tests/unit/runtime/rig.h"

namespace nnm::runtime::testing {
namespace {

using Pairs = std::vector<std::pair<int, int>>;  // Target, then source: the order that users see.

Pairs wire(int64_t sources, int64_t targets, Link link, int threads = 1, uint64_t seed = 1) {
  Rig rig;
  rig.options = {.seed = seed, .threads = threads};
  link.source.population = rig.add(Cells{sources});
  link.target.population = rig.add(Cells{targets});
  rig.add(link);
  Pairs pairs;
  rig.execute([&] {
    const std::vector<double> pre = rig.read(0, SynapseField::Pre), post = rig.read(0, SynapseField::Post);
    for (size_t index = 0; index < pre.size(); ++index) pairs.emplace_back(post[index], pre[index]);
  });
  return pairs;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the check misses that `link` is changed.
Error refusal(int64_t sources, int64_t targets, Link link) {
  Rig rig;
  link.source.population = rig.add(Cells{sources});
  link.target.population = rig.add(Cells{targets});
  rig.add(link);
  return rig.error_of();
}

bool differ(int32_t pre, int32_t post) { return pre != post; }
bool has_repeats(const Pairs& pairs) { return std::ranges::adjacent_find(pairs) != pairs.end(); }

std::vector<double> degrees(const Pairs& pairs, int size, int Pairs::value_type::* side) {
  std::vector<double> counts(size);
  for (const auto& pair : pairs) ++counts.at(pair.*side);
  return counts;
}
std::vector<double> indegrees(const Pairs& pairs, int size) { return degrees(pairs, size, &Pairs::value_type::first); }
std::vector<double> outdegrees(const Pairs& pairs, int size) {
  return degrees(pairs, size, &Pairs::value_type::second);
}

/// Checks, to five standard deviations, that counts scatter about `mean` with this variance.
void expect_spread(const std::vector<double>& counts, double mean, double variance) {
  double sum = 0, squares = 0;
  for (const double count : counts) {
    sum += count - mean;
    squares += (count - mean) * (count - mean);
  }
  const auto size = static_cast<double>(counts.size());
  EXPECT_NEAR(sum / size, 0, 5 * std::sqrt(variance / size));
  EXPECT_NEAR(squares / size / variance, 1, 5 * std::sqrt(2.5 / size));
}

TEST(Wiring, AllAndOneToOneFollowSlices) {
  const Link slices{.source = {0, 1, 2, 3}, .target = {0, 60, 2, 70}};
  EXPECT_EQ(wire(5, 200, slices, 3), (Pairs{{60, 1}, {60, 4}, {130, 1}, {130, 4}}));
  Link diagonal = slices;
  diagonal.rule = Rule::OneToOne;
  EXPECT_EQ(wire(5, 200, diagonal, 3), (Pairs{{60, 1}, {130, 4}}));
  diagonal.where = [](int32_t pre, int32_t) { return pre == 4; };
  EXPECT_EQ(wire(5, 200, diagonal), (Pairs{{130, 4}}));
}

TEST(Wiring, ProbabilityGivesBinomialDegrees) {
  for (const double p : {0.01, 0.3}) {
    const Pairs pairs = wire(1500, 1000, {.rule = Rule::Probability, .argument = p});
    EXPECT_TRUE(std::ranges::is_sorted(pairs));
    EXPECT_FALSE(has_repeats(pairs));
    expect_spread(indegrees(pairs, 1000), 1500 * p, 1500 * p * (1 - p));
    expect_spread(outdegrees(pairs, 1500), 1000 * p, 1000 * p * (1 - p));
  }
  EXPECT_EQ(wire(30, 20, {.rule = Rule::Probability, .argument = 1}).size(), 600);
  EXPECT_EQ(wire(30, 20, {.rule = Rule::Probability, .argument = 0}).size(), 0);
  EXPECT_EQ(wire(30, 20, {.rule = Rule::Probability, .argument = 1e-300}).size(), 0);
}

TEST(Wiring, DegreesAreExactAndPartnersUniform) {
  for (const bool repeats : {false, true}) {
    for (const double degree : {20, 200, 700}) {
      SCOPED_TRACE(degree);
      const double variance = degree * (1 - (repeats ? 1 : degree) / 800);
      const Pairs in = wire(800, 800, {.rule = Rule::Indegree, .argument = degree, .repeats = repeats});
      EXPECT_EQ(indegrees(in, 800), std::vector<double>(800, degree));
      expect_spread(outdegrees(in, 800), degree, variance);
      const Pairs out = wire(800, 800, {.rule = Rule::Outdegree, .argument = degree, .repeats = repeats});
      EXPECT_EQ(outdegrees(out, 800), std::vector<double>(800, degree));
      expect_spread(indegrees(out, 800), degree, variance);
      EXPECT_EQ(has_repeats(in), repeats);
      EXPECT_EQ(has_repeats(out), repeats);
    }
  }
}

TEST(Wiring, TotalIsExactAndUniform) {
  for (const bool repeats : {false, true}) {
    for (const double total : {30'000, 400'000}) {
      const Pairs pairs = wire(600, 900, {.rule = Rule::Total, .argument = total, .repeats = repeats});
      EXPECT_EQ(pairs.size(), total);
      EXPECT_EQ(has_repeats(pairs), repeats);
      const double room = repeats ? 1 : 1 - total / (600 * 900);
      expect_spread(indegrees(pairs, 900), total / 900, total / 900 * room);
      expect_spread(outdegrees(pairs, 600), total / 600, total / 600 * room);
    }
  }
}

TEST(Wiring, TotalReachesPairsBeyondThirtyTwoBits) {
  const Pairs pairs = wire(100'000, 100'000, {.rule = Rule::Total, .argument = 1000});
  ASSERT_EQ(pairs.size(), 1000);
  EXPECT_GT(pairs.back().first, 98'000);
}

TEST(Wiring, CountsStayExactAndUniformUnderWhere) {
  const auto same_tenth = [](int32_t pre, int32_t post) { return pre % 10 == post % 10; };
  for (const Rule rule : {Rule::Indegree, Rule::Outdegree, Rule::Total}) {
    for (const bool repeats : {false, true}) {
      for (const double degree : {10, 40, 60}) {
        const double count = rule == Rule::Total ? 700 * degree : degree;
        const Pairs pairs = wire(700, 700, {.rule = rule, .argument = count, .repeats = repeats, .where = same_tenth});
        EXPECT_EQ(pairs.size(), 700 * degree);
        EXPECT_TRUE(std::ranges::all_of(pairs, [&](auto pair) { return same_tenth(pair.second, pair.first); }));
        EXPECT_EQ(has_repeats(pairs), repeats);
        expect_spread(rule == Rule::Outdegree ? indegrees(pairs, 700) : outdegrees(pairs, 700), degree,
                      degree * (1 - (repeats ? 1 : degree) / 70));
      }
    }
  }
}

TEST(Wiring, AnImpossibleRuleIsAnError) {
  EXPECT_EQ(wire(5, 5, {.rule = Rule::Indegree, .argument = 4, .where = differ}), wire(5, 5, {.where = differ}));
  EXPECT_EQ(wire(5, 5, {.where = differ}).size(), 20);
  EXPECT_STREQ(refusal(5, 5, {.rule = Rule::Indegree, .argument = 5, .where = differ}).what(),
               "`link` asks for `indegree(5)`, but target 0 has only 4 sources to choose from");
  const auto never = [](int32_t, int32_t) { return false; };
  for (const Rule rule : {Rule::Indegree, Rule::Outdegree, Rule::Total}) {
    EXPECT_EQ(refusal(5, 5, {.rule = rule, .argument = 26}).kind, "impossible-rule");
    EXPECT_EQ(refusal(500, 500, {.rule = rule, .argument = 1, .repeats = true, .where = never}).kind,
              "impossible-rule");
    EXPECT_EQ(refusal(5, 5, {.rule = rule, .argument = -1}).kind, "invalid-count");
  }
  EXPECT_EQ(refusal(0, 5, {.rule = Rule::Indegree, .argument = 1, .repeats = true}).kind, "impossible-rule");
}

TEST(Wiring, BadArgumentsAreErrors) {
  for (const double p : {-0.1, 1.1, std::nan("")}) {
    EXPECT_EQ(refusal(5, 5, {.rule = Rule::Probability, .argument = p}).kind, "invalid-probability");
  }
  EXPECT_EQ(refusal(5, 6, {.rule = Rule::OneToOne}).kind, "size-mismatch");
  EXPECT_EQ(refusal(5, 5, {.rule = Rule::Pairs, .pre = {0, 1}, .post = {0}}).kind, "size-mismatch");
  EXPECT_EQ(refusal(5, 5, {.rule = Rule::Pairs, .pre = {0}, .post = {5}}).kind, "pair-out-of-range");
  EXPECT_EQ(refusal(-1, 5, {}).kind, "bad-size");
  EXPECT_EQ(refusal(int64_t{1} << 31, 5, {}).kind, "bad-size");
  EXPECT_EQ(refusal(5, 5, {.weight = INFINITY}).kind, "invalid-weight");
  EXPECT_EQ(refusal(5, 5, {.weights = [](int32_t, int32_t, int64_t) { return NAN; }}).kind, "invalid-weight");
  for (const double delay : {-1 * ms, -1e-9, 0.04 * ms, 1e3, std::nan("")}) {
    EXPECT_EQ(refusal(5, 5, {.delay = delay}).kind, "invalid-delay");
    EXPECT_EQ(refusal(5, 5, {.delays = [=](int32_t, int32_t, int64_t) { return delay; }}).kind, "invalid-delay");
  }
}

TEST(Wiring, AChoiceIsBoostsDrawsWithOrWithoutOrder) {
  Rig rig;
  rig.execute([&] {
    const RandomStream random({1, 2}, Purpose::Synapses, 3);
    // The larger spaces refuse up to a third of the words.
    for (const int64_t space : {1L, 2L, 700L, 4096L, 50'000L, 9'000'000L, 1'431'655'766L, 2'147'483'647L, 1L << 31}) {
      for (const bool repeats : {true, false}) {
        const int64_t count = repeats ? 5003 : std::min<int64_t>(space, 601);
        Chooser chooser(rig.simulation().machine(), space, repeats);
        Candidates drawn, ascending;
        ASSERT_TRUE(chooser.choose(count, {}, random, ascending, Chooser::Order::Ascending));
        ASSERT_TRUE(chooser.choose(count, {}, random, drawn));
        RandomStream words = random;
        for (int64_t index = 0; repeats && index < count; ++index)
          ASSERT_EQ(drawn[index], boost::random::uniform_int_distribution<int64_t>(0, space - 1)(words)) << space;
        std::ranges::sort(drawn);
        EXPECT_EQ(ascending, drawn) << space;
      }
    }
  });
}

TEST(Wiring, PairsKeepTheirOrder) {
  Link link{.rule = Rule::Pairs, .pre = {2, 0, 2, 1, 1}, .post = {150, 3, 150, 1, 0}};
  EXPECT_EQ(wire(3, 200, link, 3), (Pairs{{150, 2}, {3, 0}, {150, 2}, {1, 1}, {0, 1}}));
  link.where = differ;
  EXPECT_EQ(wire(3, 200, link, 3), (Pairs{{150, 2}, {3, 0}, {150, 2}, {0, 1}}));
}

TEST(Wiring, DependsOnTheSeedAndNotOnThreads) {
  for (const Link& link :
       {Link{.rule = Rule::Probability, .argument = 0.2}, Link{.rule = Rule::Indegree, .argument = 150},
        Link{.rule = Rule::Outdegree, .argument = 150},
        Link{.rule = Rule::Total, .argument = 150'000, .repeats = true}}) {
    const Pairs pairs = wire(1000, 1000, link);
    EXPECT_EQ(wire(1000, 1000, link, 3), pairs);
    EXPECT_NE(wire(1000, 1000, link, 1, 2), pairs);
  }
}

TEST(Wiring, ValuesAreReadAndWrittenInTheUsersOrder) {
  Rig rig;
  rig.options.threads = 3;
  const uint32_t cells = rig.add(Cells{300});
  rig.add(Link{.source = {cells},
               .target = {cells},
               .rule = Rule::Indegree,
               .argument = 7,
               .repeats = true,
               .weights = [](int32_t, int32_t, int64_t place) { return place; },
               .delays = [](int32_t, int32_t, int64_t place) { return static_cast<double>(place * 40) * 0.1 * ms; },
               .assigns_weight = true});
  rig.add(Link{.source = {cells, 0, 2}, .target = {cells, 0, 1}, .weight = 0.5, .delay = 0.25 * ms});
  rig.execute([&] {
    std::vector<double> weights = rig.read(0, SynapseField::Weight);
    const std::vector<double> delays = rig.read(0, SynapseField::Delay);
    ASSERT_EQ(weights.size(), 2100);
    for (int place = 0; place < 2100; ++place) {
      ASSERT_EQ(weights[place], place);
      ASSERT_EQ(delays[place], place * 40 / 1e4);
    }
    std::ranges::reverse(weights);
    rig.write(0, SynapseField::Weight, weights);
    EXPECT_EQ(rig.read(0, SynapseField::Weight), weights);
    EXPECT_EQ(rig.read(1, SynapseField::Weight), (std::vector{0.5, 0.5}));
    EXPECT_EQ(rig.read(1, SynapseField::Delay), (std::vector{0.0003, 0.0003}));
  });
}

TEST(Wiring, AHugeConnectionIsCountedOrRefused) {
  Rig shared;
  const uint32_t cells = shared.add(Cells{65'537});
  shared.add(Link{{cells}, {cells}});
  shared.build();
  EXPECT_EQ(shared.simulation().statistics().synapses, 4'295'098'369);

  const Error error = refusal(6'553'700, 6'553'700, {.weights = [](int32_t, int32_t, int64_t) { return 1; }});
  EXPECT_EQ(error.kind, "out-of-memory");
  EXPECT_NE(std::string(error.what()).find("42,950,983,690,000 synapses, needs 344 TB"), std::string::npos)
      << error.what();
}

TEST(Wiring, OneToOneTakesMemoryInProportionToItsSize) {
  Rig rig;
  const uint32_t cells = rig.add(Cells{10'000'000});
  rig.add(Link{{cells}, {cells}, Rule::OneToOne});
  rig.add(Link{{cells}, {cells}, Rule::Indegree, 1});
  rig.options.threads = 2;
  const Layout& layout = rig.configure();
  EXPECT_LE(layout.connections[0].bytes, 8e7);
  EXPECT_LE(layout.connections[1].bytes, 12e7);
}

}  // namespace
}  // namespace nnm::runtime::testing
