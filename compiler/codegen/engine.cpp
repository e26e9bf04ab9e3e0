#include "compiler/codegen/engine.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <deque>
#include <thread>
#include <unordered_set>

#include "compiler/codegen/executable.h"

namespace nnm::codegen {
namespace {

/// For each routine, the first whose kernel differs from it in name at most. That one is hot if any of them is.
std::vector<size_t> merge_identical(std::vector<Routine>& routines) {
  const auto hash = [&](size_t index) { return boost::hash_value(routines[index].kernel.instructions); };
  const auto equal = [&](size_t a, size_t b) {
    const kernel::Kernel &first = routines[a].kernel, &second = routines[b].kernel;
    return first.body == second.body && first.instructions == second.instructions;
  };
  std::unordered_set<size_t, decltype(hash), decltype(equal)> distinct(routines.size(), hash, equal);
  std::vector<size_t> originals;
  for (size_t index = 0; index < routines.size(); ++index) {
    originals.push_back(*distinct.insert(index).first);
    routines[originals.back()].is_hot |= routines[index].is_hot;
  }
  return originals;
}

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
  std::vector<runtime::Callable> callables;
  std::vector<Executable*> eager;
  std::atomic<size_t> next_eager = 0;
  std::vector<std::jthread> workers;  ///< Last, so that they stop first.
};

Engine::Engine(std::vector<Routine> routines, Execution execution, const Target& target)
    : state_(std::make_unique<State>(target)) {
  const std::vector<size_t> originals = merge_identical(routines);
  for (size_t index = 0; index < routines.size(); ++index) {
    if (originals[index] != index) {
      state_->callables.push_back(state_->callables[originals[index]]);
      continue;
    }
    Routine& routine = routines[index];
    const Execution own = execution == Execution::Adaptive && routine.is_hot ? Execution::Compile : execution;
    Executable& executable = state_->executables.emplace_back(std::move(routine.kernel), own, state_->jit);
    state_->callables.push_back(executable.callable());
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

bool Engine::is_compiled(size_t routine) const {
  return static_cast<const Executable*>(state_->callables[routine].closure)->is_compiled();
}

void Engine::wait() const {
  state_->compile_eager({});
  for (Executable* executable : state_->eager) {
    executable->compile();
    executable->rethrow_failure();
  }
}

}  // namespace nnm::codegen
