#include "runtime/simulation.h"

#include <numeric>
#include <unordered_map>

#include "runtime/arrays.h"
#include "runtime/checkpoint/checkpoints.h"
#include "runtime/functions/compute.h"
#include "runtime/functions/synapse_copies.h"
#include "runtime/output/text.h"
#include "runtime/products/products.h"
#include "runtime/ranks/divided_tables.h"
#include "runtime/ranks/ranks.h"
#include "runtime/reduce.h"
#include "runtime/schedule/runner.h"
#include "runtime/support/first_failure.h"
#include "runtime/tape.h"

namespace nnm::runtime {

struct Simulation::State {
  State(const Program& program, std::span<const Callable> kernels, Options options)
      : machine(program, callables(kernels), std::move(options)), recordings(machine) {}

  template <Service service>
  static Status enter(void* closure, Slot* /*globals*/, Slot* arguments, double* /*details*/) {
    State& state = *static_cast<State*>(closure);
    try {
      state.serve(service, arguments);
      return 0;
    } catch (...) {
      state.machine.keep_failure(std::current_exception());
      return service_failed;
    }
  }

  std::vector<Callable> callables(std::span<const Callable> kernels) {
    std::vector<Callable> all = [this]<size_t... service>(std::index_sequence<service...>) {
      return std::vector<Callable>{{&enter<static_cast<Service>(service)>, this}...};
    }(std::make_index_sequence<static_cast<size_t>(Service::Count)>());
    all.insert(all.end(), kernels.begin(), kernels.end());
    return all;
  }

  [[gnu::always_inline]] inline void serve(Service service, Slot* arguments);
  void report(const ReportInfo& info);
  void save_or_restore(Service service, const std::filesystem::path& path, std::optional<SiteIndex> site);

  /// Runs a stage in the simulation's floating-point mode, and makes an `Error` of a failed allocation.
  template <class Stage>
  void perform(Stage stage) {
    const FloatMode mode;
    machine.set_host_mode(mode.previous());
    try {
      stage();
    } catch (const std::bad_alloc&) {
      throw Error(Error::Cause::Run, {}, "out-of-memory", "the simulation ran out of memory");
    }
  }

  template <class Part>
  static Part& existing(const std::unique_ptr<Part>& part) {
    if (!part) throw std::logic_error("a simulation must be configured, built and executed, in that order");
    return *part;
  }

  Machine machine;
  Arrays arrays;
  SpikeTallies tallies;
  std::array<Tape, 2> tapes;
  Products products{machine.options().threads};
  SynapseCopies copies{machine};
  DividedTables divided{machine};
  Recordings recordings;
  std::unique_ptr<Network> network;
  std::unique_ptr<Runner> runner;
  std::unique_ptr<Checkpoints> checkpoints;
  Layout layout;
  Schedule schedule;
  std::vector<Result> reports;
  std::unordered_map<std::string, size_t> report_places;
};

inline void Simulation::State::serve(Service service, Slot* arguments) {
  const Program& program = machine.program();
  const auto integer = [&](int index) { return arguments[index].integer; };
  const auto number = [&](int index) { return static_cast<uint32_t>(arguments[index].integer); };
  const auto reals = [&](int index) { return static_cast<double*>(arguments[index].pointer); };
  switch (service) {
    case Service::SetClock: return machine.set_clock(arguments[0].real, integer(1), number(2));
    case Service::Allocate:
      arguments[0].pointer = arrays.replace(arguments[0].pointer, arguments[1].real, number(2));
      return;
    case Service::Push: return tapes[number(0)].push(arguments[1].pointer, integer(2));
    case Service::Pop: return tapes[number(0)].pop(arguments[1].pointer, integer(2));
    case Service::Extend:
      arguments[0].pointer = arrays.extend(arguments[0].pointer, arguments[1].real, number(2));
      return;
    case Service::Compute: machine.poll(); return compute(machine, arrays, tallies, program.computations[number(0)]);
    case Service::Write:
      recordings.write(program.writes[number(0)]);
      // Any rank may go on to load the file.
      if (machine.ranks() != nullptr) machine.ranks()->meet(Topic::Files);
      return;
    case Service::Reduce:
      machine.poll();
      return reduce(static_cast<Reduction>(integer(0)), reals(1), integer(2), integer(3), integer(4), reals(5),
                    number(6));
    case Service::Connect: return existing(network).connect(number(0));
    case Service::ReadSynapses:
      arguments[0].pointer = copies.view(existing(network), number(0), static_cast<SynapseField>(integer(1)));
      return;
    case Service::ChangeWeights: return copies.change_weights(number(0), number(1));
    case Service::WriteSynapses:
      existing(network).connection(number(0)).write(static_cast<SynapseField>(integer(1)), reals(2), number(3));
      copies.drop(number(0), static_cast<SynapseField>(integer(1)));
      if (runner) runner->scheduler().choose_epoch();
      return;
    case Service::SpikeCount: arguments[0].integer = recordings.kept_spikes(number(0)).count(); return;
    case Service::ReadSpikes: {
      const KeptSpikes& kept = recordings.kept_spikes(number(0));
      arguments[0].pointer = const_cast<double*>(integer(1) != 0 ? kept.times() : kept.indices());
      return;
    }
    case Service::Run:
      copies.write_back(existing(network));
      divided.begin_run(*network);
      existing(runner).run(integer(0), integer(1) < 0 ? std::nullopt : std::optional(number(1)), number(2));
      return divided.end_run();
    case Service::Print:
      return machine.tell_host(machine.options().on_print, show_text(machine, program.texts[number(0)]));
    case Service::Fail:
      throw Error(Error::Cause::Run, number(1), "assertion-failed", show_text(machine, program.texts[number(0)]));
    case Service::Report: return report(program.reports[number(0)]);
    case Service::Record: return recordings.start(number(0));
    case Service::Poll:
      machine.poll();
      if (runner) runner->flush_if_due();
      return;
    case Service::Network:
      arguments[0].integer = existing(runner).serve(static_cast<NetworkService>(integer(0)), arguments + 1);
      return;
    case Service::Save:
    case Service::Restore: {
      const std::filesystem::path folder = show_text(machine, program.texts[number(0)]);
      return save_or_restore(service, folder / show_text(machine, program.texts[number(1)]), number(2));
    }
    case Service::Multiply: machine.poll(); return products.serve(arguments);
    case Service::Ranks: return divided.serve(existing(network), arguments);
    case Service::Count: return;
  }
}

void Simulation::State::save_or_restore(Service service, const std::filesystem::path& path,
                                        std::optional<SiteIndex> site) {
  if (machine.program().device)
    throw Error(Error::Cause::Model, site, "not-on-gpu", "a simulation on a GPU cannot be saved or restored");
  copies.write_back(existing(network));
  copies.clear();
  divided.release(*network);
  if (service == Service::Restore) tallies.clear();
  service == Service::Save ? existing(checkpoints).save(path, site) : existing(checkpoints).restore(path, site);
}

void Simulation::State::report(const ReportInfo& info) {
  Result result = make_result(machine, show_text(machine, info.name), info.value);
  const auto [place, is_new] = report_places.try_emplace(result.name, reports.size());
  if (is_new) reports.emplace_back();
  reports[place->second] = std::move(result);
  machine.tell_host(machine.options().on_report, reports[place->second]);
}

Simulation::Simulation(const Program& program, std::span<const Callable> kernels, Options options)
    : state_(std::make_unique<State>(program, kernels, std::move(options))) {}

Simulation::~Simulation() = default;

const Layout& Simulation::configure() {
  State& state = *state_;
  state.perform([&] {
    const Program& program = state.machine.program();
    if (program.version != abi_version) {
      throw Error(Error::Cause::Model, {}, "version-mismatch",
                  fmt::format("the model was compiled for version {} of the runtime, but this is version {}",
                              program.version, abi_version),
                  "compile it again");
    }
    state.machine.call(program.configure);
    state.network = std::make_unique<Network>(state.machine);
    state.layout = state.network->layout();
  });
  return state.layout;
}

const Schedule& Simulation::build() {
  State& state = *state_;
  state.perform([&] {
    State::existing(state.network).build();
    state.copies.clear();
    state.divided.release(*state.network);
    state.layout = state.network->layout();
    state.runner = std::make_unique<Runner>(state.machine, *state.network, state.arrays, state.recordings);
    state.checkpoints =
        std::make_unique<Checkpoints>(state.machine, *state.network, state.arrays, *state.runner, state.recordings);
    state.schedule = state.runner->scheduler().describe();
  });
  return state.schedule;
}

void Simulation::execute() {
  FirstFailure failure;
  failure.attempt([&] { run_statements(); });
  failure.attempt([&] { finish(); });
  failure.rethrow();
}

void Simulation::run_statements(const std::function<bool(size_t)>& postpones) {
  const std::vector<KernelIndex>& statements = machine().program().statements;
  state_->perform([&] {
    runner().take_postponed();
    for (; statements_done_ < statements.size() && runner().postponed_steps() == 0; ++statements_done_) {
      if (postpones && postpones(statements_done_)) runner().postpone_next_run();
      machine().poll();
      Slot result{.integer = 0};
      call(statements[statements_done_], &result);
    }
  });
}

void Simulation::finish() {
  state_->perform([&] {
    FirstFailure failure;
    failure.attempt([&] { runner().take_first_samples(); });
    failure.attempt([&] { state_->recordings.close(); });
    failure.rethrow();
  });
}

Machine& Simulation::machine() { return state_->machine; }

Runner& Simulation::runner() { return State::existing(state_->runner); }

void Simulation::call(KernelIndex kernel, Slot* arguments) {
  State& state = *state_;
  state.machine.call(kernel, arguments);
  state.divided.release(*state.network);
  if (state.copies.empty()) return;
  state.copies.write_back(*state.network);
  state.copies.clear();
}

void Simulation::save(const std::filesystem::path& path) {
  state_->perform([&] { state_->save_or_restore(Service::Save, path, std::nullopt); });
}

void Simulation::restore(const std::filesystem::path& path) {
  state_->perform([&] { state_->save_or_restore(Service::Restore, path, std::nullopt); });
}

Statistics Simulation::statistics() const {
  const Machine& machine = state_->machine;
  Statistics statistics{.seed = machine.seed(),
                        .dt = machine[dt_slot].real,
                        .model_time = machine.clock().time(machine[step_slot].integer)};
  if (const auto& network = state_->network) {
    for (size_t index = 0; index < network->sizes().size(); ++index)
      if (!state_->machine.program().populations[index].is_patch) statistics.neurons += network->sizes()[index];
    for (const auto& connection : network->connections()) statistics.synapses += connection ? connection->size() : 0;
  }
  if (const auto& runner = state_->runner) {
    statistics.spikes = runner->scheduler().spikes();
    statistics.simulate_seconds = runner->seconds();
  }
  return statistics;
}

std::vector<Result> Simulation::parameters() const {
  std::vector<Result> results;
  for (const Parameter& parameter : state_->machine.program().parameters) {
    results.push_back(make_result(state_->machine, parameter.name, parameter.value));
  }
  return results;
}

const std::vector<Result>& Simulation::reports() const { return state_->reports; }

std::vector<std::string> Simulation::files() const { return state_->recordings.file_names(); }

std::vector<Output> Simulation::outputs() const { return state_->recordings.outputs(); }

const Network& Simulation::network() const { return State::existing(state_->network); }

}  // namespace nnm::runtime
