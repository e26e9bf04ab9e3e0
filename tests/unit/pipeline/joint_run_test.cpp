// Simulations that take their steps side by side end with the bits that each gets alone.
#include "runtime/schedule/joint_run.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "compiler/api/compilation.h"
#include "compiler/lower/joint_step.h"
#include "runtime/schedule/runner.h"
#include "tests/unit/pipeline/chance.h"

namespace nnm::testing {
namespace {

/// All that differs between the simulations follows from their seeds.
std::string generate(Chance& chance) {
  return fmt::format(
      R"(
      state gain = uniform(0.5, 2)
      neuron Cell {{
        param tau = 5 ms
        state x = 0
        state y = 0.5
        x' = (gain * {} - x - y) / tau{}
        y' = {} / 20 ms
        {}
        {}
      }}
      population cells: Cell[{}] {{ tau = {}; x = uniform(0, 1) }}
      population others: Lif[1] {{ i_dc = gain * 400 pA }}
      run 30 ms
      report values = concatenate(cells.x, cells.y, cells.spike_count, others.v / mV, others.spike_count))",
      chance.pick({"3", "(3 + index)", "(3 + sin(t / 2 ms))"}), chance.pick({"", " + noise / sqrt(tau)"}),
      chance.pick({"(x - y)", "(tanh(x) - y^3)"}),
      chance.pick({"", "every 1 ms { y += normal(0, 0.1) }", "on step { while y > gain { y -= uniform(0, 0.3) } }"}),
      chance.pick({"spike when x > 0.8 { x = uniform(-index, 0.1); hold x for tau / 4 }",
                   "spike when x crosses gain / 2 { y += spike_count / 9 }",
                   "spike at rate gain * 9 kHz { y *= 0.99 }"}),
      chance.pick({"1", "3", "5"}), chance.pick({"gain * 4 ms", "uniform(3 ms, 6 ms)"}));
}

std::vector<int64_t> outcome(const runtime::Simulation& simulation) {
  std::vector<int64_t> bits{simulation.statistics().spikes};
  for (const runtime::Slot value : simulation.reports().at(0).values) bits.push_back(value.integer);
  return bits;
}

class JointRun : public ::testing::TestWithParam<int> {};

TEST_P(JointRun, EqualsTheSingleRuns) {
  Chance chance(GetParam());
  const std::string text = generate(chance);
  SCOPED_TRACE(text);
  Compilation compilation("model", text,
                          {.plan = {.precision = GetParam() % 3 == 2 ? plan::Precision::F32 : plan::Precision::F64}});
  ASSERT_TRUE(compilation.lower()) << compilation.errors().front().message;
  const runtime::Program& program = compilation.program();
  ASSERT_TRUE(runtime::can_run_jointly(program));
  const lower::JointKernels joint = lower::join_steps(compilation.lowered()).value();
  std::vector<codegen::Routine> routines;
  for (const kernel::Kernel& kernel : joint.kernels) routines.push_back({kernel});
  const codegen::Engine engine(routines, codegen::Execution::Compile);

  const runtime::FloatMode mode;
  const auto built = [&](uint64_t seed) {
    auto simulation = compilation.instantiate({.seed = seed, .threads = 1});
    simulation->configure();
    simulation->build();
    return simulation;
  };
  std::vector<std::unique_ptr<runtime::Simulation>> owned;
  std::vector<runtime::Simulation*> together;
  for (uint64_t seed = 0; seed < 23; ++seed) {
    runtime::Simulation& simulation = *together.emplace_back(owned.emplace_back(built(seed)).get());
    simulation.runner().postpone_next_run();
    simulation.machine().call(program.statements.front());
    ASSERT_EQ(simulation.runner().postponed_steps(), 300);
  }
  runtime::run_jointly(together, joint.steps, engine.callables());
  for (uint64_t seed = 0; seed < together.size(); ++seed) {
    ASSERT_EQ(together[seed]->runner().postponed_steps(), 0);
    for (const runtime::KernelIndex statement : std::span(program.statements).subspan(1))
      together[seed]->machine().call(statement);
    const auto alone = built(seed);
    alone->execute();
    EXPECT_EQ(outcome(*together[seed]), outcome(*alone)) << "seed " << seed;
  }
  EXPECT_NE(outcome(*together[0]), outcome(*together[1]));
}

INSTANTIATE_TEST_SUITE_P(Seeds, JointRun, ::testing::Range(0, seed_count(9)));

}  // namespace
}  // namespace nnm::testing
