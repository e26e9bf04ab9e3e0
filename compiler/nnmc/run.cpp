#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>

#include "compiler/nnmc/command.h"
#include "compiler/nnmc/json.h"
#include "compiler/nnmc/output_folder.h"
#include "compiler/nnmc/terminal.h"
#include "runtime/output/text.h"

namespace nnm::cli {

namespace json = boost::json;

namespace {

/// The version of the layout of `run.json` and of the files that it lists.
constexpr int results_format = 1;

std::atomic<bool> stop_requested;
std::atomic<nnm_simulation*> running;

void request_stop() {
  stop_requested = true;
  nnm_cancel(running);
}

void stop_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    request_stop();
    // A second Ctrl-C does not wait. One that follows at once is the same, passed on by a parent such as `timeout`.
    static std::atomic<time_t> first_interrupt;
    if (signal != SIGINT) return;
    if (time_t none = 0; !first_interrupt.compare_exchange_strong(none, time(nullptr)) && time(nullptr) > none + 1)
      _exit(interrupted);
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    // `nohup` asks for a hang-up to be ignored.
    if (signal != SIGHUP || inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

/// `getrusage` would count the memory of the process that started this one.
int64_t peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:") status >> kilobytes;
  return std::llround(kilobytes / 1024);
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", runtime::show_count(count), noun, count == 1 ? "" : "s");
}

class Run {
 public:
  Run(const Command& command, const Model& model, double compile_seconds)
      : command_(command),
        model_(model),
        folder_(command, model),
        progress_(!command.quiet),
        compile_seconds_(compile_seconds) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { running = nullptr; }

  ExitStatus perform() {
    stop_on_signals();
    build();
    folder_.remove_earlier_results();
    folder_.write_manifest(manifest("running"));
    const Stopwatch executing;
    attempt([&] { simulation_->execute(); });
    attempt([&] { simulation_->finish(); });
    execute_seconds_ = executing.seconds();
    progress_.clear();
    attempt([&] {
      folder_.write_manifest(manifest(status_ == success       ? "complete"
                                      : status_ == interrupted ? "interrupted"
                                                               : "failed"));
    });
    show_diagnostics(errors_);
    if (command_.json)
      write_text(stdout, json_text(outcome(simulation_->summary())) + "\n");
    else if (!command_.quiet)
      write_text(stderr, closing_lines(simulation_->summary()));
    return status_;
  }

 private:
  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      // The run stopped itself, and `main` says why.
      const bool lost_output = error.status == NNM_CANCELLED && std::ferror(stdout) != 0;
      // A full disk fails the run, and then again when its files are completed.
      const bool is_known = !errors_.empty() && errors_.back().kind == error.diagnostics.front().kind;
      if (!lost_output && !is_known) errors_.push_back(error.diagnostics.front());
      if (status_ == success) status_ = lost_output ? run_failure : status_of(error);
    }
  }

  void show_line(std::string_view line) {
    progress_.clear();
    write_text(command_.json ? stderr : stdout, fmt::format("{}\n", line));
    if (std::ferror(stdout) != 0) request_stop();
  }

  std::string show_model_time(double time) const {
    return !has_time_unit_ ? fmt::format("{:.10g}", time)
           : time < 1      ? fmt::format("{:.6g} ms", time * 1000)
                           : fmt::format("{:.6g} s", time);
  }

  void build() {
    const Stopwatch all;
    SimulationOptions options{.seed = command_.seed,
                              .threads = command_.threads,
                              .output_folder = folder_.path(),
                              .overwrite = command_.overwrite};
    options.on_print = [this](std::string_view line) { show_line(line); };
    if (!command_.json)
      options.on_report = [this](const Result& result) { show_line(fmt::format("{} = {}", result.name, result.text)); };
    options.on_progress = [this](double time, double fraction) {
      std::fflush(stdout);
      progress_.show(show_model_time(time), fraction);
    };
    running = simulation_.emplace(model_, std::move(options)).handle();
    if (stop_requested) request_stop();
    simulation_->build();
    const double seconds = all.seconds();
    const Summary summary = simulation_->summary();
    compile_seconds_ += seconds - summary.build_seconds;
    has_time_unit_ = summary.has_time_unit;
    if (!summary.is_compiled)
      write_text(stderr,
                 "warning: these settings change the model's structure, so part of it is interpreted, which is slow\n"
                 "help: give them to `nnmc build`\n");
  }

  json::object outcome(const Summary& summary) const {
    const auto microseconds = [](double seconds) { return std::round(seconds * 1e6) / 1e6; };
    json::object outcome{{"results", values_of(summary.reports)},
                         {"units", units_of(summary.reports)},
                         {"neurons", summary.neurons},
                         {"synapses", summary.synapses},
                         {"spikes", summary.spikes},
                         {"model_s", summary.time},
                         {"compile_s", microseconds(compile_seconds_)},
                         {"build_s", microseconds(summary.build_seconds)},
                         {"simulate_s", microseconds(summary.simulate_seconds)},
                         {"peak_rss_mb", peak_megabytes()},
                         {"folder", folder_.path().string()}};
    if (!errors_.empty()) outcome["errors"] = describe(errors_);
    return outcome;
  }

  std::string manifest(std::string_view status) const {
    const Summary summary = simulation_->summary();
    const nnm_item* source = nullptr;
    json::object imports;
    for (const nnm_item& item : model_.items()) {
      if (item.kind != NNM_SOURCE) continue;
      if (source != nullptr) imports[item.name] = item.text;
      if (source == nullptr) source = &item;
    }
    const json::object settings{{"set", json::array(command_.settings.begin(), command_.settings.end())},
                                {"parameters", values_of(summary.parameters)},
                                {"units", units_of(summary.parameters)},
                                {"dt_s", summary.dt},
                                {"precision", command_.compile.precision == NNM_F32 ? "f32" : "f64"}};
    json::object manifest{{"format", results_format},
                          {"version", nnm_version()},
                          {"status", status},
                          {"model", source->name},
                          {"settings", settings},
                          {"seed", summary.seed},
                          {"files", json::array(summary.files.begin(), summary.files.end())}};
    json::object rest = outcome(summary);
    rest.erase("folder");
    manifest.insert(rest.begin(), rest.end());
    manifest["source"] = source->text;
    manifest["imports"] = std::move(imports);
    return json_text(manifest, true);
  }

  std::string closing_lines(const Summary& summary) const {
    return fmt::format(
        "{}, {}, {} in {} of model time\ncompiled in {}, built in {}, simulated in {}; results are in {}\n",
        counted(summary.neurons, "neuron"), counted(summary.synapses, "synapse"), counted(summary.spikes, "spike"),
        show_model_time(summary.time), show_seconds(compile_seconds_), show_seconds(summary.build_seconds),
        show_seconds(execute_seconds_), folder_.path().string());
  }

  const Command& command_;
  const Model& model_;
  OutputFolder folder_;
  ProgressBar progress_;
  std::optional<Simulation> simulation_;
  std::vector<Error::Diagnostic> errors_;
  ExitStatus status_ = success;
  bool has_time_unit_ = true;
  double compile_seconds_;
  double execute_seconds_ = 0;
};

}  // namespace

ExitStatus run(const Command& command, const Model& model, double compile_seconds) {
  return Run(command, model, compile_seconds).perform();
}

}  // namespace nnm::cli
