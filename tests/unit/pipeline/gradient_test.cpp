// Gradients agree with central differences, along a random direction for each learned variable.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/support/run_model.h"
#include "tests/unit/pipeline/chance.h"

namespace nnm::testing {
namespace {

struct Learned {
  std::string path;
  std::string step = "1e-5";
};

/// `model` has a procedure `loss()`, which gives the same value whenever the learned variables are the same.
void expect_gradients(const std::string& model, const std::vector<Learned>& learned) {
  std::vector<std::string> paths;
  std::string differences;
  for (const auto& [path, step] : learned) {
    differences += fmt::format(R"(
      let first{0} = {1}
      let way{0} = (first{0} * 0 / ({2}) + normal(0, 1)) * {2}
      {1} = first{0} + way{0}
      let above{0} = loss()
      {1} = first{0} - way{0}
      report difference{0} = (above{0} - loss()) / 2
      {1} = first{0}
      report slope{0} = sum([gradient({1}) * way{0}])
      report size{0} = sum([abs(gradient({1}) * way{0})]))",
                               paths.size(), path, step);
    paths.push_back(path);
  }
  const std::string text = fmt::format(R"({}
      report plain = loss()
      var taped = plain
      learn {} {{ taped = loss(); minimize taped }}
      report afterwards = taped{})",
                                       model, fmt::join(paths, ", "), differences);
  SCOPED_TRACE(text);
  const Outcome outcome = run_model(text);
  EXPECT_EQ(outcome["plain"], outcome["afterwards"]);
  for (size_t index = 0; index < paths.size(); ++index) {
    const auto value = [&](const char* name) { return outcome[fmt::format("{}{}", name, index)]; };
    EXPECT_GT(value("size"), 0) << paths[index];
    EXPECT_NEAR(value("slope"), value("difference"), 1e-6 * value("size")) << paths[index];
  }
}

std::string smooth_function(Chance& chance, const std::string& x) {
  return fmt::format(fmt::runtime(chance.pick<std::string>(
                         {"tanh({0})", "sin({0})", "logistic({0})", "{0} / (1 + {0}^2)", "erf({0})", "log1p(exp({0}))",
                          "exprel(-{0}^2)", "(if {0} > -50 then sqrt(60 + {0}) else 0)"})),
                     "(" + x + ")");
}

class GeneratedGradient : public ::testing::TestWithParam<int> {};

TEST_P(GeneratedGradient, OfARecurrentNetwork) {
  Chance chance(GetParam());
  const std::array methods{
      "", "method euler", "method rk4", "method exponential_euler", "method crank_nicolson", "method backward_euler"};
  std::string model =
      fmt::format("dt 0.1\nstate gain = 0.8\nstate table = normal(0, 1, shape = 5)\nneuron Unit {{\n{}\n",
                  methods.at(GetParam() % methods.size()));
  model += fmt::format("param tau = 1\nparam bias = 0\ninput h\nstate x = 0.1\nstate y = 0\nstate z = 0\nlet r = {}\n",
                       smooth_function(chance, "x"));
  model += "x' = (gain * h + bias - x - y) / tau\ny' = (x - y) / 2\n";
  model += chance.pick({"z' = r * table[mod(index, 5)] - z\n",
                        "on step { if index > 1 { z += r * table[1] } else { z *= 0.5 } }\n",
                        "every 0.3 { z += table[index] * mean(units.x) }\n"});
  model += "}\nsynapse Slow { state s = 0; s' = pre.r * w - s; send s * (2 - post.x) }\n";
  model += "population units: Unit[5] { tau = uniform(0.5, 2); bias = normal(0, 1) }\n";
  model += fmt::format("connect link: {} {{ by {}; w = normal(0, 0.5); delay = {} }}\n", "units.r -> units.h",
                       chance.pick({"all", "indegree(3)", "total(12, repeats = true)"}),
                       chance.pick({"0", "0.2", "uniform(0.1, 0.4)"}));
  model += "connect slow: units[1:] -> units[::2].h { via Slow; w = normal(0, 0.3) }\n";
  model += fmt::format(
      "proc loss() {{\nreset units, slow\nvar total = 0\nfor trial in 0..2 {{\n{}\ntotal += sum({}) + "
      "sum(units.z)\nunits.y += 0.1 * units[0].x\n}}\n"
      "while mod(round(t / dt), 3) != 0 {{ step }}  # so that `every` keeps its phase\nreturn total + "
      "sum(link.w^2)\n}}\n",
      chance.pick({"run 1.1", "for k in 0..4 { step }", "step 3; run 2 until units[0].y != 0"}),
      smooth_function(chance, "units.x"));
  expect_gradients(model, {{"link.w"}, {"slow.w"}, {"units.tau"}, {"units.bias"}, {"gain"}, {"table"}});
}

TEST_P(GeneratedGradient, OfArrays) {
  Chance chance(GetParam());
  std::string model =
      "state a = normal(0, 1, shape = [3, 3])\nstate b = normal(0, 1, shape = 3)\nproc loss() {\nvar m = a\nvar v = "
      "b\n";
  for (int line = 0; line < 8; ++line)
    model +=
        chance.pick<std::string>(
            {"m = tanh(m @ transpose(a))", "v = sin(m @ v + b @ m)", "m = m + outer(v, b) / 3", "m[1] = v * m[0, 2]",
             "v = v + max(m, axis = 1) * mean(m, axis = 0)", "v[[0, 2]] += std(m) * b[[1, 1]]",
             "m = m * cos(reshape(v, [3, 1]))", "v = concatenate(v[1:], [v @ b]) / 2",
             "v = if sum(b) > -99 then v + sum(m) / 9 else v[5:8]", "m = if m > 0 then m^2 / 4 else sin(m)",
             "for k in 0..9 { if k == 1 { continue }; if k == 3 { break }; v[k] *= cos(m[k, 0]) }",
             "v = v * cross_entropy(m[:, 0], 1) / 2"}) +
        "\n";
  expect_gradients(model + "return sum(m * a) + v @ b\n}\n", {{"a"}, {"b"}});
}

INSTANTIATE_TEST_SUITE_P(Seeds, GeneratedGradient, ::testing::Range(0, seed_count(6)));

TEST(Gradient, PassesThroughAnExactStepOfThreeCoupledEquations) {
  expect_gradients(R"(
      neuron Chain {
        param tau = 5 ms
        state a = 1; state b = 0; state c = 0
        a' = -a / tau + c / 9 ms; b' = (a - b) / 3 ms; c' = (b - c) / tau
      }
      population chains: Chain[2]
      proc loss() { reset chains; run 3 ms; return sum(chains.c) })",
                   {{"chains.tau", "1e-4 ms"}});
}

TEST(Gradient, PassesThroughAnInputThatIsAlsoRecorded) {
  for (const char* equation : {"", "r' = (h - r) / 1 ms"})
    expect_gradients(fmt::format(R"(
      neuron Ramp {{ param pace = 1; state r = 1; r' = pace / 1 ms }}
      neuron Reader {{ input h; state r = 0; {} }}
      population ramps: Ramp[2]
      population readers: Reader[2]
      connect link: ramps.r -> readers.h {{ w = normal(0, 1) }}
      record readers.h
      proc loss() {{
        reset ramps, readers
        var total = 0
        for steps in [1, 2, 20] {{ step steps; total += sum(readers.h^2 + readers.r) }}
        return total
      }})",
                                 equation),
                     {{"link.w"}, {"ramps.pace"}});
}

TEST(Gradient, PassesThroughACable) {
  for (const auto& [method, cells] : {std::pair("backward_euler", 1), {"crank_nicolson", 7}})
    expect_gradients(fmt::format(R"(
      dt 0.05 ms
      state leak = 0.3 mS/cm^2
      neuron Cell {{
        param g_na = 120 mS/cm^2
        param r = 100 ohm*cm
        param c = 1 uF/cm^2
        param drive = 0.4 nA
        compartment soma = sphere(diameter = 20 um)
        compartment trunk = cylinder(length = 100 um, diameter = 2 um, segments = 3) from soma
        for k in 0..2 {{ compartment twig[k] = cone(80 um, 1.5 um, 0.5 um, segments = 2) from trunk }}
        membrane(c_m = c, r_axial = r * (1 + distance / 1 mm))
        insert HhSodium(g_max = g_na), Leak(g_max = leak, e_rev = -54.3 mV)
        insert HhPotassium in soma, trunk
        insert CurrentStep(amplitude = drive) at twig[0]
        method {}
      }}
      population cells: Cell[{}]
      connect gap: cells.soma <-> cells.twig[1] {{ via Gap; w = 1 nS }}
      proc loss() {{ reset cells; run 2.5 ms; return sum(cells.all.v) / mV + sum(cells.soma.HhPotassium.n) }})",
                                 method, cells),
                     {{"cells.g_na", "1e-4 mS/cm^2"},
                      {"cells.r", "1e-3 ohm*cm"},
                      {"cells.c", "1e-6 uF/cm^2"},
                      {"cells.drive", "1e-6 nA"},
                      {"cells.HhPotassium.g_max", "1e-4 mS/cm^2"},
                      {"leak", "1e-5 mS/cm^2"},
                      {"gap.w", "1e-4 nS"}});
}

/// With a surrogate of 0, the gradient is the true one as long as no spike moves.
TEST(Gradient, PassesThroughWhatSpikesSend) {
  expect_gradients(R"(
      fn surrogate(x) = 0 * x
      neuron Cell {
        param drive = 30 mV
        state v = 0 mV
        state g = 0 mV
        v' = (drive + g - v) / 5 ms
        g' = -g / 3 ms
        spike when v > 15 mV { v = 0 mV; hold v for 0.5 ms }
      }
      population cells: Cell[6] { drive = uniform(20 mV, 40 mV) }
      connect fast: cells -> cells.v { by probability(0.5); w = normal(0 mV, 1 mV) }
      connect late: cells -> cells.g { via Depressing; w = normal(0 mV, 5 mV); delay = uniform(0.1 ms, 1 ms) }
      proc loss() { reset cells, late; run 15 ms; return sum(cells.v + cells.g) / mV })",
                   {{"fast.w", "1e-5 mV"}, {"late.w", "1e-5 mV"}, {"late.u", "1e-6"}, {"cells.drive", "1e-5 mV"}});
}

/// Several spikes reach a synapse in most steps. A `Replay` stands for the source, as a Poisson one cannot be rewound.
TEST(Gradient, PassesThroughBurstsAtSynapsesThatChange) {
  for (const char* delay : {"0 ms", "0.2 ms", "0.1 ms * mod(pre.index + post.index, 3)"})
    expect_gradients(fmt::format(R"(
      neuron Sink {{ state g = 0; g' = -g / 3 ms }}
      population source: Replay[2] {{ times = [1 ms] }}
      population sinks: Sink[3]
      connect link: source -> sinks.g {{ via Depressing; w = normal(0, 1); delay = {} }}
      proc loss() {{
        reset sinks, link
        source.times = t + 0.1 ms * [1, 1, 1, 2, 4, 4, 4, 4, 5]
        source.indices = [0, 0, 1, 1, 0, 1, 1, 1, 0]
        run 1 ms
        return sum(sinks.g^2)
      }})",
                                 delay),
                     {{"link.w"}, {"link.u", "1e-6"}});
}

/// The loss is linear in the weights, so it is their product with the gradient if both ways draw the same numbers.
TEST(Gradient, TheWayBackDrawsWhatEachSpikeAndEachPassOfALoopDrew) {
  const Outcome outcome = run_model(R"(
      neuron Sink { state g = 0 }
      synapse Noisy { on pre { for a in 0..2 { for b in 0..2 { send normal(w, 2 * w) } } } }
      population noise: PoissonSource[4] { rate = 20 kHz }
      population sinks: Sink[3]
      connect link: noise -> sinks.g { via Noisy; w = uniform(1, 2) }
      learn link.w { run 2 ms; minimize sum(sinks.g) }
      report loss = sum(sinks.g)
      report product = sum(link.w * gradient(link.w)))");
  EXPECT_GT(outcome["loss"], 1000);
  EXPECT_NEAR(outcome["product"], outcome["loss"], 1e-12 * outcome["loss"]);
}

TEST(Gradient, ANetworkThatLearnsFiresAsOneThatDoesNot) {
  const std::string model = R"(
      population kicks: Replay[2] { times = [1 ms, 2 ms, 2 ms, 7 ms]; indices = [0, 1, 1, 0] }
      population noise: PoissonSource[5] { rate = 3 kHz }
      population cells: Lif[20] { v_rest = uniform(-60 mV, -45 mV) }
      connect kicks -> cells.v { w = 3 mV; delay = 0.5 ms }
      connect noise -> cells.v { by probability(0.5); w = 0.2 mV }
      connect link: cells -> cells.v { by indegree(4); w = 1 mV; delay = uniform(0.1 ms, 2 ms); with Stdp(w_max = 2 mV) }
      connect noise -> cells.v { via Depressing; w = 0.3 mV; delay = 0.1 ms * mod(pre.index + post.index, 3) }
      connect noise -> cells.v { via StochasticRelease; w = -0.1 mV; delay = 0.2 ms }
      connect plastic: noise -> cells.v { w = 0.02 mV; with Stdp(w_max = 0.05 mV) }
      record cells.spikes
      )";
  const std::string reports =
      "\nreport v = cells.v\nreport w = link.w\nreport plastic_w = plastic.w\n"
      "report times = cells.spikes.times\nreport counts = cells.spike_count\n";
  const Outcome plain = run_model(model + "run 30 ms\nrun 20 ms" + reports);
  EXPECT_GT(plain.array("times").size(), 40U);
  EXPECT_EQ(
      first_difference(
          plain, run_model(model + "learn link.w { run 30 ms; minimize mean(cells.v) }\nrun 20 ms" + reports), 1e-10),
      "");
}

}  // namespace
}  // namespace nnm::testing
