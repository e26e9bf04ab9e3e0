#include "compiler/nnmc/outcome.h"

#include <cmath>
#include <fstream>

#include "compiler/nnmc/interrupts.h"
#include "compiler/nnmc/output_folder.h"
#include "compiler/nnmc/terminal.h"

namespace nnm::cli {

namespace json = boost::json;

void Verdict::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    const Error error = current_error();
    // The run stopped itself, and `main` says why.
    const bool lost_output = error.status == NNM_CANCELLED && std::ferror(stdout) != 0;
    // A full disk fails the run, and then again when its files are completed.
    const bool is_known = !errors.empty() && errors.back().kind == error.diagnostics.front().kind;
    if (!lost_output && !is_known) errors.push_back(error.diagnostics.front());
    if (status == success) status = lost_output ? run_failure : status_of(error);
  }
}

std::string_view Verdict::word() const {
  return status == success ? "complete" : status == interrupted ? "interrupted" : "failed";
}

void Interim::save_if_due(const std::function<void()>& save) {
  constexpr double most_share = 0.05;
  if (since_saving_.seconds() < wait_) return;
  const Stopwatch saving;
  // The work goes on, and the last save says if the trouble lasts.
  Verdict().attempt(save);
  wait_ = std::max(least_interval, saving.seconds() / most_share);
  since_saving_ = {};
}

json::object describe_outcome(const Summary& summary, std::optional<double> compile_seconds) {
  json::object outcome{
      {"results", values_of(summary.reports)}, {"units", units_of(summary.reports)}, {"neurons", summary.neurons},
      {"synapses", summary.synapses},          {"spikes", summary.spikes},           {"model_s", summary.time}};
  if (compile_seconds) outcome["compile_s"] = to_microsecond(*compile_seconds);
  outcome["build_s"] = to_microsecond(summary.build_seconds);
  outcome["simulate_s"] = to_microsecond(summary.simulate_seconds);
  return outcome;
}

json::object describe_settings(const Summary& summary, const std::map<std::string, std::string>& texts) {
  json::object values = values_of(summary.parameters), units = units_of(summary.parameters);
  for (const auto& [name, text] : texts) values[name] = text, units[name] = "";
  return {{"parameters", values}, {"units", units}, {"dt_s", summary.dt}};
}

double to_microsecond(double seconds) { return std::round(seconds * 1e6) / 1e6; }

/// `getrusage` would count the memory of the process that started this one.
int64_t peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:") status >> kilobytes;
  return std::llround(kilobytes / 1024);
}

std::string manifest_text(const Command& command, const Model& model, std::string_view status,
                          const json::object& settings, json::object contents) {
  const nnm_item* source = nullptr;
  json::object imports;
  for (const nnm_item& item : model.items()) {
    if (item.kind != NNM_SOURCE) continue;
    if (source != nullptr) imports[item.name] = item.text;
    if (source == nullptr) source = &item;
  }
  json::object all_settings;
  all_settings["set"] = json::array(command.settings.begin(), command.settings.end());
  all_settings.insert(settings.begin(), settings.end());
  all_settings["precision"] = command.compile.precision == NNM_F32 ? "f32" : "f64";
  all_settings["device"] = command.compile.device == NNM_CUDA ? "cuda" : "cpu";
  json::object manifest{{"format", results_format},
                        {"version", nnm_version()},
                        {"status", status},
                        {"model", source->name},
                        {"settings", all_settings}};
  contents.erase("folder");
  for (auto& member : contents) manifest[member.key()] = std::move(member.value());
  if (status == "interrupted" && !stopping_signal().empty()) manifest["signal"] = stopping_signal();
  if (status == "failed" && std::ferror(stdout) != 0 && !manifest.contains("errors"))
    manifest["errors"] =
        describe(make_error(NNM_RUN_ERROR, "cannot-write", "cannot write to standard output").diagnostics);
  manifest["source"] = source->text;
  manifest["imports"] = std::move(imports);
  return json_text(manifest, true);
}

void warn_of_interpreting() {
  write_text(stderr,
             "warning: these settings change the model's structure, so part of it is interpreted, which is slow\n"
             "help: give them to `nnmc build`\n");
}

}  // namespace nnm::cli
