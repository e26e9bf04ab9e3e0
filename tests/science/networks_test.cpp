// The example networks against rates and CVs measured with Brian2. A band is about four standard deviations between
// seeds on each side.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "tests/science/expectations.h"

namespace nnm::testing {
namespace {

struct Band {
  double low, high;
};

struct Benchmark {
  const char* name;
  const char* duration;
  Band rate, cv;
  /// The control puts the second text in place of the first, which weakens inhibition.
  const char* inhibition;
  const char* weaker;
};

const Benchmark benchmarks[]{
    {"cuba", "10 s", {4.8, 6.4}, {0.70, 0.77}, "w = -9 mV", "w = -6 mV"},
    {"coba", "10 s", {13.8, 20.6}, {1.56, 1.80}, "w = 5.1", "w = 2"},
    {"cobahh", "2 s", {21, 50}, {1.87, 2.55}, "w = 67 nS", "w = 30 nS"},
    {"brunel", "2 s", {36.8, 38.3}, {0.41, 0.445}, "g = 5 ", "g = 4.5 "},
};

/// The mean, over the cells with at least five spikes, of the deviation of their intervals over their mean.
double coefficient_of_variation(const Values& times, const Values& indices) {
  struct Train {
    double intervals = -1, last = 0, sum = 0, squares = 0;
  };
  std::vector<Train> trains(static_cast<size_t>(std::ranges::max(indices)) + 1);
  for (size_t spike = 0; spike < times.size(); ++spike) {
    Train& train = trains[static_cast<size_t>(indices[spike])];
    const double interval = ++train.intervals > 0 ? times[spike] - train.last : 0;
    train.last = times[spike];
    train.sum += interval;
    train.squares += interval * interval;
  }
  std::erase_if(trains, [](const Train& train) { return train.intervals < 4; });
  double total = 0;
  for (const Train& train : trains)
    total += std::sqrt(std::max(0.0, train.squares * train.intervals / (train.sum * train.sum) - 1));
  return total / static_cast<double>(trains.size());
}

std::string example(const Benchmark& benchmark) {
  return project_file(std::string("examples/networks/") + benchmark.name + ".nnm");
}

/// The reference drew each cell's sources with repeats. Without them, the CV of `brunel` is about 0.02 lower.
std::string as_in_the_reference(std::string model) {
  for (const std::string rule : {"indegree(1000", "indegree(250"})
    boost::replace_all(model, rule + ")", rule + ", repeats = true)");
  return model;
}

struct Verdict {
  ::testing::AssertionResult rate, cv;
};

Verdict judge(const Benchmark& benchmark, const std::string& model, bool f32) {
  const Outcome outcome = run_model(model + "report times = cells.spikes.times\nreport indices = cells.spikes.indices",
                                    {.settings = {std::string("duration=") + benchmark.duration}, .f32 = f32});
  const double cv = coefficient_of_variation(outcome.array("times"), outcome.array("indices"));
  return {is_between(outcome["rate"], benchmark.rate.low, benchmark.rate.high),
          is_between(cv, benchmark.cv.low, benchmark.cv.high)};
}

std::ostream& operator<<(std::ostream& out, const Benchmark& benchmark) { return out << benchmark.name; }

class Network : public ::testing::TestWithParam<Benchmark> {};

TEST_P(Network, FallsInTheBandsInBothPrecisions) {
  const std::string written = example(GetParam()), reference = as_in_the_reference(written);
  for (const bool f32 : {false, true}) {
    SCOPED_TRACE(f32 ? "f32" : "f64");
    const Verdict verdict = judge(GetParam(), reference, f32);
    EXPECT_TRUE(verdict.rate);
    EXPECT_TRUE(verdict.cv);
    if (written == reference) continue;
    EXPECT_TRUE(judge(GetParam(), written, f32).rate);
  }
}

TEST_P(Network, LeavesThemWithWeakerInhibition) {
  std::string model = as_in_the_reference(example(GetParam()));
  boost::replace_first(model, GetParam().inhibition, GetParam().weaker);
  const Verdict verdict = judge(GetParam(), model, true);
  EXPECT_FALSE(verdict.rate);
  EXPECT_FALSE(verdict.cv);
}

INSTANTIATE_TEST_SUITE_P(Examples, Network, ::testing::ValuesIn(benchmarks), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace nnm::testing
