// Voltage traces of compartmental cells, and their distance from a reference.
#pragma once
#include <fmt/core.h>

#include <algorithm>

#include "runtime/formats/read_array.h"
#include "tests/science/expectations.h"

namespace nnm::testing {

inline const std::string backward_euler = "", crank_nicolson = "method crank_nicolson";
inline const std::string squid = "HhSodium, HhPotassium, Leak(g_max = 0.3 mS/cm^2, e_rev = -54.3 mV)";
/// Of 1000 um^2, and so of 10 pF.
inline const std::string small_soma =
    "compartment soma = cylinder(length = 100 um / pi, diameter = 10 um, segments = 1)\n";

/// The population `cell`, of a neuron with these members.
inline std::string cells(const std::string& members, int count = 1, int ohm_cm = 100) {
  return fmt::format(
      "neuron Cell {{\nmembrane(c_m = 1 uF/cm^2, r_axial = {} ohm*cm, v_init = -65 mV)\n{}\n}}\npopulation cell: "
      "Cell[{}]\n",
      ohm_cm, members, count);
}

struct Sampling {
  double dt, interval, duration;  ///< In ms.
};

/// For each probe, an array of one element, its value in its own unit at time 0 and after each interval.
inline std::vector<Values> traces(const std::string& network, const std::vector<std::string>& probes, Sampling sampling,
                                  const RunOptions& how = {}) {
  const long rows = std::lround(sampling.duration / sampling.interval);
  std::string before, within, after;
  for (size_t k = 0; k < probes.size(); ++k) {
    before += fmt::format("var trace_{} = ones({}) * sum({})\n", k, rows + 1, probes[k]);
    within += fmt::format("trace_{}[row + 1] = sum({})\n", k, probes[k]);
    after += fmt::format("report probe_{0} = trace_{0}\n", k);
  }
  const Outcome outcome = run_model(fmt::format("dt {} ms\n{}\n{}for row in 0..{} {{\nrun {} ms\n{}}}\n{}", sampling.dt,
                                                network, before, rows, sampling.interval, within, after),
                                    how);
  std::vector<Values> result;
  for (size_t k = 0; k < probes.size(); ++k) result.push_back(outcome.array(fmt::format("probe_{}", k)));
  return result;
}

/// The times at which a trace rises through 0, interpolated.
inline Values crossings(const Values& trace, double interval) {
  Values times;
  for (size_t k = 1; k < trace.size(); ++k) {
    if (trace[k - 1] >= 0 || trace[k] < 0) continue;
    times.push_back(interval * (static_cast<double>(k) - trace[k] / (trace[k] - trace[k - 1])));
  }
  return times;
}

/// The columns of a CSV file, less the first.
inline std::vector<Values> reference_traces(const std::filesystem::path& path) {
  const runtime::LoadedArray table = runtime::read_array(path);
  std::vector<Values> columns(table.shape[1]);
  for (size_t k = 0; k < table.values.size(); ++k) columns[k % columns.size()].push_back(table.values[k]);
  return {columns.begin() + 1, columns.end()};
}

struct Errors {
  double rms = 0, largest = 0;
};

inline Errors errors_of(const Values& actual, const Values& expected) {
  if (actual.size() != expected.size()) return {INFINITY, INFINITY};
  Errors errors;
  for (size_t k = 0; k < actual.size(); ++k) {
    errors.rms += std::pow(actual[k] - expected[k], 2) / static_cast<double>(actual.size());
    errors.largest = std::max(errors.largest, std::abs(actual[k] - expected[k]));
  }
  errors.rms = std::sqrt(errors.rms);
  return errors;
}

}  // namespace nnm::testing
