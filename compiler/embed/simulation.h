#pragma once
#include <atomic>
#include <list>

#include "compiler/embed/model.h"
#include "runtime/machine.h"
#include "runtime/output/spike_log.h"

struct nnm_variable {
  nnm_simulation& simulation;
  std::string unit;
  nnm::embed::Scale scale;
  nnm_item item;
  const nnm::lower::Lowered::Entry* read = nullptr;
  const nnm::lower::Lowered::Entry* write = nullptr;
  nnm::embed::Definitions::Need need;
  bool is_filled = false;  ///< Whether one value must be repeated for it, since its kernel takes one for each element.
  std::vector<double> lent, given;
};

struct nnm_procedure {
  nnm_simulation& simulation;
  const nnm::sema::Interface::Procedure& info;
  nnm::embed::KeptResult result;
  nnm::embed::Definitions::Need need;
};

namespace nnm::embed {

struct HostFunction {
  const sema::Interface::Function& info;
  nnm_function call = nullptr;
  void* user = nullptr;
  std::vector<std::vector<double>> values;
  std::vector<nnm_array> arguments;
};

/// What a call needs of a simulation, and what becomes of it if the call fails.
enum class Access : uint8_t {
  Inspect,  ///< Any simulation, built or not.
  Read,     ///< A built one, even if it has ended.
  Change,   ///< One that can go on. It still can if the call is cancelled.
  Execute,  ///< Likewise, but cancelling stops it anywhere, and so ends it.
};

/// As `nnm_summarise`, but also from within a call on the simulation.
nnm_summary summarise(nnm_simulation& self);

/// Supplies the result of a computation that asks the host.
void answer(nnm_simulation& simulation, runtime::functions::Call& call);

/// The element with this name, or an error that names the nearest.
template <class List, class Name>
auto& find_named(List& list, std::string_view name, Name name_of, std::string_view what, std::string_view advice) {
  std::vector<std::string> names;
  for (auto& element : list)
    if (std::invoke(name_of, element) == name) return element;
  for (const auto& element : list) names.push_back(std::invoke(name_of, element));
  const std::string guess = did_you_mean(name, names);
  throw misuse("unknown-name", fmt::format("the model has no {} `{}`", what, name),
               guess.empty() ? std::string(advice) : guess);
}

}  // namespace nnm::embed

struct nnm_simulation {
  using Access = nnm::embed::Access;
  enum class Stage : uint8_t { Configured, Unbuildable, Ready, Failed, Finished };
  struct Listener {
    nnm::runtime::SpikeLog coming, taken;
  };

  /// Throws `Failure`.
  nnm_simulation(nnm::embed::Variant variant, const nnm_simulation_options& given);

  nnm::Compilation& compilation() const { return compiled->compilation(); }
  void require(nnm::embed::Definitions::Need need) const { definitions.require(need, runtime->statements_done()); }

  /// The body of a C function. Work that runs kernels does so within `in_simulation_mode`.
  template <class Work>
  static nnm_status enter(nnm_simulation* simulation, Access access, Work work) noexcept {
    return nnm::embed::guard([&] {
      nnm_simulation& self = nnm::embed::required(simulation, "simulation");
      if (self.is_busy) self.refuse_while_busy();
      self.is_busy = true;
      try {
        if (self.stage != Stage::Ready) self.prepare_for(access);
        self.machine->set_stops_anywhere(access == Access::Execute);
        work(self);
      } catch (...) {
        self.is_busy = false;
        self.fail(access);
      }
      self.is_busy = false;
    });
  }
  template <class Work>
  void in_simulation_mode(Work work) {
    const nnm::runtime::FloatMode mode;
    machine->set_host_mode(mode.previous());
    work();
  }

  [[noreturn]] static void refuse_while_busy();
  void prepare_for(Access access);
  void build();
  /// Throws the exception being handled as the host should see it.
  [[noreturn]] void fail(Access access);

  std::shared_ptr<const nnm::embed::Compiled> compiled;
  std::map<std::string, double, std::less<>> open_numbers;
  std::atomic<bool> is_cancelled = false;
  std::map<uint32_t, Listener> listeners;  ///< By population.
  std::unique_ptr<nnm::runtime::Simulation> runtime;
  nnm::runtime::Machine* machine = nullptr;
  Stage stage = Stage::Configured;
  bool is_busy = false, has_executed = false;
  bool build_waits_for_code = true;  ///< If not, the first call of a kernel does.
  double bytes = 0, build_seconds = 0, execute_seconds = 0;
  double seconds_owed = 0;  ///< What `nnm_run` was asked for, less what it ran: at most half a step either way.
  const nnm::embed::Definitions& definitions = compiled->definitions();
  nnm_array wanted_result{};  ///< Of the host's function that is under way.

  std::list<nnm_variable> variables;
  std::list<nnm_procedure> procedures;
  std::map<std::string, nnm::embed::HostFunction, std::less<>> functions;  ///< By the subject of their computations.

  /// What the latest summary points to.
  struct {
    std::deque<nnm::embed::KeptResult> kept;
    std::vector<nnm_result> results;
    std::vector<std::string> files;
    std::vector<const char*> file_names;
  } summary;
};
