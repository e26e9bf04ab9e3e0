#include <gtest/gtest.h>
#include <sys/resource.h>

#include <bit>
#include <boost/random/mersenne_twister.hpp>
#include <cmath>
#include <csignal>

#include "runtime/clock.h"
#include "tests/unit/runtime/rig.h"

namespace nnm::runtime::testing {
namespace {

std::string written(double value, const Unit& unit = {}) {
  std::array<char, number_room> text{};
  return {text.data(), write_real(text.data(), value, unit)};
}

Cells firing_every(int64_t size, int64_t period) {
  return {.size = size, .fires = [period](int64_t neuron, int64_t step) { return (step + neuron) % period == 0; }};
}

TEST(Decimal, UnitsMoveThePoint) {
  EXPECT_EQ(written(-0.06, {"mV", -3}), "-60");
  EXPECT_EQ(written(0.0003, {"ms", -3}), "0.3");
  EXPECT_EQ(written(1.62e-3, {"mV", -3}), "1.62");
  EXPECT_EQ(written(90, {"minute", 0, 60}), "1.5");
  EXPECT_EQ(written(6.3 + 273.15, {"degC", 0, 1, 273.15}), "6.3");
  EXPECT_EQ(written(-0.0), "0");
  EXPECT_EQ(written(0.00012), "0.00012");
  EXPECT_EQ(written(1e-9), "1e-09");
  EXPECT_EQ(written(-1.25e300), "-1.25e+300");
  EXPECT_EQ(written(-HUGE_VAL), "-inf");
  EXPECT_EQ(written(NAN), "nan");
  EXPECT_EQ(in_unit(1.1e-9, {"nS", -9}), 1.1);
}

TEST(Decimal, EveryNumberReadsBack) {
  boost::random::mt19937_64 random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const double value =
        trial % 2 == 0 ? std::bit_cast<double>(random()) : std::ldexp(scatter(trial), trial % 100 - 30);
    if (!std::isfinite(value)) continue;
    ASSERT_EQ(std::strtod(written(value).c_str(), nullptr), value);
  }
}

TEST(Decimal, ASingleIsWrittenAsItsShortestDecimal) {
  boost::random::mt19937_64 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(random()));
    std::array<char, number_room> text{};
    // Above this, the library writes a whole number in full.
    if (std::abs(value) > 1e7) continue;
    ASSERT_EQ(std::string(text.data(), write_single(text.data(), value, {"mV", -3})),
              written(shorten_single(value), {"mV", -3}));
  }
}

TEST(Decimal, ThePointFallsAnywhereAmongAnyNumberOfDigits) {
  const std::string all = "12345678912345678912";
  for (int count = 1; count <= std::ssize(all); ++count) {
    const std::string digits = all.substr(0, count);
    for (int point = 1; point <= 16; ++point) {
      std::array<char, number_room> text{};
      EXPECT_EQ(std::string(text.data(), write_decimal(text.data(), {std::stoull(digits), point - count})),
                point < count ? std::string(digits).insert(point, ".") : digits + std::string(point - count, '0'));
    }
  }
}

TEST(Clock, TimesAreWhatAModellerWrites) {
  const Unit unit{"ms", -3};
  EXPECT_EQ(Clock(0.1 * ms, unit).time(3), 0.0003);
  EXPECT_EQ(Clock(std::nextafter(1e-4, 1), unit).show_time(123), "12.3 ms");
  EXPECT_EQ(Clock(0.025 * ms, unit).show_time(4'294'967'301), "107374182.525 ms");
  EXPECT_EQ(Clock(ms / 3, unit).show_time(9), "3 ms");
  EXPECT_EQ(Clock(20, {}).show_time(5), "100");
  const Clock irrational(std::sqrt(2e-8), unit);
  EXPECT_EQ(irrational.time(1), std::sqrt(2e-8));
  EXPECT_EQ(irrational.numerator(), std::floor(irrational.numerator()));
}

TEST(Recording, SpikesAreSortedFilteredAndKept) {
  Rig rig;
  rig.use_folder();
  const uint32_t cells = rig.add(firing_every(5, 2));
  rig.program.populations[cells].keeps_spikes = true;
  rig.program.recordings[rig.add_spike_recording(cells, "some")].indices = rig.add_integers({3, 0, 1});
  rig.execute([&] {
    rig.run(1);
    rig.record(0);
    rig.record(0);
    rig.run(2);
    ASSERT_EQ(rig.serve(Service::SpikeCount, {{.integer = cells}}).integer, 3);
    const auto read = [&](int64_t wants_times) {
      const auto* values = static_cast<const double*>(
          rig.serve(Service::ReadSpikes, {{.integer = cells}, {.integer = wants_times}}).pointer);
      return std::vector(values, values + 3);
    };
    EXPECT_EQ(read(1), (std::vector{0.0002, 0.0003, 0.0003}));
    EXPECT_EQ(read(0), (std::vector{0.0, 1.0, 3.0}));
  });
  EXPECT_EQ(rig.file("some.csv"), "time_ms,index\n0.2,0\n0.3,1\n0.3,3\n");
  EXPECT_EQ(rig.simulation().files(), std::vector<std::string>{"some.csv"});
  EXPECT_EQ(rig.simulation().statistics().spikes, 7);
}

TEST(Recording, ReplayAddsToTheLastStepInOrder) {
  Rig rig;
  rig.use_folder();
  const uint32_t source = rig.add_replay(2, {1, 1 * ms}, {0, 1});
  rig.add_spike_recording(source, "spikes");
  rig.execute([&] {
    rig.record(0);
    rig.run(10);
    rig.set_times(source, {1 * ms, 1});
    rig.run(1);
  });
  EXPECT_EQ(rig.file("spikes.csv"), "time_ms,index\n1,0\n1,1\n");
}

TEST(Recording, ValuesBeginWithTheStateThatTheRunBeginsWith) {
  Rig rig;
  rig.use_folder();
  const uint32_t cells = rig.add(Cells{.size = 3, .drive = 0.25});
  rig.add_voltage_recording(cells, {0, 2}, 2);
  rig.add_voltage_recording(cells, {1}, 2);
  rig.execute([&] {
    rig.run(1);
    rig.record(0);
    static_cast<double*>(rig[rig.program.populations[cells].fields[0].slot].pointer)[2] = -0.06;
    rig.run(3);
    rig.run(1);
    rig.record(1);
  });
  EXPECT_EQ(rig.file("v.csv"), "time_ms,v[0] (mV),v[2] (mV)\n0.1,250,-60\n0.3,750,440\n0.5,1250,940\n");
  EXPECT_EQ(rig.file("v.2.csv"), "time_ms,v[1] (mV)\n0.5,1250\n");
}

TEST(Recording, ScalarsMatricesAndPlainTime) {
  Rig rig;
  rig.use_folder();
  rig.dt = 1;
  rig.program.time_unit = {};
  const KernelIndex nothing = rig.add_kernel([](Slot*, double*) { return 0; });
  const SlotIndex interval = rig.add_slot({.integer = 1});
  rig.program.recordings = {
      {.name = "x", .column = "=x", .sample = nothing, .values = rig.add_real(2), .interval = interval},
      {.name = "../w",
       .column = "w",
       .sample = nothing,
       .values = rig.add_reals({1, 2}, {}, {1, 2}),
       .interval = interval}};
  rig.execute([&] {
    rig.record(0);
    rig.record(1);
    rig.run(1);
  });
  EXPECT_EQ(rig.file("x.csv"), "time,'=x\n0,2\n1,2\n");
  EXPECT_EQ(rig.file("_.._w.csv"), "time,\"w[0,0]\",\"w[0,1]\"\n0,1,2\n1,1,2\n");
}

TEST(Recording, AFileThatCannotGrowIsAnErrorAndKeepsWholeSteps) {
  for (const int64_t steps : {10, 10'000}) {
    Rig rig;
    rig.use_folder();
    rig.options.threads = 2;
    rig.add_spike_recording(rig.add(firing_every(200, 1)), "spikes");
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{2001, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const Error error = rig.error_of([&] {
      rig.record(0);
      rig.run(steps);
    });
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    EXPECT_EQ(error.kind, "cannot-write");
    EXPECT_NE(std::string(error.what()).find("spikes.csv"), std::string::npos);
    EXPECT_TRUE(rig.file("spikes.csv").ends_with("\n0.1,199\n"));
  }
}

TEST(Recording, AMissingFolderIsAnError) {
  Rig rig;
  rig.use_folder();
  std::filesystem::remove(rig.options.output_folder);
  rig.add_spike_recording(rig.add(Cells{}), "spikes");
  EXPECT_EQ(rig.error_of([&] { rig.record(0); }).kind, "cannot-write");
}

TEST(Text, ShowsValuesWithTheirUnits) {
  Rig rig;
  std::string printed;
  rig.options.on_print = [&](std::string_view text) { printed = text; };
  rig.program.texts = {{{"", rig.add_real(-0.06123456789, {"mV", -3})},
                        {"; ", rig.add_real(2.0 / 3), ".2f"},
                        {"; ", Operand{rig.add_slot({.integer = 12'345'678'901}), Operand::Type::Int}},
                        {"; ", Operand{rig.add_slot({.integer = 1}), Operand::Type::Bool}},
                        {"; ", rig.add_reals({1, 2, 3, 4}, {"Hz"}, {2, 2})},
                        {"; ", rig.add_integers({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10})},
                        {"; ", rig.add_reals({})}},
                       {{"too low"}}};
  const Error error = rig.error_of([&] {
    rig.serve(Service::Print, {{.integer = 0}});
    rig.serve(Service::Fail, {{.integer = 1}, {.integer = 4}});
  });
  EXPECT_EQ(printed, "-61.2346 mV; 0.67; 12345678901; true; [[1, 2], [3, 4]] Hz; [0, 1, 2, ..., 8, 9, 10]; []");
  EXPECT_STREQ(error.what(), "too low");
  EXPECT_EQ(error.site, 4);
}

TEST(Text, AReportMadeAgainReplacesTheFirst) {
  Rig rig;
  const Operand voltage = rig.add_real(0, {"mV", -3});
  rig.program.reports = {{{{"v"}}, voltage}, {{{"other"}}, voltage}};
  rig.execute([&] {
    rig.serve(Service::Report, {{.integer = 0}});
    rig.serve(Service::Report, {{.integer = 1}});
    rig[voltage.slot].real = -0.0611;
    rig.serve(Service::Report, {{.integer = 0}});
  });
  const std::vector<Result>& reports = rig.simulation().reports();
  ASSERT_EQ(reports.size(), 2);
  EXPECT_EQ(reports[0].name, "v");
  EXPECT_EQ(reports[0].values[0].real, -61.1);
  EXPECT_EQ(reports[0].text, "-61.1 mV");
}

}  // namespace
}  // namespace nnm::runtime::testing
