// What came of a simulation, for `run.json` and `--json`.
#pragma once
#include <map>

#include "compiler/nnmc/command.h"
#include "compiler/nnmc/json.h"
#include "compiler/nnmc/terminal.h"

namespace nnm::cli {

/// How a series of steps went, each of which is tried even if another has failed.
struct Verdict {
  void attempt(const std::function<void()>& work);
  /// `complete`, `interrupted` or `failed`.
  std::string_view word() const;

  ExitStatus status = success;
  std::vector<Error::Diagnostic> errors;
};

/// Saves results now and then, so that even a process that is killed leaves most of its work. It takes a small share of
/// the time.
class Interim {
 public:
  void save_if_due(const std::function<void()>& save);

 private:
  static constexpr double least_interval = 0.9;

  Stopwatch since_saving_;
  double wait_ = least_interval;
};

/// The reports, the counts and the times.
boost::json::object describe_outcome(const Summary& summary, std::optional<double> compile_seconds = {});
/// The values of the parameters, their units and the time step. A summary lacks the parameters that are strings.
boost::json::object describe_settings(const Summary& summary, const std::map<std::string, std::string>& texts = {});
double to_microsecond(double seconds);
int64_t peak_megabytes();

/// The text of `run.json`. It adds the command's own settings to `settings`, and the model's sources to `contents`.
std::string manifest_text(const Command& command, const Model& model, std::string_view status,
                          const boost::json::object& settings, boost::json::object contents);

/// For a simulation whose summary says that it is not compiled.
void warn_of_interpreting();

}  // namespace nnm::cli
