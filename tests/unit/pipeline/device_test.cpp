// The kernel that a GPU runs, on an emulated one, against the interpreter on the host.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <regex>

#include "tests/support/run_model.h"
#include "tests/unit/pipeline/learning.h"
#include "tests/unit/pipeline/network.h"

namespace nnm::testing {
namespace {

constexpr double rounding = 1e-9;

/// The host has other random numbers for a steady background, and for synapses with delays of their own. A GPU keeps
/// its delays.
std::string comparable(std::string text) {
  if (text.find("delay = mod(") != std::string::npos)
    text = std::regex_replace(text, std::regex(R"(bernoulli\(0\.\d\))"), "(w > 0.6)");
  return std::regex_replace(std::regex_replace(text, std::regex(R"(\n\w+\.delay = .*)"), ""),
                            std::regex(R"(background\((.*)\) ->)"), "background(($1) * (1 + t / 1 s)) ->");
}

void expect_as_on_host(const std::string& text, uint64_t seed = 0, double tolerance = rounding, bool f32 = false) {
  SCOPED_TRACE(text);
  const Outcome expected = run_model(text, {.f32 = f32, .code = Code::Interpreted});
  const Outcome actual = run_model(text, {.f32 = f32, .code = Code::Interpreted, .device = seed});
  EXPECT_EQ(first_difference(expected, actual, tolerance), "");
}

class OnDevice : public ::testing::TestWithParam<int> {};

TEST_P(OnDevice, ANetworkMatchesTheHostToRounding) {
  const bool f32 = GetParam() % 3 == 0;
  expect_as_on_host(comparable(generate_network(GetParam(), !f32).text), GetParam(), f32 ? 1e-4 : rounding, f32);
}

TEST_P(OnDevice, StaticSynapsesGiveTheSameBitsInAnyOrderAndInShortRuns) {
  const GeneratedModel model = generate_network(GetParam());
  SCOPED_TRACE(model.text);
  const Outcome expected = run_model(comparable(model.text), {.code = Code::Interpreted, .device = 1});
  const Code code = GetParam() % 4 == 0 ? Code::Compiled : Code::Interpreted;
  EXPECT_EQ(first_difference(expected, run_model(comparable(model.text_in_short_runs), {.code = code, .device = 2})),
            "");
}

TEST_P(OnDevice, ARuleMatchesTheHostToRounding) {
  for (const int seed : {2 * GetParam(), 2 * GetParam() + 1}) {
    const LearningModel model = generate_learning(seed);
    expect_as_on_host(comparable(seed % 2 == 0 ? model.text : model.text_in_short_runs), seed);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, OnDevice, ::testing::Range(0, seed_count(12)));

constexpr const char* rate_units = R"(
  neuron Unit {
    state r = sin(index)
    input h
    r' = (tanh(h) - r + drive) / 2 ms
  }
  state drive = 0.1
  population a: Unit[21]
  population b: Unit[7]
)";

TEST(Device, RunsRateNetworks) {
  for (const char* wiring : {"by all; w = normal(0, 0.5)", "by all; w = 0.1", "by probability(0.4); w = uniform(-1, 1)",
                             "by indegree(3); w = 0.3; delay = 0.3 ms", "w = 0.2; delay = mod(pre.index, 4) * dt"})
    expect_as_on_host(
        fmt::format("{0} connect a.r -> b.h {{ {1} }}\n connect b.r -> a[2:].h {{ {1} }}\n"
                    "run 2 ms; drive = -0.3; a.r *= 0.5; run 1 ms; report a_r = a.r; report b_h = b.h",
                    rate_units, wiring));
}

TEST(Device, ReducesPopulationsWithinAStep) {
  for (const char* reduction : {"sum", "mean", "std", "min", "max", "argmin", "argmax"})
    expect_as_on_host(fmt::format(R"({}
        neuron Watcher {{ state x = 0; x' = ({}(a.r) + (if any(b.r > 0.8) or all(a.r < 0) then 1 else 0) - x) / 1 ms }}
        population watchers: Watcher[3]
        run 3 ms
        report x = watchers.x)",
                                  rate_units, reduction));
}

TEST(Device, MultipliesMatricesWithinAStep) {
  expect_as_on_host(std::string(rate_units) + R"(
      let mixing = normal(zeros(7, 21), 0.3)
      neuron Mixer {
        state x = 0
        x' = ((mixing @ a.r)[index] + (b.r @ mixing)[index] + sum(outer(a.r, b.r) @ mixing) - x) / 1 ms
      }
      population mixers: Mixer[7]
      run 1 ms; run 1 ms
      report x = mixers.x)");
}

TEST(Device, EndsARunWhenItsConditionHolds) {
  expect_as_on_host(std::string(rate_units) + R"(
      run 50 ms until max(abs(a.r - drive)) < 0.2
      report first = t
      run 1 ms until a[0].r > 5
      run 50 ms until b[1].r < 0.15
      report second = t
      report r = a.r)");
}

constexpr const char* spiking = R"(
  neuron Cell {
    state v = index / 40
    v' = (1.5 - v) / 3 ms
    spike when v > 1 { v = 0 }
  }
  population cells: Cell[37]
  connect link: cells -> cells.v { by probability(0.3); w = 1 / 64; delay = randint(0, 11) * dt }
)";

TEST(Device, WritesTheHostsRecordings) {
  const std::string text = std::string(spiking) + R"(
      run 1 ms
      record cells.spikes
      record some = cells[3:9].v every 0.3 ms
      run 4.1 ms
      record last = cells[36].v
      step
      run 3 ms)";
  const auto record = [&](const char* name, std::optional<uint64_t> device) {
    const std::filesystem::path folder = ::testing::TempDir() + fmt::format("nnm-{}-{}", name, getpid());
    std::filesystem::create_directories(folder);
    run_model(text, {.code = Code::Interpreted, .device = device, .output_folder = folder});
    std::map<std::string, std::string> files;
    for (const auto& file : std::filesystem::directory_iterator(folder))
      std::getline(std::ifstream(file.path()), files[file.path().filename()], '\0');
    std::filesystem::remove_all(folder);
    // The last digits depend on the order of sums.
    for (auto& [file, rows] : files) rows = std::regex_replace(rows, std::regex(R"((\.\d{7})\d+)"), "$1");
    return files;
  };
  const auto expected = record("host", {});
  EXPECT_EQ(expected.size(), 3);
  EXPECT_EQ(expected, record("device", 0));
}

TEST(Device, DropsTheSpikesOfWhatIsReset) {
  for (const char* population : {"cells", "others"})
    expect_as_on_host(fmt::format(R"({}
        population others: Cell[5]
        connect cells -> others.v {{ w = 1 / 32; delay = uniform(0.2 ms, 2 ms) }}
        run 3 ms; reset {}; run 3 ms
        report v = cells.v; report others_v = others.v)",
                                  spiking, population));
}

TEST(Device, TakesDelaysThatAreAssignedBeforeTheFirstRun) {
  expect_as_on_host(std::string(spiking) + "link.delay = link.pre * dt\nrun 8 ms\nreport v = cells.v");
}

TEST(Device, KeepsAWeightThatIsTinyBesideAnother) {
  expect_as_on_host(R"(
      neuron Counter { state total = 0 }
      population source: RegularSource[1] { period = 2 ms }
      population counters: Counter[2]
      connect source -> counters.total { w = if post.index == 0 then 1e6 else 1e-7; delay = 1 ms }
      run 10 ms
      report tiny = 1e7 * counters[1].total)");
}

TEST(Device, SeesTheArraysThatAProcedureIsGiven) {
  expect_as_on_host(R"(
      neuron Counter { state r = 0; on step { r += 1 } }
      population a: Counter[300]
      proc reach(goal) { run 10 ms until all(a.r >= goal) }
      reach(range(300) / 50)
      report first = t
      run 0.2 ms
      reach(a.r + 3)
      report second = t)");
}

TEST(Device, FailsAsTheHostDoes) {
  const auto message = [](const std::string& text, std::optional<uint64_t> device) -> std::string {
    try {
      return run_model(text, {.code = Code::Interpreted, .device = device}).printed;
    } catch (const Failure& failure) {
      return failure.what();
    }
  };
  for (const std::string& text :
       {std::string("neuron N { state x = 2 + floor(index / 9); on step { x = x^4 } }\npopulation p: N[30]\nrun 9 ms"),
        std::string(spiking) + "plasticity Grow { on pre { w = w * 1e200 } }\n"
                               "connect cells[5] -> cells.v { w = 1e-300; delay = 1 ms; with Grow }\nrun 1 s",
        std::string(rate_units) + "run 9 ms until a[round(t / dt)].r > 9"}) {
    SCOPED_TRACE(text);
    const std::string expected = message(text, {});
    ASSERT_NE(expected.find("error"), std::string::npos);
    // The host does not say when a condition failed.
    EXPECT_TRUE(message(text, 0).starts_with(expected.substr(0, expected.find(" [")))) << expected << message(text, 0);
  }
}

TEST(Device, RefusesWhatItCannotRun) {
  for (const char* rest : {"run 1 ms; save \"state.nnmc\"", "run 1 ms; link.delay = 1 ms; run 1 ms",
                           "record middle = median(cells.v)\nrun 1 ms", "record link.w\nrun 1 ms",
                           "record cells.spikes\nrun 1 s until sum(cells.spikes.times) > 9 ms"})
    EXPECT_EQ(error_kind(std::string(spiking) + rest, {.device = 0}), "not-on-gpu") << rest;
  const char* coded = "connect coded: cells -> cells.v { via Depressing; w = 0.01; delay = 1 ms }\n";
  EXPECT_EQ(error_kind(spiking + std::string(coded) + "run 1 ms; coded.delay = 2 ms; run 1 ms", {.device = 0}),
            "not-on-gpu");
  expect_as_on_host(spiking + std::string(coded) + "coded.delay = 2 ms; run 6 ms; report v = cells.v");
}

}  // namespace
}  // namespace nnm::testing
