// Lowering for a GPU. Statements stay on the host. One kernel takes the steps, and the routines and samples that it
// calls are lowered a second time for it, with the intrinsics of compiler/kernel/teams.h.
#pragma once
#include "compiler/kernel/teams.h"
#include "compiler/lower/evaluator.h"
#include "runtime/device/abi.h"

namespace nnm::lower {

/// Throws for what can be told from the model alone. Call it before a plan rewrites the statements.
void check_for_device(const model::Model& model);
/// Once the populations, connections, taps and queues are described.
runtime::DeviceProgram describe_device(Linker& linker, runtime::Geometry geometry);
/// Once all else is lowered. Gives what each thread runs.
kernel::Kernel lower_for_device(Linker& linker, runtime::DeviceProgram& device);

/// Gives the kernel that `write` makes for the host, and keeps another for a GPU if the plan is for one.
kernel::Kernel write_for_both(Linker& linker, runtime::KernelIndex index, const std::string& name, Phase phase,
                              const std::function<void(Evaluator&)>& write);

/// A loop whose passes are independent. A GPU gives each to a team, and the host takes them in turn.
void spread(Evaluator& values, Value count, kernel::Team team, const std::function<void(Value)>& body);

/// Stores a product of matrices or vectors, with a warp for each element.
void multiply_on_device(Evaluator& values, const model::Expr& product, const runtime::Operand& result);

/// The neurons that fired in one step.
struct Fired {
  Value neurons, count;
};
/// The place of a `runtime::LoggedStep` in a log, in int64s.
Value place_in_log(Writer& out, Value step);
Fired fired_at(Writer& out, const runtime::DeviceProgram::Log& log, Value step);
/// If the spike at `place` is the first of its neuron's, visits each of those, so that one team has them all.
void visit_spikes_of_neuron(Evaluator& values, const Fired& fired, Value place,
                            const std::function<void(Value)>& visit);

// Parts of the kernel that takes the steps.

/// Adds the weights of static synapses to the rings. `jobs` is the slot of the jobs.
void deliver_static(Writer& out, SlotIndex jobs, Value step);
/// Moves what is due in `step`, or else what is undelayed, into those of a neuron's ports that no kernel collects.
void receive(Writer& out, uint32_t population, Value neuron, Value step, bool is_undelayed);
/// The kernel that stands for a service, whose constant operands are these.
kernel::Kernel write_service(Linker& linker, runtime::Service service, const std::vector<int64_t>& constants);
void advance_cables(Writer& out, bool on_request, Value step);

}  // namespace nnm::lower
