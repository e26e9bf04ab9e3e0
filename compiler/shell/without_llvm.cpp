// What the files that `nnmc build` starts from have in place of compiler/codegen.
#include <deque>

#include "compiler/codegen/ahead.h"
#include "compiler/codegen/ptx.h"
#include "compiler/embed/bundle.h"
#include "compiler/kernel/interpreter.h"
#include "compiler/kernel/optimise.h"
#include "runtime/error.h"

// `nnmc build` finds these by the names of their sections. The first becomes the model's. The others lead to the
// functions that code for an old processor calls.
asm(".pushsection .nnm.model,\"R\",%progbits; .byte 0; .popsection");
#if defined(__x86_64__)
asm(R"(.irp name, fma, floor, ceil, nearbyint, fmaf, floorf, ceilf, nearbyintf
       .pushsection .nnm.\name,"axR",@progbits
       jmp \name@PLT
       .popsection
       .endr)");
#endif

namespace nnm::codegen {
namespace {

using runtime::Slot;

[[noreturn]] void refuse() { throw std::runtime_error("a built model has no compiler"); }

const embed::Built& built() {
  if (embed::built_model() == nullptr) refuse();
  return *embed::built_model();
}

struct Interpreted {
  explicit Interpreted(kernel::Kernel code) : interpreter((kernel::optimise(code), code)) {}

  static runtime::Status run(void* self, Slot* globals, Slot* arguments, double* details) {
    return static_cast<const Interpreted*>(self)->interpreter.run(globals, arguments, details).status;
  }

  kernel::Interpreter interpreter;
};

}  // namespace

struct Engine::State {
  std::deque<Interpreted> interpreted;
  std::vector<runtime::Callable> callables;
};

/// A kernel that the settings have changed since the build is interpreted.
Engine::Engine(const std::vector<Routine>& routines, Execution /*execution*/, const Target& /*target*/)
    : state_(std::make_unique<State>()) {
  const auto& kernels = built().bundle.kernels;
  for (const Routine& routine : routines) {
    if (const auto found = kernels.find(embed::fingerprint(routine.kernel)); found != kernels.end())
      state_->callables.push_back(
          {reinterpret_cast<runtime::Entry>(const_cast<char*>(built().segment) + found->second)});
    else
      state_->callables.push_back({Interpreted::run, &state_->interpreted.emplace_back(routine.kernel)});
  }
}

Engine::~Engine() = default;

std::span<const runtime::Callable> Engine::callables() const { return state_->callables; }

void Engine::wait() const {}

bool Engine::is_compiled(size_t routine) const { return state_->callables[routine].closure == nullptr; }

int host_vector_bits() { return built().bundle.vector_bits; }

std::string listing(std::span<const kernel::Kernel> /*kernels*/, Listing /*kind*/, const Target& /*target*/) {
  refuse();
}

std::string write_ptx(const kernel::Kernel& kernel, int64_t /*block_threads*/) {
  const auto found = built().bundle.ptx.find(embed::fingerprint(kernel));
  if (found != built().bundle.ptx.end()) return found->second;
  throw runtime::Error(runtime::Error::Cause::Model, {}, "no-compiler",
                       "these settings change the code that the GPU runs, and a built model has no compiler",
                       "give them to `nnmc build`");
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
AheadCode compile_ahead(std::vector<kernel::Kernel> /*kernels*/, const Target& /*target*/,
                        const Placement& /*placement*/, const std::vector<std::string>& /*candidate_features*/) {
  refuse();
}

}  // namespace nnm::codegen
