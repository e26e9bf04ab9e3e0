// Generated models give the bits of one process on any number of ranks.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "compiler/api/division.h"
#include "runtime/checkpoint/file.h"
#include "runtime/checkpoint/part.h"
#include "runtime/network.h"
#include "tests/support/on_ranks.h"
#include "tests/unit/pipeline/learning.h"
#include "tests/unit/pipeline/network.h"

namespace nnm::testing {
namespace {

using runtime::Ranks;
using runtime::Topic;

class OnRanks : public ::testing::TestWithParam<int> {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }

  /// The checkpoint at the end holds all the state, also what no statement reads.
  void expect_same_bits(const std::string& text) const {
    SCOPED_TRACE(text);
    const int seed = GetParam(), ranks = 2 + seed % 3;
    const std::string save = fmt::format("save \"{}\"\n", path_), saving = text + save + "step 30\n" + save;
    RunOptions how{.f32 = seed % 5 == 0, .code = Code::Interpreted};
    const Outcome expected = run_model(saving, how);
    const std::string saved = bytes();
    how.threads = 1 + seed % 2;
    EXPECT_EQ(first_difference(expected, run_model_on_ranks(saving, ranks, how)), "");
    EXPECT_TRUE(bytes() == saved) << "the checkpoint depends on ranks";
    run_model_on_ranks(fmt::format("{}{}step 7\nrestore \"{}\"\nstep 30\n{}", text, save, path_, save), ranks + 1, how);
    EXPECT_TRUE(bytes() == saved) << "after restoring";
  }

  std::string bytes() const {
    std::ifstream file(path_, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  const std::string path_ = fmt::format("{}nnm_ranks_{}.checkpoint", ::testing::TempDir(), getpid());
};

TEST_P(OnRanks, ANetworkGivesTheSameBits) {
  const GeneratedModel model = generate_network(GetParam());
  expect_same_bits(GetParam() % 4 == 0 ? model.text_in_short_runs : model.text);
}

TEST_P(OnRanks, ARuleGivesTheSameBits) {
  const LearningModel model = generate_learning(GetParam());
  // There must be targets enough for several tiles.
  expect_same_bits(boost::replace_first_copy(GetParam() % 4 == 0 ? model.text_observed : model.text, "Model_targets[",
                                             "Model_targets[125 + "));
}

constexpr const char* cells = R"(
neuron Cell {
  state v = 0
  state r = uniform(0, 1)
  input h
  v' = -v / 2 ms
  r' = RATE / 3 ms
  spike at rate 2 kHz
}
population cells: Cell[200]
plasticity Rule {
  param eta = uniform(0, 0.02)
  state x = 0
  state y = 0
  state z = uniform(0, 1)
  x' = -x / 4 ms
  y' = -y / 4 ms
  z' = -z / 9 ms
  on pre { w -= eta * tanh(y + z); x += 1 }
  on post { w += eta * tanh(x); y += 1 }
}
synapse Chancy { on pre { if bernoulli(0.5) { send w } } }
)";

std::string with_cells(bool reads_input, const std::string& rest) {
  return boost::replace_first_copy(std::string(cells), "RATE", reads_input ? "(tanh(h + v) - r)" : "-r") + rest;
}

/// Each has synapses on several ranks, from a few to many.
const std::array wirings{"by all",
                         "by indegree(3, repeats = true)",
                         "by probability(0.2)",
                         "by outdegree(4)",
                         "by total(50)",
                         "by pairs(randint(0, 9, shape = 150), randint(0, 90, shape = 150))"};

TEST_P(OnRanks, StatementsSeeAllOfADividedConnection) {
  const int seed = GetParam();
  Chance chance(seed);
  const bool is_continuous = seed % 6 == 1 || chance.one_in(3);
  const char* const wiring = wirings.at(seed % wirings.size());
  const std::string delay = chance.pick<std::string>({"0 ms", "0.3 ms", "randint(0, 4) * dt", "randint(1, 4) * dt"});
  const std::string targets = chance.pick<std::string>({"cells", "cells[3::2]", "cells[70:]"});
  const std::string head = is_continuous ? "cells[5:14].r -> " + targets + ".h" : "cells[5:14] -> " + targets + ".v";
  const char* const first = seed % 6 == 0 ? "[0, 0]" : "[0]";
  const bool reads_input = is_continuous || chance.one_in(2);
  expect_same_bits(with_cells(reads_input, fmt::format(R"(
connect link: {0} {{ {1}; w = normal(0, 0.1); delay = {2}; with Rule; {3} }}
connect cells -> cells.v {{ by one_to_one; w = std(link.w); delay = 1 ms }}
record link.w every 0.5 ms
step 8
report before = link.w
for turn in 0..3 {{
  link.w{4} += link.z{4}
  link.eta{4} = sum(link.w) / 1e3
  link.w *= 0.9
}}
link.z = uniform(0, 1)
run 1 ms until max(link.w) > 100
reset link.eta
step 6
report summaries = [sum(link.w), mean(link.z), std(link.w), min(link.y), max(link.delay) / ms, argmax(link.w)]
report tests = [any(link.w > 0), all(link.z > 0)]
report w = link.w
report z = link.z
report x = link.x
report ends = link.pre + 1000 * link.post
report h = cells.h
report r = cells.r
report v = cells.v
)",
                                                       head, wiring, delay, is_continuous ? "" : "via Chancy", first)));
}

/// Without the fast forms, each synapse has its own traces.
TEST_P(OnRanks, ACheckpointOfAnotherLayoutIsConverted) {
  const std::string network =
      with_cells(false, fmt::format("connect link: cells[:9] -> cells.v {{ {}; with Rule; w = 1 }}\n",
                                    wirings.at(GetParam() % wirings.size())));
  const std::string restoring = fmt::format(
      "{}restore \"{}\"\nstep 9\nreport w = link.w\nreport x = link.x\nreport y = link.y\n", network, path_);
  const bool saves_plain = GetParam() % 4 < 2;
  run_model(fmt::format("{}step 9\nsave \"{}\"\n", network, path_), {.plain = saves_plain, .code = Code::Interpreted});
  const RunOptions how{.plain = !saves_plain, .code = Code::Interpreted};
  EXPECT_EQ(first_difference(run_model(restoring, how), run_model_on_ranks(restoring, 3, how)), "");
}

INSTANTIATE_TEST_SUITE_P(Seeds, OnRanks, ::testing::Range(0, seed_count(6)));

/// The most synapses that one of three ranks holds, over their number.
double largest_share(const std::string& connection) {
  Compilation compilation("model.nnm", with_cells(true, connection),
                          {.plan = {.is_for_ranks = true}, .execution = codegen::Execution::Interpret});
  if (!compilation.lower()) throw std::invalid_argument(compilation.errors().front().message);
  compilation.start_code();
  std::array<double, 3> shares{};
  on_ranks(shares.size(), [&](Ranks& ranks) {
    const runtime::Division division = plan_division(compilation, ranks);
    const auto simulation = compilation.instantiate({.threads = 1});
    simulation->machine().divide(division);
    simulation->configure();
    simulation->build();
    const runtime::Connection& synapses = *simulation->network().connections().front();
    shares.at(ranks.rank()) = static_cast<double>(synapses.tables().size()) / static_cast<double>(synapses.size());
  });
  return std::ranges::max(shares);
}

TEST(Ranks, EachHoldsOnlyTheSynapsesOfItsTargets) {
  // Tiles start at multiples of 64, so the largest has 72 of the 200 targets.
  for (const char* connection : {"cells -> cells.v { with Rule; w = 1 }",
                                 "cells -> cells.v { by indegree(9); with Rule; w = 1; delay = randint(1, 4) * dt }",
                                 "cells.r -> cells.h { by indegree(9); w = 1 }"})
    EXPECT_EQ(largest_share(fmt::format("connect {}\n", connection)), 0.36) << connection;
  EXPECT_EQ(largest_share("connect cells.r <-> cells.h { by indegree(9); w = 1 }\n"), 1);
}

TEST(Ranks, AReductionOfManySynapsesRoundsAsInOneProcess) {
  const std::string text = with_cells(false, R"(
population many: Cell[900]
connect link: cells -> many.v { by probability(0.9); via Chancy; w = normal(0, 1) }
report all = [sum(link.w), mean(link.w), std(link.w), min(link.w), max(link.w)]
)");
  EXPECT_EQ(first_difference(run_model(text), run_model_on_ranks(text, 3)), "");
}

TEST(Ranks, OnlyAPartOfASavedVariableIsKeptInMemory) {
  using namespace runtime::checkpoint;
  const std::string path = fmt::format("{}nnm_part_{}.checkpoint", ::testing::TempDir(), getpid());
  Record record{.spread = runtime::Spread::Synapses, .shape = {90'000}};
  for (int64_t place = 0; place < record.shape[0]; ++place) record.values.push_back({.integer = place});
  FileWriter file(path);
  file.add("w", record);
  record.is_by_source = true;
  file.add("x", record);
  file.commit();
  const Part own{90'000, {8000, 77'000}, {{{3, 5}, {5, 6}, {89'999, 90'000}}}};
  const Records parts = read_file(path, {}, {{"w", &own}, {"x", &own}});
  std::filesystem::remove(path);
  EXPECT_EQ(parts.at("w").size(), 90'000);
  constexpr auto integer = &runtime::Slot::integer;
  EXPECT_TRUE(
      std::ranges::equal(parts.at("w").values, std::span(record.values).subspan(8000, 69'000), {}, integer, integer));
  EXPECT_TRUE(std::ranges::equal(parts.at("x").values, std::array{3, 4, 5, 89'999}, {}, integer));
}

TEST(Ranks, TheEarliestFailureOfAnyRankIsTheError) {
  for (const char* delay : {"0 ms", "0.1 ms", "2 ms"}) {
    const std::string text = fmt::format(R"(
neuron Cell {{ state x = 0; x' = x^2 / 1 ms; spike when bernoulli(0.1) }}
population cells: Cell[256] {{ x = if index == 200 then 0.31 else if index == 3 then 0.3 else 0 }}
connect cells -> cells.x {{ by one_to_one; w = 0; delay = {} }}
run 10 ms
)",
                                         delay);
    const auto message = [&](int ranks) -> std::string {
      try {
        ranks == 1 ? run_model(text) : run_model_on_ranks(text, ranks);
        return "";
      } catch (const Failure& failure) {
        return failure.what();
      }
    };
    EXPECT_NE(message(1).find("cells[200].x"), std::string::npos);
    EXPECT_EQ(message(4), message(1));
  }
}

TEST(Ranks, LongAndEmptyPiecesArriveWhole) {
  constexpr size_t size = 3'000'000;
  std::vector<uint32_t> whole(size);
  std::iota(whole.begin(), whole.end(), 1);
  on_ranks(3, [&](Ranks& ranks) {
    const std::array<size_t, 4> bounds{0, 5, 5, size};
    const size_t begin = bounds[ranks.rank()], count = bounds[ranks.rank() + 1] - begin;
    EXPECT_TRUE(
        std::ranges::equal(ranks.gather<uint32_t>(Topic::State, std::span(whole).subspan(begin, count)), whole));
    std::vector<uint32_t> values(size);
    std::copy_n(&whole[begin], count, &values[begin]);
    const std::span<std::byte> array = std::as_writable_bytes(std::span(values));
    const Ranks::Piece own{0, begin * sizeof(uint32_t), count * sizeof(uint32_t)};
    ranks.spread(Topic::State, {&array, 1}, {&own, 1});
    EXPECT_TRUE(values == whole);
  });
}

TEST(Ranks, RanksThatPartWaysFailAndDoNotWait) {
  EXPECT_THROW(on_ranks(3, [](Ranks& ranks) { ranks.meet(ranks.rank() == 1 ? Topic::State : Topic::Files); }),
               runtime::Error);
  EXPECT_THROW(on_ranks(3,
                        [](Ranks& ranks) {
                          for (int turn = 0; turn < ranks.rank(); ++turn) ranks.meet(Topic::State);
                        }),
               runtime::Error);
}

}  // namespace
}  // namespace nnm::testing
