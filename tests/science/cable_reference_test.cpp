// Seven cells against converged solutions from NEURON, which are in the folder NNM_TEST_DATA. The limits are about
// twice NEURON's own errors with the same method, grid and time step.
#include <fstream>

#include "tests/science/cables.h"

namespace nnm::testing {
namespace {

constexpr double dt = 0.025, unlimited = INFINITY;

struct SpikeErrors {
  double first, worst;
};

/// The parameter says whether the method is of second order.
class CableReference : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    const char* given = std::getenv("NNM_TEST_DATA");
    if (!given) GTEST_SKIP() << "NNM_TEST_DATA is not set";
    folder = std::filesystem::absolute(given);
  }

  static std::string cell(const std::string& members, int count = 1, int ohm_cm = 100) {
    return cells(members + "\n" + (GetParam() ? crank_nicolson : backward_euler), count, ohm_cm);
  }

  /// Compares every row of a reference file, which may have fewer rows than the traces.
  void expect_trace(const std::string& name, const std::vector<Values>& actual, size_t probe, Errors first_order,
                    Errors second_order) const {
    const Values expected = reference_traces(folder / (name + ".csv"))[probe];
    Values sampled;
    const size_t stride = (actual[probe].size() - 1) / (expected.size() - 1);
    for (size_t k = 0; k < actual[probe].size(); k += stride) sampled.push_back(actual[probe][k]);
    const Errors errors = errors_of(sampled, expected), limit = GetParam() ? second_order : first_order;
    EXPECT_LE(errors.rms, limit.rms) << "probe " << probe;
    EXPECT_LE(errors.largest, limit.largest) << "probe " << probe;
  }

  /// Compares the first `most` spikes.
  void expect_spikes(const std::string& name, const std::string& probe, const Values& trace, SpikeErrors first_order,
                     SpikeErrors second_order, size_t most = 100) const {
    Values expected, actual = crossings(trace, dt);
    std::ifstream file(folder / (name + "_spikes.csv"));
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with(probe + ",")) expected.push_back(std::stod(line.substr(probe.size() + 1)));
    }
    for (Values* times : {&expected, &actual}) times->resize(std::min(most, times->size()));
    ASSERT_FALSE(expected.empty());
    ASSERT_EQ(actual.size(), expected.size()) << probe;
    const SpikeErrors limit = GetParam() ? second_order : first_order;
    EXPECT_NEAR(actual[0], expected[0], limit.first) << probe;
    EXPECT_LE(errors_of(actual, expected).largest, limit.worst) << probe;
  }

  std::filesystem::path folder;
};

INSTANTIATE_TEST_SUITE_P(, CableReference, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "CrankNicolson" : "BackwardEuler"; });

const std::string rallpack_leak = "insert Leak(g_max = 0.025 mS/cm^2, e_rev = -65 mV) in all\n";
const std::string rallpack_cable = R"(
  compartment cable = cylinder(length = 1000 um, diameter = 1 um, segments = 1000)
  insert CurrentStep(amplitude = 0.1 nA) at cable(0)
)" + rallpack_leak;
const std::vector<std::string> cable_ends{"cell.cable(0).v", "cell.cable(1).v"};

TEST_P(CableReference, OneCompartment) {
  const auto v = traces(cell(small_soma + "insert " + squid + R"( in soma
                               insert CurrentStep(amplitude = 0.1 nA, start = 10 ms, stop = 110 ms) at soma)"),
                        {"cell.soma.v"}, {dt, dt, 120});
  expect_spikes("hh_point", "soma", v[0], {0.05, 0.8}, {0.01, 0.1});
  expect_trace("hh_point", v, 0, {unlimited, unlimited}, {2, unlimited});
}

TEST_P(CableReference, PassiveCable) {
  const auto v = traces(cell(rallpack_cable), cable_ends, {dt, dt, 250});
  expect_trace("rallpack1", v, 0, {0.15, 1}, {0.15, 1});
  expect_trace("rallpack1", v, 1, {0.02, 0.05}, {0.001, 0.002});
}

TEST_P(CableReference, PassiveTree) {
  const auto v = traces(cell(R"(
    compartment branch[0] = cylinder(length = 32 um, diameter = 16 um, segments = 1)
    for level in 1..10 {
      for i in 2^level - 1..2^(level + 1) - 1 {
        compartment branch[i] = cylinder(length = 32 um * 2^(-level / 3), diameter = 16 um * 2^(-2 * level / 3),
                                         segments = 1) from branch[div(i - 1, 2)]
      }
    }
    insert CurrentStep(amplitude = 0.1 nA) at branch[0](0)
    )" + rallpack_leak),
                        {"cell.branch[0].v", "cell.branch[1022].v"}, {dt, dt, 250});
  expect_trace("rallpack2", v, 0, {0.02, 0.03}, {0.02, 0.03});
  expect_trace("rallpack2", v, 1, {0.003, 0.008}, {0.001, 0.002});
}

TEST_P(CableReference, ActiveCable) {
  const auto v = traces(cell(rallpack_cable + "insert HhSodium, HhPotassium in all"), cable_ends, {dt, dt, 250});
  for (const size_t probe : {0, 1}) {
    expect_spikes("rallpack3", probe ? "far" : "near", v[probe], {0.1, 2.5}, {0.01, 0.1}, 17);
    expect_trace("rallpack3", v, probe, {unlimited, unlimited}, {3, unlimited});
  }
}

TEST_P(CableReference, BallAndStickWithASynapse) {
  const auto v = traces(cell("insert " + squid + R"( in soma
    compartment soma = sphere(diameter = 20 um)
    compartment dend = cylinder(length = 500 um, diameter = 2 um, segments = 50) from soma
    insert Leak(g_max = 0.1 mS/cm^2, e_rev = -65 mV) in dend
    insert ampa = Ampa at dend(0.51))") +
                            R"(
    population source: Replay[1] { times = [10, 40, 41, 42, 70, 70.5, 71, 71.5, 72] * ms }
    connect source -> cell.ampa.g { w = 4 nS })",
                        {"cell.soma.v", "cell.dend(0.51).v", "cell.dend(0.99).v"}, {dt, dt, 100});
  expect_spikes("ball_stick_syn", "soma", v[0], {0.05, 0.05}, {0.02, 0.02});
  expect_trace("ball_stick_syn", v, 0, {1, unlimited}, {0.3, unlimited});
  for (const size_t probe : {1, 2}) expect_trace("ball_stick_syn", v, probe, {0.25, unlimited}, {0.12, unlimited});
}

TEST_P(CableReference, GapJunction) {
  const auto v = traces(cell(small_soma + "insert " + squid + R"( in soma
    insert CurrentStep(amplitude = if index == 0 then 0.15 nA else 0, start = 10 ms, stop = 110 ms) at soma)",
                             2) +
                            "connect cell[0].soma <-> cell[1].soma { via Gap; w = 2 nS }",
                        {"cell.soma.v[:1]", "cell.soma.v[1:]"}, {dt, dt, 120});
  for (const size_t probe : {0, 1}) {
    expect_spikes("gap_pair", probe ? "b" : "a", v[probe], {0.1, 1.2}, {0.03, 0.2});
    expect_trace("gap_pair", v, probe, {unlimited, unlimited}, {5, unlimited});
  }
}

TEST_P(CableReference, ReconstructedCells) {
  for (const auto& [name, file, area, resistance] :
       {std::tuple{"cnic_004", "cnic_004.CNG.swc", 6838.46, 322.565}, {"c91662", "c91662.swc", 19505.54, 141.120}}) {
    SCOPED_TRACE(name);
    const std::string network = cell(fmt::format(R"(
      morphology("{}", max_segment = 10 um)
      insert Leak(g_max = 0.05 mS/cm^2, e_rev = -65 mV) in all
      insert drive = CurrentStep(amplitude = 0.1 nA, start = 5 ms, stop = 105 ms) at soma)",
                                                 (folder / "morphologies" / file).string()),
                                     1, 150);
    expect_trace(std::string("swc_passive_") + name, traces(network, {"cell.soma.v"}, {dt, dt, 150}), 0, {0.03, 0.06},
                 {0.03, 0.06});
    const Outcome steady = run_model(network + R"(
      cell.drive.stop = 1 s
      run 400 ms
      report membrane_area = area(cell.all) / 1 um^2
      report resistance = (cell.soma.v + 65 mV) / 0.1 nA / Mohm)");
    EXPECT_TRUE(is_close(steady["membrane_area"], area, 1e-4));
    EXPECT_TRUE(is_close(steady["resistance"], resistance, 1e-3));
  }
}

}  // namespace
}  // namespace nnm::testing
