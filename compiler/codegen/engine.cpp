#include "compiler/codegen/engine.h"

#include <algorithm>
#include <deque>
#include <thread>
#include <unordered_map>

#include "compiler/codegen/executable.h"
#include "compiler/kernel/generalise.h"

namespace nnm::codegen {
namespace {

/// Sorts the routines into sets whose kernels are alike, in the order of their first members.
std::vector<std::vector<size_t>> sets_of_alike(const std::vector<Routine>& routines) {
  const auto hash = [&](size_t index) { return kernel::hash_of_likeness(routines[index].kernel); };
  const auto equal = [&](size_t a, size_t b) { return kernel::are_alike(routines[a].kernel, routines[b].kernel); };
  std::unordered_map<size_t, size_t, decltype(hash), decltype(equal)> places(routines.size(), hash, equal);
  std::vector<std::vector<size_t>> sets;
  for (size_t index = 0; index < routines.size(); ++index) {
    const auto [place, is_new] = places.emplace(index, sets.size());
    (is_new ? sets.emplace_back() : sets[place->second]).push_back(index);
  }
  return sets;
}

/// A routine, as code that it may share with others.
struct Instance {
  Executable* executable = nullptr;
  kernel::Particulars particulars;

  static runtime::Status call(void* self, runtime::Slot* globals, runtime::Slot* arguments, double* details) {
    auto& [executable, particulars] = *static_cast<Instance*>(self);
    const runtime::Status status = executable->call(particulars.constants.data(), globals, arguments, details);
    return status == 0 ? 0 : particulars.translate(status);
  }
};

}  // namespace

struct Engine::State {
  explicit State(const Target& target) : jit(target) {}

  void compile_eager(const std::stop_token& stop) {
    for (size_t index = next_eager++; index < eager.size() && !stop.stop_requested(); index = next_eager++) {
      eager[index]->compile();
    }
  }

  Jit jit;
  std::deque<Executable> executables;
  std::vector<Instance> instances;
  std::vector<runtime::Callable> callables;
  std::vector<Executable*> eager;
  std::atomic<size_t> next_eager = 0;
  std::vector<std::jthread> workers;  ///< Last, so that they stop first.
};

Engine::Engine(const std::vector<Routine>& routines, Execution execution, const Target& target)
    : state_(std::make_unique<State>(target)) {
  state_->instances.resize(routines.size());
  for (Instance& instance : state_->instances) state_->callables.push_back({Instance::call, &instance});
  for (const std::vector<size_t>& set : sets_of_alike(routines)) {
    std::vector<const kernel::Kernel*> kernels;
    for (const size_t index : set) kernels.push_back(&routines[index].kernel);
    kernel::General general = set.size() > 1 ? kernel::generalise(kernels) : kernel::General{*kernels[0], {{}}};
    const bool is_hot = std::ranges::any_of(set, [&](size_t index) { return routines[index].is_hot; });
    const Execution own = execution == Execution::Adaptive && is_hot ? Execution::Compile : execution;
    Executable& executable = state_->executables.emplace_back(std::move(general.kernel), own, state_->jit);
    for (size_t member = 0; member < set.size(); ++member)
      state_->instances[set[member]] = {&executable, std::move(general.particulars[member])};
    if (own == Execution::Compile) state_->eager.push_back(&executable);
  }
  // The caller keeps a core, and compiles any kernel that it needs before a worker has begun it.
  constexpr size_t most_workers = 4;
  const size_t spare_cores = std::max(std::thread::hardware_concurrency(), 2U) - 1;
  while (state_->workers.size() < std::min({state_->eager.size(), spare_cores, most_workers})) {
    state_->workers.emplace_back([&state = *state_](const std::stop_token& stop) { state.compile_eager(stop); });
  }
}

Engine::~Engine() = default;

std::span<const runtime::Callable> Engine::callables() const { return state_->callables; }

bool Engine::is_compiled(size_t routine) const { return state_->instances[routine].executable->is_compiled(); }

void Engine::wait() const {
  state_->compile_eager({});
  for (Executable* executable : state_->eager) {
    executable->compile();
    executable->rethrow_failure();
  }
}

}  // namespace nnm::codegen
