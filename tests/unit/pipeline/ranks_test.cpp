// Generated models give the bits of one process on any number of ranks.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <fstream>
#include <numeric>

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

INSTANTIATE_TEST_SUITE_P(Seeds, OnRanks, ::testing::Range(0, seed_count(6)));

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
