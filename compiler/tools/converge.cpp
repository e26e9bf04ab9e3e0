#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/api/compilation.h"
#include "compiler/embed/model.h"
#include "compiler/model/traverse.h"
#include "compiler/nnmc/outcome.h"
#include "compiler/nnmc/terminal.h"
#include "compiler/tools/converge_table.h"
#include "compiler/tools/tools.h"

namespace nnm::cli {
namespace {

bool draws_random_numbers(const model::Model& model) {
  // Every connection has a stream for its rule, whether or not that draws.
  auto streams = std::ranges::count_if(model.sites, [](const model::Site& site) { return site.stream != 0; });
  for (const model::Group& group : model.groups)
    if (const model::Connection* link = group.connection())
      streams -=
          link->rule == model::Rule::All || link->rule == model::Rule::OneToOne || link->rule == model::Rule::Pairs;
  return streams > 0;
}

void require_refinable(const Compilation& compilation) {
  const model::Model& model = compilation.model();
  const auto refuse = [&](std::optional<Span> span, const char* message, const char* advice) {
    const Diagnostic error{.span = span, .kind = "cannot-converge", .message = message, .advice = advice};
    throw embed::Failure(NNM_MODEL_ERROR, error, compilation.sources());
  };
  bool has_reports = false;
  model::for_each_statement(model::protocol(model), [&](const model::Statement& statement) {
    has_reports |= std::holds_alternative<model::Report>(statement.node);
    if (std::holds_alternative<model::Checkpoint>(statement.node))
      refuse(statement.span, "a checkpoint belongs to one `dt`, so this model cannot be run at others",
             "try a copy without `save` and `restore`");
  });
  if (model.time_unit.name.empty() &&
      std::ranges::all_of(model.groups, [](const model::Group& group) { return group.equations.empty(); }))
    refuse({}, "this model is in discrete time: its `dt` has no unit, and it has no differential equation",
           "its steps are part of the model, so a finer one approximates nothing better");
  if (!has_reports)
    refuse({}, "this model has no `report` to compare", "add one, as in `report v_end = mean(cells.v)`");
}

class Refiner {
 public:
  Refiner(const Command& command, size_t seeds) : command_(command), seeds_(seeds), progress_(true) {
    recipe_.name = command.model;
    recipe_.options.settings = command.settings;
    runs_.is_single = command.compile.precision == NNM_F32;
    if (runs_.is_single) recipe_.options.plan.precision = plan::Precision::F32;
    recipe_.options.plan.is_for_device = command.compile.device == NNM_CUDA;
  }

  ExitStatus perform() {
    for (size_t step = 0; step < step_count; ++step) run_at(step);
    progress_.clear();
    if (!command_.json) write_text(stdout, refinement_table(runs_));
    show_diagnostics(verdict_.errors);
    write_text(stderr, remarks());
    if (command_.json) {
      boost::json::object outcome = describe(runs_);
      if (!verdict_.errors.empty()) outcome["errors"] = describe(verdict_.errors);
      write_text(stdout, json_text(outcome) + "\n");
    }
    return verdict_.status;
  }

 private:
  void run_at(size_t step) {
    recipe_.options.embedding.step_divisor = 1 << step;
    const embed::Compiled compiled(recipe_);
    // The later runs read the same text, even if the file is edited meanwhile.
    recipe_ = compiled.recipe();
    Compilation& compilation = compiled.compilation();
    if (step == 0) {
      require_refinable(compilation);
      runs_.has_time_unit = !compilation.model().time_unit.name.empty();
      if (draws_random_numbers(compilation.model())) runs_.seeds = seeds_;
    }
    for (size_t repeat = 0; repeat < runs_.seeds; ++repeat) run_once(compilation, step, repeat);
  }

  void run_once(Compilation& compilation, size_t step, size_t repeat) {
    const std::string place = step == 0 ? "dt" : fmt::format("dt/{}", 1 << step);
    const bool is_first = step == 0 && repeat == 0;
    const auto seed = is_first ? command_.seed : (first_seed_ + repeat) & std::numeric_limits<int64_t>::max();
    const auto simulation = compilation.instantiate({
        .seed = seed,
        .threads = command_.threads,
        .on_progress = [&](double, double done) { progress_.show(fmt::format("{}, run {}", place, repeat + 1), done); },
    });
    bool is_built = false;
    try {
      simulation->configure();
      simulation->build();
      is_built = true;
      simulation->execute();
      if (repeat == 0) ends_.push_back(simulation->statistics().model_time);
    } catch (const runtime::Error& error) {
      Diagnostic located = compilation.locate(error);
      if (is_first && !is_built)
        throw embed::Failure(error.cause == runtime::Error::Cause::Model ? NNM_MODEL_ERROR : NNM_RUN_ERROR, located,
                             compilation.sources());
      if (runs_.seeds > 1 && is_built) located.message += fmt::format(", with seed {}", simulation->statistics().seed);
      located.message = fmt::format("at {}: {}", place, located.message);
      // One failure for each step says enough.
      if (std::exchange(failed_step_, step) != step)
        verdict_.errors.push_back(
            Error(embed::Failure(NNM_RUN_ERROR, located, compilation.sources()).error()).diagnostics.front());
      verdict_.status = run_failure;
    }
    if (is_first) {
      first_seed_ = simulation->statistics().seed;
      runs_.dt = simulation->statistics().dt;
    }
    for (const runtime::Result& result : simulation->reports()) {
      if (!runs_.reports.contains(result.name)) runs_.names.push_back(result.name);
      runs_.reports[result.name][step].push_back(result);
    }
  }

  std::string remarks() const {
    std::string text;
    if (runs_.seeds > 1 && !command_.json)
      text += fmt::format(
          "note: the model draws random numbers, so these are means over {} seeds, with the 95% interval of each "
          "change\nhelp: a smaller change than that cannot be seen; `--seeds` narrows it\n",
          runs_.seeds);
    // Rounding to steps, or an `until` that is met a little later, is not worth a warning.
    if (ends_.size() == step_count && std::abs(ends_.back() - ends_.front()) > 0.25 * ends_.front())
      text += fmt::format(
          "warning: the runs end at different times, from {} to {}, so their reports may not be comparable\n"
          "help: `step` counts steps, however long they are; `run` takes a duration\n",
          runs_.show_time(ends_.front()), runs_.show_time(ends_.back()));
    if (ends_.size() == step_count && ends_.front() == 0)
      text += "warning: the model takes no step, so this says nothing about `dt`\n";
    return text;
  }

  const Command& command_;
  size_t seeds_;
  embed::Recipe recipe_;
  Refinement runs_;
  Verdict verdict_;
  ProgressBar progress_;
  uint64_t first_seed_ = 0;
  std::optional<size_t> failed_step_;
  std::vector<double> ends_;  ///< The model time that the first seed reaches, at each step where it does not fail.
};

}  // namespace

ExitStatus converge(const Command& command, size_t seeds) { return Refiner(command, seeds).perform(); }

}  // namespace nnm::cli
