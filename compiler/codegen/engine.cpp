#include "compiler/codegen/engine.h"

#include <deque>

#include "compiler/kernel/interpreter.h"

namespace nnm::codegen {

struct Engine::State {
  std::deque<kernel::Interpreter> interpreters;
  std::vector<runtime::Callable> callables;
};

Engine::Engine(std::vector<Routine> routines, Execution, const Target&) : state_(std::make_unique<State>()) {
  for (const Routine& routine : routines) {
    const auto entry = [](void* closure, runtime::Slot* globals, runtime::Slot* arguments, double* details) {
      return static_cast<kernel::Interpreter*>(closure)->run(globals, arguments, details).status;
    };
    state_->callables.push_back({entry, &state_->interpreters.emplace_back(routine.kernel)});
  }
}

Engine::~Engine() = default;

std::span<const runtime::Callable> Engine::callables() const { return state_->callables; }

void Engine::wait() const {}

}  // namespace nnm::codegen
