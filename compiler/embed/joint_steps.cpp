#include "compiler/embed/joint_steps.h"

#include "compiler/lower/joint_step.h"
#include "runtime/schedule/runner.h"

namespace nnm::embed {

int64_t waiting_steps(const nnm_simulation& simulation) { return simulation.runtime->runner().postponed_steps(); }

nnm_status resume(nnm_simulation* simulation, bool pauses) {
  return nnm_simulation::enter(simulation, Access::Execute, [&](nnm_simulation& self) {
    self.runtime->run_statements([&](size_t statement) {
      const auto* run = std::get_if<model::Run>(&self.compilation().model().statements[statement].node);
      return pauses && run != nullptr && !run->until;
    });
    if (waiting_steps(self) == 0) self.compilation().wait_for_code();
  });
}

JointSteps::JointSteps(const Compilation& compilation) {
  std::optional<lower::JointKernels> joint = lower::join_steps(compilation.lowered());
  if (!joint) return;
  steps_ = std::move(joint->steps);
  std::vector<codegen::Routine> routines;
  for (const kernel::Kernel& kernel : joint->kernels) routines.push_back({kernel, true});
  engine_ = std::make_unique<codegen::Engine>(routines, compilation.options().execution, compilation.options().target);
}

bool JointSteps::is_ready() const {
  for (size_t index = 0; index < steps_.size(); ++index)
    if (!engine_->is_compiled(index)) return false;
  return true;
}

void JointSteps::take(std::span<nnm_simulation* const> simulations) const {
  if (!engine_) return;
  engine_->wait();
  // A built program has no compiler, and the interpreter would be slower than each simulation's own code.
  if (!is_ready()) return;
  std::vector<runtime::Simulation*> runtimes;
  for (nnm_simulation* simulation : simulations) runtimes.push_back(simulation->runtime.get());
  runtime::run_jointly(runtimes, steps_, engine_->callables());
}

}  // namespace nnm::embed
