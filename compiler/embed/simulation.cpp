// A simulation's life: creating, building, running and finishing.
#include "compiler/embed/simulation.h"

#include <chrono>

#include "compiler/api/explain.h"
#include "runtime/functions/compute.h"
#include "runtime/schedule/runner.h"
#include "runtime/sonata/hdf5.h"

using namespace nnm;
using namespace nnm::embed;

namespace {

constexpr int most_threads = 1024;

/// Adds the time that it lives to a total.
class Timer {
 public:
  explicit Timer(double& seconds) : seconds_(seconds) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() {
    const runtime::FloatMode mode;
    seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double& seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

runtime::Options runtime_options(nnm_simulation& simulation, const nnm_simulation_options& given) {
  if (given.threads < 0 || given.threads > most_threads)
    throw misuse("bad-option", fmt::format("`threads` must be from 0 to {}, not {}", most_threads, given.threads));
  runtime::Options options{.threads = given.threads,
                           .output_folder = given.output_folder != nullptr ? given.output_folder : "",
                           .may_overwrite = given.overwrite,
                           .format = given.format == NNM_SONATA ? runtime::Format::Sonata : runtime::Format::Csv,
                           .stop = &simulation.is_cancelled};
  if (std::error_code ignored; !options.output_folder.empty() && !is_directory(options.output_folder, ignored))
    throw misuse("bad-option", fmt::format("there is no folder `{}`", given.output_folder));
  try {
    if (given.format == NNM_SONATA) runtime::hdf5::require_library();
  } catch (const runtime::Error& error) {
    throw misuse(error.kind, error.what(), error.advice);
  }
  if (given.has_seed) options.seed = given.seed;
  void* const user = given.user;
  if (const auto tell = given.on_print)
    options.on_print = [=](std::string_view line) { tell(user, std::string(line).c_str()); };
  if (const auto tell = given.on_report)
    options.on_report = [=](const runtime::Result& report) {
      const KeptResult kept(report);
      const nnm_result view = kept.view();
      tell(user, &view);
    };
  if (const auto tell = given.on_progress)
    options.on_progress = [=](double time, double fraction) { tell(user, time, fraction); };
  options.on_host_call = [&simulation](runtime::functions::Call& call) { answer(simulation, call); };
  return options;
}

void advance(nnm_simulation& self, int64_t steps) {
  if (steps < 0 || steps >= runtime::Clock::last_step - (*self.machine)[runtime::step_slot].integer)
    throw misuse("bad-duration", "a run cannot be negative, or pass the limit of 2^62 steps in all");
  if (steps > 0) self.require(self.definitions.of_network());
  self.machine->poll_between_steps();
  self.runtime->runner().run(steps, std::nullopt, 0);
}

}  // namespace

nnm_simulation::nnm_simulation(Variant variant, const nnm_simulation_options& given)
    : compiled(std::move(variant.compiled)), open_numbers(std::move(variant.numbers)) {
  for (const sema::Interface::Function& info : compilation().interface().functions)
    functions.emplace(info.name + "()", HostFunction{info});
  runtime = compilation().instantiate(runtime_options(*this, given));
  machine = &runtime->machine();
  try {
    const Timer timer(build_seconds);
    bytes = runtime->configure().bytes;
  } catch (...) {
    fail(Access::Inspect);
  }
}

void nnm_simulation::refuse_while_busy() {
  throw misuse("busy", "another call on this simulation is under way",
               "a callback or another thread can call only `nnm_cancel`, and a callback `nnm_time`");
}

void nnm_simulation::prepare_for(Access access) {
  if (access == Access::Inspect) return;
  if (stage == Stage::Configured) return build();
  if (stage == Stage::Unbuildable) throw misuse("not-running", "the simulation's network could not be built");
  if (access == Access::Read) return;
  if (stage == Stage::Failed)
    throw misuse("not-running", "the simulation has failed",
                 "it can still be read; to run again, restore a checkpoint or create another");
  throw misuse("not-running", "the simulation has finished", "it can still be read; create another to run again");
}

void nnm_simulation::build() {
  const runtime::FloatMode mode(runtime::FloatMode::standard);
  stage = Stage::Unbuildable;
  machine->set_stops_anywhere(true);
  {
    const Timer timer(build_seconds);
    runtime->build();
  }
  if (build_waits_for_code) compilation().wait_for_code();
  stage = Stage::Ready;
}

void nnm_simulation::fail(Access access) {
  const runtime::FloatMode mode(runtime::FloatMode::standard);
  const bool was_running = stage == Stage::Ready && access != Access::Inspect;
  try {
    throw;
  } catch (const Failure&) {
    throw;
  } catch (const runtime::Error& error) {
    using Cause = runtime::Error::Cause;
    const bool is_stopped = error.cause == Cause::Interrupted;
    if (is_stopped) is_cancelled = false;
    if (was_running && (!is_stopped || access == Access::Execute)) stage = Stage::Failed;
    // Once the network is built, only a data file is blamed as the model is.
    const bool blames_model =
        error.cause == Cause::Model && (!was_running || dynamic_cast<const runtime::DataError*>(&error) != nullptr);
    throw Failure(is_stopped     ? NNM_CANCELLED
                  : blames_model ? NNM_MODEL_ERROR
                                 : NNM_RUN_ERROR,
                  compilation().locate(error), compilation().sources());
  } catch (...) {
    if (was_running) stage = Stage::Failed;
    throw;
  }
}

nnm_status nnm_create(const nnm_model* model, const nnm_simulation_options* options, nnm_simulation** simulation) {
  return guard_in_standard_mode([&] {
    required(simulation, "simulation") = nullptr;
    const nnm_simulation_options given = options != nullptr ? *options : nnm_simulation_options{};
    Variants& variants = required(model, "model").variants;
    *simulation = new nnm_simulation(variants.with(model->compiled, given.settings, given.setting_count), given);
  });
}

nnm_status nnm_build(nnm_simulation* simulation) {
  return nnm_simulation::enter(simulation, Access::Read, [](nnm_simulation&) {});
}

nnm_status nnm_finish(nnm_simulation* simulation) {
  using Stage = nnm_simulation::Stage;
  return nnm_simulation::enter(simulation, Access::Read, [](nnm_simulation& self) {
    if (std::exchange(self.stage, Stage::Finished) != Stage::Finished) self.runtime->finish();
  });
}

void nnm_destroy(nnm_simulation* simulation) {
  using Stage = nnm_simulation::Stage;
  const std::unique_ptr<nnm_simulation> owned(simulation);
  if (!owned || (owned->stage != Stage::Ready && owned->stage != Stage::Failed)) return;
  try {
    owned->machine->set_stops_anywhere(false);
    owned->runtime->finish();
  } catch (...) {
    // A host that cares calls `nnm_finish`. One that is cleaning up after an error still needs that error.
  }
}

nnm_status nnm_execute(nnm_simulation* simulation) {
  return nnm_simulation::enter(simulation, Access::Execute, [](nnm_simulation& self) {
    if (std::exchange(self.has_executed, true))
      throw misuse("executed-twice", "the model's statements have run already", "put what is to repeat in a `proc`");
    const Timer timer(self.execute_seconds);
    self.runtime->run_statements();
  });
}

nnm_status nnm_step(nnm_simulation* simulation, int64_t steps) {
  return nnm_simulation::enter(simulation, Access::Change,
                               [&](nnm_simulation& self) { self.in_simulation_mode([&] { advance(self, steps); }); });
}

nnm_status nnm_run(nnm_simulation* simulation, double seconds) {
  return nnm_simulation::enter(simulation, Access::Change, [&](nnm_simulation& self) {
    self.in_simulation_mode([&] {
      const runtime::Clock& clock = self.machine->clock();
      const double wanted = seconds + self.seconds_owed, steps = std::max(clock.steps(wanted), 0.0);
      advance(self, seconds >= 0 && steps < runtime::Clock::last_step ? static_cast<int64_t>(steps) : -1);
      self.seconds_owed = wanted - clock.time(static_cast<int64_t>(steps));
    });
  });
}

double nnm_time(const nnm_simulation* simulation) {
  if (simulation == nullptr) return 0;
  const runtime::FloatMode mode;
  // The compiler would otherwise be free to divide after the mode has been put back.
  const volatile double time = simulation->machine->clock().time((*simulation->machine)[runtime::step_slot].integer);
  return time;
}

void nnm_cancel(nnm_simulation* simulation) {
  if (simulation != nullptr) simulation->is_cancelled = true;
}

nnm_summary nnm::embed::summarise(nnm_simulation& self) {
  const runtime::FloatMode mode(runtime::FloatMode::standard);
  auto& [kept, results, files, file_names] = self.summary = {};
  for (runtime::Result& parameter : self.runtime->parameters()) kept.emplace_back(std::move(parameter));
  const size_t parameters = kept.size();
  for (const runtime::Result& report : self.runtime->reports()) kept.emplace_back(report);
  for (const KeptResult& result : kept) results.push_back(result.view());
  files = self.runtime->files();
  for (const std::string& file : files) file_names.push_back(file.c_str());
  const runtime::Statistics counts = self.runtime->statistics();
  // Steps that statements take by themselves are not timed one by one.
  const bool is_timed = !self.has_executed || !self.compilation().plan().network.steps_by_itself;
  return {.seed = counts.seed,
          .dt = counts.dt,
          .time = counts.model_time,
          .has_time_unit = !self.compilation().program().time_unit.name.empty(),
          .neurons = counts.neurons,
          .synapses = counts.synapses,
          .spikes = counts.spikes,
          .bytes = self.bytes,
          .is_compiled = self.compilation().is_compiled(),
          .build_seconds = self.build_seconds,
          .simulate_seconds = is_timed ? counts.simulate_seconds : self.execute_seconds,
          .parameters = results.data(),
          .parameter_count = parameters,
          .reports = results.data() + parameters,
          .report_count = results.size() - parameters,
          .files = file_names.data(),
          .file_count = file_names.size()};
}

nnm_status nnm_summarise(nnm_simulation* simulation, nnm_summary* summary) {
  return nnm_simulation::enter(simulation, Access::Inspect,
                               [&](nnm_simulation& self) { required(summary, "summary") = summarise(self); });
}

nnm_status nnm_explain(nnm_simulation* simulation, const char** text) {
  return nnm_simulation::enter(simulation, Access::Inspect, [&](nnm_simulation& self) {
    const runtime::FloatMode mode(runtime::FloatMode::standard);
    required(text, "text") = lend(explain(self.compilation(), self.machine->options()));
  });
}
