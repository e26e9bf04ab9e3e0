#pragma once
#include <gtest/gtest.h>

#include "nnm/nnm.hpp"

namespace nnm::testing {

using Values = std::vector<double>;

/// The status and kind of the error that `work` throws, as in "2 unknown-name".
inline std::string failure_of(const std::function<void()>& work) try {
  work();
  return "none";
} catch (const Error& error) {
  return std::to_string(error.status) + " " + error.diagnostics.front().kind;
}

/// Interpreted, unless the test is about machine code, since that is quicker for so few steps.
inline Simulation simulate(const std::string& text, ModelOptions options = {}, SimulationOptions how = {}) {
  options.code = NNM_INTERPRETED;
  return Simulation(Model::from_text(text, options), std::move(how));
}

inline Values read(Simulation& simulation, const std::string& path, const char* unit = nullptr) {
  return simulation.variable(path, unit).read().values;
}

/// Recurrent, noisy and plastic.
inline constexpr const char* network = R"(
  param n = 100
  param drive = 380 pA
  population cells: Lif[n] { i_dc = drive; v = uniform(-70 mV, -55 mV) }
  connect fixed: cells -> cells.v { by probability(0.1); w = -0.5 mV; delay = 1 ms }
  connect plastic: cells -> cells.v { by indegree(5); with Stdp(w_max = 1 mV); w = 0.3 mV; delay = 0.5 ms }
  connect background(2 kHz) -> cells.v { w = 0.1 mV }
)";

}  // namespace nnm::testing
