#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "compiler/nnmc/command.h"
#include "compiler/nnmc/json.h"
#include "compiler/nnmc/output_folder.h"
#include "compiler/nnmc/terminal.h"
#include "runtime/functions/compute.h"
#include "runtime/output/text.h"

namespace nnm::cli {

namespace json = boost::json;

namespace {

/// The version of the layout of `run.json` and of the files that it lists.
constexpr int results_format = 1;

std::atomic<bool> stop_requested;

void stop_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    stop_requested = true;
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
  Run(const Command& command, Compilation& compilation, double compile_seconds)
      : command_(command),
        compilation_(compilation),
        folder_(command, compilation.program()),
        progress_(!command.quiet),
        compile_seconds_(compile_seconds) {}

  ExitStatus perform() {
    stop_on_signals();
    build();
    folder_.remove_earlier_results();
    folder_.write_manifest(manifest("running"));
    const Stopwatch executing;
    attempt([&] { simulation_->execute(); });
    execute_seconds_ = executing.seconds();
    progress_.clear();
    attempt([&] {
      folder_.write_manifest(manifest(status_ == success       ? "complete"
                                      : status_ == interrupted ? "interrupted"
                                                               : "failed"));
    });
    for (const Diagnostic& error : errors_) write_text(stderr, render(error, compilation_.sources(), wants_colour()));
    if (command_.json)
      write_text(stdout, json_text(outcome()) + "\n");
    else if (!command_.quiet)
      write_text(stderr, summary());
    return status_;
  }

 private:
  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const runtime::Error& error) {
      const bool is_interrupted = error.cause == runtime::Error::Cause::Interrupted;
      // The run stopped itself, and `main` says why.
      const bool lost_output = is_interrupted && std::ferror(stdout) != 0;
      if (!lost_output) errors_.push_back(compilation_.locate(error));
      // Once statements run, only a data file is blamed as the model is.
      const bool keeps_status =
          (is_interrupted && !lost_output) || dynamic_cast<const runtime::DataError*>(&error) != nullptr;
      if (status_ == success) status_ = keeps_status ? status_of(error) : run_failure;
    }
  }

  void show_line(std::string_view line) {
    progress_.clear();
    write_text(command_.json ? stderr : stdout, fmt::format("{}\n", line));
    if (std::ferror(stdout) != 0) stop_requested = true;
  }

  std::string show_model_time(double time) const {
    return compilation_.program().time_unit.name.empty() ? fmt::format("{:.10g}", time)
           : time < 1                                    ? fmt::format("{:.6g} ms", time * 1000)
                                                         : fmt::format("{:.6g} s", time);
  }

  void build() {
    const Stopwatch all;
    simulation_ = compilation_.instantiate({
        .seed = command_.seed,
        .threads = command_.threads,
        .output_folder = folder_.path(),
        .may_overwrite = command_.overwrite,
        .stop = &stop_requested,
        .on_print = [this](std::string_view line) { show_line(line); },
        .on_report =
            [this](const runtime::Result& result) {
              if (!command_.json) show_line(fmt::format("{} = {}", result.name, result.text));
            },
        .on_progress =
            [this](double time, double fraction) {
              std::fflush(stdout);
              progress_.show(show_model_time(time), fraction);
            },
    });
    const Stopwatch building;
    simulation_->configure();
    simulation_->build();
    build_seconds_ = building.seconds();
    compilation_.wait_for_code();
    compile_seconds_ += all.seconds() - build_seconds_;
  }

  json::object outcome() const {
    const runtime::Statistics statistics = simulation_->statistics();
    // Steps that statements take by themselves are not timed one by one.
    const double simulate_seconds =
        compilation_.plan().network.steps_by_itself ? execute_seconds_ : statistics.simulate_seconds;
    const auto microseconds = [](double seconds) { return std::round(seconds * 1e6) / 1e6; };
    json::object outcome{{"results", values_of(simulation_->reports())},
                         {"units", units_of(simulation_->reports())},
                         {"neurons", statistics.neurons},
                         {"synapses", statistics.synapses},
                         {"spikes", statistics.spikes},
                         {"model_s", statistics.model_time},
                         {"compile_s", microseconds(compile_seconds_)},
                         {"build_s", microseconds(build_seconds_)},
                         {"simulate_s", microseconds(simulate_seconds)},
                         {"peak_rss_mb", peak_megabytes()},
                         {"folder", folder_.path().string()}};
    if (!errors_.empty()) outcome["errors"] = describe(errors_, compilation_.sources());
    return outcome;
  }

  std::string manifest(std::string_view status) const {
    const std::vector<runtime::Result> parameters = simulation_->parameters();
    const std::vector<std::string> files = simulation_->files();
    const json::object settings{
        {"set", json::array(command_.compile.settings.begin(), command_.compile.settings.end())},
        {"parameters", values_of(parameters)},
        {"units", units_of(parameters)},
        {"dt_s", simulation_->statistics().dt},
        {"precision", command_.compile.plan.precision == plan::Precision::F32 ? "f32" : "f64"}};
    json::object manifest{{"format", results_format},
                          {"version", NNM_VERSION},
                          {"status", status},
                          {"model", command_.model.string()},
                          {"settings", settings},
                          {"seed", simulation_->statistics().seed},
                          {"files", json::array(files.begin(), files.end())}};
    json::object rest = outcome();
    rest.erase("folder");
    manifest.insert(rest.begin(), rest.end());
    manifest["source"] = compilation_.text();
    manifest["imports"] = compilation_imports();
    return json_text(manifest, true);
  }

  json::object compilation_imports() const {
    json::object imports;
    for (const FileId file : compilation_.other_files())
      imports[compilation_.sources().name(file)] = compilation_.sources().text(file);
    return imports;
  }

  std::string summary() const {
    const runtime::Statistics statistics = simulation_->statistics();
    return fmt::format(
        "{}, {}, {} in {} of model time\ncompiled in {}, built in {}, simulated in {}; results are in {}\n",
        counted(statistics.neurons, "neuron"), counted(statistics.synapses, "synapse"),
        counted(statistics.spikes, "spike"), show_model_time(statistics.model_time), show_seconds(compile_seconds_),
        show_seconds(build_seconds_), show_seconds(execute_seconds_), folder_.path().string());
  }

  const Command& command_;
  Compilation& compilation_;
  OutputFolder folder_;
  ProgressBar progress_;
  std::unique_ptr<runtime::Simulation> simulation_;
  std::vector<Diagnostic> errors_;
  ExitStatus status_ = success;
  double compile_seconds_;
  double build_seconds_ = 0;
  double execute_seconds_ = 0;
};

}  // namespace

ExitStatus run(const Command& command, Compilation& compilation, double compile_seconds) {
  try {
    return Run(command, compilation, compile_seconds).perform();
  } catch (const WouldOverwrite& refusal) {
    const Diagnostic error{.kind = "would-overwrite",
                           .message = refusal.what(),
                           .advice = "name another folder with `--out`, or pass `--overwrite`"};
    show_errors(command, compilation.sources(), {&error, 1});
    return wrong_usage;
  }
}

}  // namespace nnm::cli
