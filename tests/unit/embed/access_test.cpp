// What a host can do with a model.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "tests/unit/embed/helpers.h"

namespace nnm::testing {
namespace {

constexpr const char* membrane = R"(
  param c = 1 pF
  param g = 1 nS
  neuron Cell { param i = 0 pA; state v = 0 mV; v' = (i - g * v) / c }
  population cells: Cell[3]
)";

TEST(Diagnostics, HavePlacesKindsAndAdvice) {
  try {
    Model::from_text("param tau = 1 ms\nreport a = tau + 1 mV\nreport b = tua");
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.status, NNM_MODEL_ERROR);
    ASSERT_EQ(error.diagnostics.size(), 2);
    EXPECT_EQ(error.diagnostics[0].kind, "unit-mismatch");
    const Error::Diagnostic& second = error.diagnostics[1];
    EXPECT_EQ(std::tie(second.file, second.line, second.column, second.help),
              std::tuple("<text>", 3, 12, "did you mean `tau`?"));
    EXPECT_EQ(error.what(), error.diagnostics[0].text + second.text);
  }
}

TEST(Diagnostics, MistakesInCallsAreRefused) {
  nnm_model* model = nullptr;
  EXPECT_EQ(nnm_open(NNM_INTERFACE_VERSION + 1, "<text>", "", nullptr, &model), NNM_USAGE_ERROR);
  EXPECT_STREQ(nnm_last_error()->diagnostics[0].kind, "version-mismatch");
  EXPECT_EQ(nnm_compile_text("", nullptr, nullptr), NNM_USAGE_ERROR);
  EXPECT_EQ(nnm_step(nullptr, 1), NNM_USAGE_ERROR);
  EXPECT_EQ(nnm_read(nullptr, nullptr, 0), NNM_USAGE_ERROR);
  EXPECT_EQ(failure_of([] { Model::built(); }), "2 not-built");
  EXPECT_EQ(failure_of([] { Model::from_file("/absent/model.nnm"); }), "1 cannot-read");
  EXPECT_EQ(failure_of([] { simulate(membrane, {.exposed = {"cells.x"}}); }), "2 unknown-member");
  EXPECT_EQ(failure_of([] { simulate(membrane, {}, {.output_folder = "/absent"}); }), "2 bad-option");

  Simulation simulation = simulate(membrane);
  EXPECT_EQ(failure_of([&] { simulation.variable("cells.x"); }), "2 unknown-name");
  EXPECT_EQ(failure_of([&] { simulation.variable("cells.v", "pA"); }), "2 unit-mismatch");
  EXPECT_EQ(failure_of([&] { simulation.variable("cells.v", ""); }), "2 unit-mismatch");
  for (const char* unit : {"volts", "2*mV", "mV+mV", "mV^x"})
    EXPECT_EQ(failure_of([&] { simulation.variable("cells.v", unit); }), "2 unknown-unit") << unit;
  EXPECT_EQ(failure_of([&] { simulation.variable("cells.i").write(1); }), "2 not-writable");
  EXPECT_EQ(failure_of([&] { simulation.variable("cells.v").write(Values{1, 2}); }), "2 wrong-shape");
  EXPECT_EQ(failure_of([&] { simulation.variable("cells.v").value(); }), "2 wrong-shape");
  for (const double seconds : {-1.0, 1e300, double{NAN}})
    EXPECT_EQ(failure_of([&] { simulation.run(seconds); }), "2 bad-duration");
  simulation.step();
  EXPECT_EQ(read(simulation, "cells.v"), Values(3, 0));
}

TEST(Models, ListWhatTheyHold) {
  const Model model = Model::from_text(std::string(network) + "record cells.spikes\nproc rest() { reset cells }",
                                       {.functions = {"sense() -> pA"}, .code = NNM_INTERPRETED});
  std::map<std::pair<nnm_kind, std::string>, nnm_item> items;
  for (const nnm_item& item : model.items()) items[{item.kind, item.name}] = item;
  EXPECT_STREQ(items.at({NNM_PARAMETER, "drive"}).unit, "pA");
  EXPECT_STREQ(items.at({NNM_POPULATION, "cells"}).text, "Lif");
  EXPECT_TRUE(items.contains({NNM_CONNECTION, "plastic"}));
  EXPECT_TRUE(items.at({NNM_VARIABLE, "cells.v"}).is_writable);
  EXPECT_FALSE(items.at({NNM_VARIABLE, "plastic.Stdp.x"}).is_writable);
  EXPECT_EQ(items.at({NNM_VARIABLE, "cells.spike_count"}).type, NNM_INT);
  EXPECT_EQ(items.at({NNM_VARIABLE, "fixed.w"}).rank, 1);
  EXPECT_TRUE(items.contains({NNM_PROCEDURE, "rest"}));
  EXPECT_TRUE(items.contains({NNM_FUNCTION, "sense"}));
  EXPECT_TRUE(items.contains({NNM_OUTPUT, "cells.spikes.csv"}));
  EXPECT_TRUE(items.contains({NNM_SOURCE, "<text>"}));
}

TEST(Units, PrefixesSurviveTheBoundary) {
  const Model model = Model::from_text(membrane, {.exposed = {"cells.i"}});
  const auto charge = [&](const std::vector<Setting>& settings, double current, const char* unit) {
    Simulation simulation(model, {.settings = settings});
    simulation.variable("cells.i", unit).write(current);
    simulation.run(0.01);
    EXPECT_NEAR(read(simulation, "cells.v", "V")[0] * 1000, 12.642411176571154, 1e-11);
    return read(simulation, "cells.v", "mV")[2];
  };
  EXPECT_NEAR(charge({{"c", 100.0, "pF"}, {"g", 10.0, "nS"}}, 200, "pA"), 12.642411176571154, 1e-11);
  EXPECT_NEAR(charge({{"c", 0.1, "nF"}, {"g", 0.01, "µS"}}, 0.2, "nA"), 12.642411176571154, 1e-11);
  EXPECT_NEAR(charge({{"c", "0.1 nF"}, {"g", 0.01, "1/Mohm"}}, 200, "nS * mV"), 12.642411176571154, 1e-11);
  EXPECT_EQ(failure_of([&] { charge({{"c", 100.0}}, 0, "pA"); }), "2 unit-mismatch");
  EXPECT_EQ(failure_of([&] { charge({{"d", 100.0}}, 0, "pA"); }), "2 unknown-parameter");

  Simulation warm = simulate("state heat = 20 degC");
  warm.variable("heat", "K").write(300);
  EXPECT_NEAR(warm.variable("heat").value(), 26.85, 1e-12);
}

TEST(Units, APrefixDividesExactly) {
  Simulation simulation = simulate("state x = [0 V]");
  std::mt19937_64 random(1);
  Values given{0, INFINITY, -INFINITY};
  while (given.size() < 100'000)
    given.push_back(
        std::ldexp(static_cast<double>(static_cast<int64_t>(random())), static_cast<int>(random() % 200) - 160));
  for (const auto& [unit, divisor] :
       {std::pair{"cV", 1e2}, {"mV", 1e3}, {"uV", 1e6}, {"nV", 1e9}, {"pV", 1e12}, {"fV", 1e15}}) {
    simulation.variable("x", unit).write(given);
    Values expected = given;
    for (double& value : expected) value /= divisor;
    EXPECT_TRUE(read(simulation, "x", "V") == expected) << unit;
  }
}

TEST(Settings, CanChangeSizesStructureAndArrays) {
  const Model model = Model::from_text(R"(
    param depth = 1
    param currents = [0 pA]
    param table = zeros([1, 1])
    for k in 0..depth { population layer[k]: Lif[size(currents)] { i_dc = currents * (k + 1) } })");
  Simulation simulation(model, {.settings = {{"depth", 3.0},
                                             {"currents", Array({0.5, 0.25}), "nA"},
                                             {"table", Array({1, 2, 3, 4, 5, 6}, {2, 3})}}});
  const Values currents = read(simulation, "layer[2].i_dc", "pA");
  ASSERT_EQ(currents.size(), 2);
  EXPECT_DOUBLE_EQ(currents[0], 1500);
  EXPECT_DOUBLE_EQ(currents[1], 750);
  EXPECT_EQ(simulation.variable("table").read().shape, (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(Simulation(model).summary().neurons, 1);
  EXPECT_EQ(failure_of([&] { Simulation(model, {.settings = {{"table", Array({1, 2}, {2, 3})}}}); }), "2 wrong-shape");
}

TEST(Variables, PartsMatricesAndTypes) {
  Simulation simulation = simulate(R"(
    state count: int = 0
    state open: bool = false
    state samples = zeros(0)
    population a: InputUnit[3]
    population b: LinearUnit[2]
    connect link: a.r -> b.h { w = 0 })",
                                   {.exposed = {"link.w", "a.r", "a[1:].r", "sum(b.r)"}});
  simulation.variable("link.w").write(Values{1, 2, 3, 4, 5, 6});
  simulation.variable("a.r").write(1);
  simulation.variable("a[1 : ].r").write(Values{10, 100});
  EXPECT_EQ(read(simulation, "b.r"), (Values{321, 654}));
  EXPECT_EQ(simulation.variable("link.w").read().shape, (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(failure_of([&] { simulation.variable("link.w").write(Values{1, 2, 3}); }), "2 wrong-shape");
  simulation.variable("link.w").write(2);
  EXPECT_EQ(simulation.variable("sum(b.r)").value(), 444);

  simulation.variable("count").write(7);
  EXPECT_EQ(failure_of([&] { simulation.variable("count").write(0.5); }), "2 not-whole");
  EXPECT_EQ(simulation.variable("count").value(), 7);
  simulation.variable("open").write(3);
  EXPECT_EQ(simulation.variable("open").value(), 1);
  EXPECT_EQ(read(simulation, "samples"), Values{});
  simulation.variable("samples").write(Values{4, 5});
  EXPECT_EQ(read(simulation, "samples"), (Values{4, 5}));
}

TEST(Variables, OneValueFillsAGlobalArray) {
  Simulation simulation = simulate(R"(
    state x = zeros(3)
    state none = zeros(0)
    population source: Replay[1] { times = [1 ms, 2 ms] })",
                                   {.exposed = {"x[1:]"}});
  simulation.variable("x").write(7);
  simulation.variable("x[1:]").write(8);
  EXPECT_EQ(read(simulation, "x"), (Values{7, 8, 8}));
  simulation.variable("x").write({1.0, 2.0});
  EXPECT_EQ(read(simulation, "x"), (Values{1, 2}));
  simulation.variable("none").write(7);
  EXPECT_EQ(read(simulation, "none"), Values{7});
  simulation.variable("source.times", "s").write(5);
  EXPECT_EQ(read(simulation, "source.times", "s"), Values{5});
}

TEST(Variables, HaveNoValueUntilTheirStatementRuns) {
  const std::string text = R"(
    param fails = false
    state kept = 1
    let fixed = 3
    var gain = 2
    let table = ones(2) * gain
    neuron Reader { state x = 0; on step { x = table[index] } }
    population readers: Reader[2]
    kept = 4
    assert not fails
    let late = gain + 1
    proc inner() { return gain }
    proc outer() { return inner() * fixed }
    proc wait() { step }
    proc plain() { var own = kept; own += fixed; return own })";
  Simulation simulation = simulate(text, {.exposed = {"late * 2"}});
  const std::vector<std::function<void()>> uses{[&] { read(simulation, "gain"); },
                                                [&] { read(simulation, "late*2"); },
                                                [&] { simulation.variable("gain").write(2); },
                                                [&] { simulation.call("outer"); },
                                                [&] { simulation.call("wait"); },
                                                [&] { simulation.step(); }};
  for (const auto& use : uses) EXPECT_EQ(failure_of(use), "2 used-too-early");
  EXPECT_NE(std::string(nnm_last_error()->text).find("`table` is used before"), std::string::npos);
  EXPECT_EQ(simulation.call("plain").values, Values{4});
  simulation.execute();
  for (const auto& use : uses) EXPECT_EQ(failure_of(use), "none");
  EXPECT_EQ(simulation.call("outer").values, Values{6});

  Simulation stopped = simulate(text, {.settings = {{"fails", "true"}}});
  EXPECT_EQ(failure_of([&] { stopped.execute(); }), "3 assertion-failed");
  EXPECT_EQ(read(stopped, "gain"), Values{2});
  EXPECT_EQ(failure_of([&] { read(stopped, "late"); }), "2 used-too-early");
}

TEST(Runs, EndAlikeHoweverTheyAreDivided) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    Simulation simulation = simulate(membrane);
    // In hundredths of a millisecond, so that halves of a step occur.
    int64_t total = 0;
    for (int part = 0; part < 200; ++part) {
      const auto length = static_cast<int64_t>(random() % 30);
      simulation.run(static_cast<double>(length) / 1e5);
      total += length;
      ASSERT_EQ(std::llround(simulation.time() * 1e4), (total + 5) / 10) << seed << " " << part;
    }
  }
}

/// A host's writes, steps and reads give the bits that the same statements give.
TEST(Variables, AHostMatchesStatements) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    const std::vector<std::string> paths{"cells.v", "cells.i_dc", "plastic.w", "fixed.w", "cells[10:30].tau_m"};
    const std::vector<std::pair<double, const char*>> values{
        {-60, "mV"}, {400, "pA"}, {1, "mV"}, {-1, "mV"}, {8, "ms"}};
    Simulation host = simulate(network, {.exposed = paths}, {.seed = seed});
    std::string statements;
    for (int action = 0; action < 8; ++action) {
      const size_t which = random() % paths.size();
      const auto steps = static_cast<int64_t>(random() % 150);
      const double value = values[which].first - static_cast<double>(random() % 4) / 4;
      host.variable(paths[which], values[which].second).write(value);
      host.step(steps);
      read(host, random() % 2 == 0 ? "plastic.w" : "plastic.x");
      statements += paths[which] + " = " + std::to_string(value) + values[which].second + "\nstep " +
                    std::to_string(steps) + "\n";
    }
    Simulation file = simulate(network + statements, {.exposed = paths}, {.seed = seed});
    file.execute();
    EXPECT_GT(file.summary().spikes, 0);
    for (const char* path : {"cells.v", "cells.spike_count", "plastic.w"})
      EXPECT_EQ(read(host, path), read(file, path)) << path << " after\n" << statements;
  }
}

TEST(Spikes, GoInAndComeOutInOrder) {
  Simulation simulation = simulate(R"(
    population source: Replay[3] { times = [0 ms, 1 ms]; indices = [1, 2] }
    neuron Counter { state n = 0 }
    neuron Echo { state n = 0; spike when n > 0 { n = 0 } }
    synapse Double { on pre { send 2 * w } }
    population counters: Counter[3]
    population echoes: Echo[3]
    connect source -> counters.n { by one_to_one; w = 1 }
    connect source -> counters.n { by one_to_one; via Double; w = 10 }
    connect source -> echoes.n { by one_to_one; w = 1; delay = 2 ms })");
  EXPECT_EQ(failure_of([&] { simulation.take_spikes("source"); }), "2 not-listening");
  EXPECT_EQ(failure_of([&] { simulation.inject("echoes", std::array{0}); }), "2 wrong-kind");
  EXPECT_EQ(failure_of([&] { simulation.inject("source", {0, 3}); }), "2 out-of-bounds");
  simulation.listen("source");
  simulation.listen("echoes");
  simulation.inject("source", {2, 0, 2});
  EXPECT_EQ(read(simulation, "counters.n"), (Values{21, 21, 42}));
  simulation.run(0.001);
  simulation.inject("source", std::array{0});
  simulation.run(0.01);
  const auto taken = [&](const char* population) {
    const Spikes spikes = simulation.take_spikes(population);
    return std::pair(Values(spikes.times.begin(), spikes.times.end()),
                     Values(spikes.neurons.begin(), spikes.neurons.end()));
  };
  EXPECT_EQ(taken("source"), std::pair(Values{0, 0, 0, 0, 0.001, 0.001}, Values{0, 1, 2, 2, 0, 2}));
  EXPECT_EQ(taken("echoes"), std::pair(Values{0.002, 0.002, 0.002, 0.003, 0.003}, Values{0, 1, 2, 0, 2}));
  EXPECT_EQ(taken("echoes").first, Values{});
  EXPECT_EQ(read(simulation, "source.spike_count"), (Values{2, 1, 3}));
  EXPECT_EQ(read(simulation, "counters.n"), (Values{42, 21, 63}));
}

TEST(Spikes, AreThoseThatTheModelRecords) {
  Simulation simulation = simulate(R"(
    population cells: PoissonSource[3000] { rate = 300 Hz }
    record cells.spikes)",
                                   {.exposed = {"cells.spikes.times", "cells.spikes.indices"}}, {.threads = 3});
  simulation.execute();
  simulation.listen("cells");
  simulation.run(0.02);
  const Spikes spikes = simulation.take_spikes("cells");
  EXPECT_GT(spikes.times.size(), 10000);
  EXPECT_EQ(Values(spikes.times.begin(), spikes.times.end()), read(simulation, "cells.spikes.times", "s"));
  EXPECT_EQ(Values(spikes.neurons.begin(), spikes.neurons.end()), read(simulation, "cells.spikes.indices"));
}

TEST(Procedures, TakeAndGiveArraysWithUnits) {
  Simulation simulation = simulate(R"(
    neuron Cell { state v = 0 mV; proc kick(by) { v += by } }
    population cells: Cell[2]
    proc mix(matrix, times: int, extra = 1 mV) { cells.v = times * (matrix @ cells.v) + extra; return cells.v }
    proc wait() { run 2 ms }
    proc check() { assert t < 1 ms, "too late" })",
                                   {.exposed = {"mix(1[:, :], times = 1)", "cells.kick(V)"}});
  EXPECT_TRUE(simulation.call("cells.kick", {0.5}).values.empty());
  const Result mixed = simulation.call("mix", {Array({1, 2, 3, 4}, {2, 2}), 2.0});
  EXPECT_EQ(mixed.unit, "mV");
  EXPECT_NEAR(mixed.values.at(1), 7001, 1e-9);
  EXPECT_EQ(failure_of([&] { simulation.call("mix", {1.0}); }), "2 bad-arguments");
  EXPECT_EQ(failure_of([&] { simulation.call("mix", {Array({1, 2}), 2.0}); }), "2 wrong-shape");
  simulation.call("wait");
  EXPECT_EQ(simulation.time(), 0.002);
  EXPECT_EQ(failure_of([&] { simulation.call("check"); }), "3 assertion-failed");
  EXPECT_EQ(failure_of([&] { simulation.step(); }), "2 not-running");
  EXPECT_NE(std::string(nnm_last_error()->text).find("restore"), std::string::npos);
  EXPECT_NEAR(read(simulation, "cells.v")[0], 3001, 1e-9);
}

TEST(Functions, ReplaceProceduresAndConvertUnits) {
  const Model model =
      Model::from_text(R"(
    population cells: Lif[2]
    proc sense(time) { return [0 pA, 0 pA] }
    for trial in 0..3 { run 1 ms; cells.i_dc = sense(t); show(cells.i_dc); tick() }
    report gain = gain())",
                       {.functions = {"sense(ms) -> nA[size(cells)]", "show(pA[:])", "tick()", "gain() -> 1"}});
  Simulation simulation(model);
  Values shown;
  int ticks = 0;
  simulation.define("sense", [](auto arguments, auto result) { result[1] = arguments[0].values[0]; });
  simulation.define("show",
                    [&](auto arguments, auto) { shown.push_back(std::round(Array(arguments[0]).values.at(1))); });
  simulation.define("tick", [&](auto, auto) { ++ticks; });
  simulation.define("gain", [&](auto, auto result) {
    EXPECT_EQ(failure_of([&] { simulation.step(); }), "2 busy");
    result[0] = simulation.time();
  });
  simulation.execute();
  EXPECT_EQ(shown, (Values{1000, 2000, 3000}));
  EXPECT_EQ(ticks, 3);
  EXPECT_EQ(simulation.summary().reports.at(0).values, Values{0.003});
  EXPECT_EQ(failure_of([&] { simulation.execute(); }), "2 executed-twice");

  EXPECT_EQ(failure_of([&] { Simulation(model).execute(); }), "3 undefined-function");
  Simulation throwing(model);
  throwing.define("sense", [](auto, auto) { throw std::range_error("the sensor is broken"); });
  EXPECT_THROW(throwing.execute(), std::range_error);
  EXPECT_EQ(failure_of([] { simulate("move(1 pA)", {.functions = {"move(mV)"}}); }), "1 unit-mismatch");
  EXPECT_EQ(failure_of([] { simulate("move([1 mV])", {.functions = {"move(mV)"}}); }), "1 wrong-shape");
  EXPECT_EQ(failure_of([] { simulate("", {.functions = {"see() -> 1[:]"}}); }), "2 bad-signature");
  EXPECT_EQ(failure_of([] { simulate("", {.functions = {"see"}}); }), "2 bad-signature");
}

TEST(Outputs, RecordingsGoOnWhileTheHostSteps) {
  const auto folder = std::filesystem::path(::testing::TempDir()) / ("nnm_embed_" + std::to_string(getpid()));
  create_directories(folder);
  std::string told;
  {
    Simulation simulation = simulate("state x = 1 mV\nrecord x every 1 ms\nprint \"ready\"\nreport two = 2 * x", {},
                                     {.output_folder = folder,
                                      .on_print = [&](std::string_view line) { told += line; },
                                      .on_report = [&](const Result& report) { told += ", " + report.text; }});
    simulation.execute();
    simulation.run(0.001);
    simulation.variable("x").write(5);
    simulation.run(0.001);
    EXPECT_EQ(simulation.summary().files, std::vector<std::string>{"x.csv"});
  }
  std::ifstream file(folder / "x.csv");
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), "time_ms,x (mV)\n0,1\n1,1\n2,5\n");
  EXPECT_EQ(told, "ready, 2 mV");
  remove_all(folder);
}

TEST(Failure, ABadRateIsRefusedAgainAfterARestore) {
  Simulation simulation = simulate(R"(
    state drive = 1 kHz
    population cells: Lif[2]
    connect background(drive) -> cells.v { w = 0.1 mV }
    proc spoil() { drive = -1 Hz; step })");
  const std::string file = ::testing::TempDir() + "bad_rate.checkpoint";
  simulation.step();
  simulation.save(file);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_EQ(failure_of([&] { simulation.call("spoil"); }), "3 bad-rate");
    simulation.restore(file);
  }
  std::filesystem::remove(file);
}

TEST(Failure, AnArrayThatCannotGrowStaysAsItWas) {
  Simulation simulation = simulate(R"(
    state table = [1.5, 2.5]
    proc grow(size) { table = zeros(size) })",
                                   {.exposed = {"grow(1)"}});
  EXPECT_EQ(failure_of([&] { simulation.call("grow", {1e14}); }), "3 out-of-memory");
  EXPECT_EQ(read(simulation, "table"), (Values{1.5, 2.5}));
}

}  // namespace
}  // namespace nnm::testing
