#include <fmt/format.h>

#include "compiler/embed/outline.h"
#include "compiler/embed/simulation.h"
#include "compiler/nnmc/cluster.h"
#include "compiler/nnmc/interrupts.h"
#include "compiler/nnmc/output_folder.h"
#include "compiler/nnmc/sketch.h"
#include "compiler/nnmc/terminal.h"
#include "runtime/output/sinks.h"
#include "runtime/schedule/runner.h"

namespace nnm::cli {

namespace json = boost::json;

namespace {

std::vector<std::string> fixed_outputs(const Model& model, nnm_format format) {
  std::vector<std::string> names;
  for (const nnm_item& item : model.items())
    if (item.kind == NNM_OUTPUT) names.emplace_back(item.name);
  // The list starts with the recordings, as CSV files.
  const auto& recordings = model.handle()->compiled->compilation().program().recordings;
  for (size_t index = 0; format == NNM_SONATA && index < recordings.size(); ++index)
    names[index] = runtime::file_name_of(recordings[index], runtime::Format::Sonata);
  return names;
}

/// What any rank but the first does.
ExitStatus help(const Command& command, const Model& model) {
  stop_on_signals();
  // It outlives the handlers of signals.
  static Simulation simulation(model, {.seed = command.seed, .threads = command.threads});
  cancel_on_stop(simulation.handle());
  share_among_ranks(model, simulation);
  simulation.execute();
  simulation.finish();
  return success;
}

class Run {
 public:
  Run(const Command& command, const Model& model, double compile_seconds)
      : command_(command),
        model_(model),
        folder_(command, fixed_outputs(model, command.format)),
        progress_(!command.quiet),
        compile_seconds_(compile_seconds) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { cancel_on_stop(nullptr); }

  ExitStatus perform() {
    stop_on_signals();
    try {
      build();
    } catch (const Error& error) {
      if (error.status == NNM_CANCELLED) note_early_interruption();
      throw;
    }
    folder_.remove_earlier_results();
    save("running");
    // Its files then hold all that its outline counts.
    simulation_->handle()->runtime->runner().after_flush = [this] {
      interim_.save_if_due([this] { save("running"); });
    };
    const Stopwatch executing;
    verdict_.attempt([&] { simulation_->execute(); });
    verdict_.attempt([&] { simulation_->finish(); });
    usage_ = conclude(verdict_);
    execute_seconds_ = executing.seconds();
    progress_.clear();
    verdict_.attempt([&] { folder_.conclude([&] { save(verdict_.word()); }); });
    show_diagnostics(verdict_.errors);
    if (command_.json)
      write_text(stdout, json_text(outcome(simulation_->summary())) + "\n");
    else if (!command_.quiet)
      show_ending();
    return verdict_.status;
  }

 private:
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
                              .overwrite = command_.overwrite,
                              .format = command_.format};
    options.on_print = [this](std::string_view line) { show_line(line); };
    if (!command_.json)
      options.on_report = [this](const Result& result) { show_line(fmt::format("{} = {}", result.name, result.text)); };
    options.on_progress = [this](double time, double fraction) {
      std::fflush(stdout);
      progress_.show("t = " + show_model_time(time), fraction);
    };
    cancel_on_stop(simulation_.emplace(model_, std::move(options)).handle());
    share_among_ranks(model_, *simulation_);
    simulation_->build();
    const double seconds = all.seconds();
    const Summary summary = simulation_->summary();
    compile_seconds_ += seconds - summary.build_seconds;
    has_time_unit_ = summary.has_time_unit;
    if (!summary.is_compiled) warn_of_interpreting();
  }

  /// Earlier results are worth more than the news that nothing came of this run.
  void note_early_interruption() {
    verdict_.attempt([] { throw; });
    if (simulation_ && !folder_.has_manifest()) verdict_.attempt([&] { save(verdict_.word()); });
  }

  json::object outcome(const Summary& summary) const {
    json::object outcome = describe_outcome(summary, compile_seconds_);
    outcome.insert(
        {{"peak_rss_mb", std::max(peak_megabytes(), usage_.peak_megabytes)}, {"folder", folder_.path().string()}});
    if (ranks() != nullptr)
      outcome.insert(
          {{"ranks", ranks()->count()}, {"received_mb", static_cast<double>(usage_.bytes_received) / 0x1p20}});
    if (!verdict_.errors.empty()) outcome["errors"] = describe(verdict_.errors);
    return outcome;
  }

  void save(std::string_view status) {
    const Summary summary = detail::copy_of(embed::summarise(*simulation_->handle()));
    json::object contents{{"seed", summary.seed}, {"files", json::array(summary.files.begin(), summary.files.end())}};
    const json::object rest = outcome(summary);
    contents.insert(rest.begin(), rest.end());
    for (auto& member : embed::outline(*simulation_->handle())) contents[member.key()] = std::move(member.value());
    const json::object settings =
        describe_settings(summary, model_.handle()->compiled->compilation().interface().texts);
    folder_.write_manifest(manifest_text(command_, model_, status, settings, std::move(contents)));
  }

  void show_ending() const {
    if (is_terminal() && verdict_.status != interrupted)
      write_text(stderr, sketch(folder_.path(), embed::outline(*simulation_->handle())));
    write_text(stderr, closing_lines(simulation_->summary()));
    if (is_terminal()) write_text(stderr, report_hint(folder_.path()));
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
  Verdict verdict_;
  Interim interim_;
  RankUsage usage_;
  bool has_time_unit_ = true;
  double compile_seconds_;
  double execute_seconds_ = 0;
};

}  // namespace

ExitStatus run(const Command& command, const Model& model, double compile_seconds) {
  return is_helper() ? help(command, model) : Run(command, model, compile_seconds).perform();
}

}  // namespace nnm::cli
