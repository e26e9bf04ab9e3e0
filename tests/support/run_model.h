// Compiles and runs NNM text, for tests of the whole pipeline.
#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace nnm::testing {

enum class Code : uint8_t { Adaptive, Compiled, Interpreted };

struct RunOptions {
  std::vector<std::string> settings;  ///< As for `--set`.
  std::optional<uint64_t> seed;
  int threads = 1;
  bool f32 = false;
  /// Equations as written, and every synapse in a list.
  bool plain = false;
  Code code = Code::Adaptive;
  int vector_bits = 0;  ///< 0 for the host's width.
  /// If present, the steps run on an emulated GPU, whose threads take turns in an order drawn from this. They run
  /// on a real one if `NNM_TEST_GPU` is set.
  std::optional<uint64_t> device;
  std::string output_folder;
};

struct Report {
  std::string unit;
  std::vector<int64_t> shape;
  std::vector<double> values;  ///< In `unit`, row by row.
};

struct Outcome {
  std::map<std::string, Report> reports;
  std::string printed;  ///< What `nnmc run` would write to standard output.
  int threads = 1;

  /// These throw if there is no such report, or if the first is asked for an array.
  double operator[](const std::string& name) const;
  const std::vector<double>& array(const std::string& name) const;
};

/// The first error of a model, whether found by the compiler or while running. `what` gives it as users see it.
struct Failure : std::runtime_error {
  Failure(std::string kind, const std::string& text) : std::runtime_error(text), kind(std::move(kind)) {}
  std::string kind;
};

/// Throws `Failure`.
Outcome run_model(const std::string& text, const RunOptions& how = {});
/// The kind of a model's first error, or nothing if it runs.
std::string error_kind(const std::string& text, const RunOptions& how = {});

/// Names the first value that differs by more than `tolerance` times the larger of 1 and its size, or gives nothing.
/// With no tolerance the bits must be the same. `actual` may have further reports.
std::string first_difference(const Outcome& expected, const Outcome& actual, double tolerance = 0);

/// The text of a file, by its path within the repository.
std::string project_file(const std::string& path);

}  // namespace nnm::testing
