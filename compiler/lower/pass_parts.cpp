#include "compiler/lower/pass_parts.h"

#include <algorithm>

#include "compiler/kernel/optimise.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/composer.h"
#include "runtime/parts.h"

namespace nnm::lower {

using kernel::Type;
using model::Side;
using runtime::NetworkService;

namespace {

/// A kernel that is being interpreted can be compiled between two parts.
constexpr int synapses_in_part_bits = 16;

struct PartKernel {
  runtime::KernelIndex index = 0;
  double synapse_nanoseconds = 0;
};

bool adds_to(const plan::SynapsePass& pass, Side side) {
  return std::ranges::find(pass.scatters, side, &plan::Scatter::side) != pass.scatters.end();
}

bool can_be_cut(const Evaluator& values, const plan::SynapsePass& pass) {
  const model::Model& model = values.model;
  const Linker& linker = values.out.linker;
  const auto is_shared = [&](model::VariableId id) { return model[id].group && !linker.is_field(id); };
  if (linker.plan.is_for_device || model.copies || values.out.phase == Phase::Setup ||
      (adds_to(pass, Side::Pre) && adds_to(pass, Side::Post)) ||
      std::ranges::any_of(model::assigned_variables(model, pass.body), is_shared))
    return false;
  // A draw depends on the loops around it, which another kernel cannot see.
  std::vector<model::ExprId> roots = model::expressions_of(pass.body);
  for (const plan::Scatter& scatter : pass.scatters) roots.push_back(scatter.value);
  if (pass.exported) roots.push_back(pass.exported->value);
  return values.loop_passes.empty() ||
         std::ranges::none_of(roots, [&](model::ExprId root) { return mentions(model, root, {model::Op::Draw}); });
}

template <class Operation>
const Operation* operation_of(const Linker& linker, const model::Statement& statement) {
  return std::get_if<Operation>(linker.plan.network.operation_of(statement));
}

bool makes(const Linker& linker, const model::Block& code, const plan::SynapsePass& pass) {
  bool found = false;
  model::for_each_statement(code, [&](const model::Statement& statement) {
    const auto* loop = operation_of<plan::ForSpikes>(linker, statement);
    found |=
        loop != nullptr ? makes(linker, loop->body, pass) : operation_of<plan::SynapsePass>(linker, statement) == &pass;
  });
  return found;
}

/// The passes of a step are compiled ahead, unless there are so many that this would take longer than most runs.
bool is_compiled_ahead(const Linker& linker, const plan::SynapsePass& pass) {
  constexpr size_t most_connections = 8;
  const plan::NetworkPlan& network = linker.plan.network;
  return network.layouts.size() <= most_connections &&
         std::ranges::any_of(network.routines, [&](const plan::Routine& routine) {
           return routine.use == plan::Routine::Use::EachStep && makes(linker, routine.body, pass);
         });
}

/// Nothing if the code needs the runtime, which only one thread may call.
std::optional<PartKernel> add_kernel(Evaluator& caller, const plan::SynapsePass& pass, bool is_of_rows,
                                     const std::function<void(Evaluator&, const PassPart&)>& write) {
  constexpr double operation_nanoseconds = 0.04;
  Linker& linker = caller.out.linker;
  Writer out(linker, "pass over " + caller.model[pass.group].name, caller.out.phase);
  Evaluator values(out);
  values.blame = caller.blame;
  write(values, {out.argument(runtime::part_begin, Type::I64), out.argument(runtime::part_end, Type::I64), is_of_rows});
  kernel::Kernel kernel = out.finish();
  if (std::ranges::find(kernel.instructions, kernel::Op::Call, &kernel::Instruction::op) != kernel.instructions.end())
    return std::nullopt;
  const double operations = std::max(kernel::operations_per_element(kernel), 4.0);
  return PartKernel{linker.add(std::move(kernel), is_compiled_ahead(linker, pass)), operations * operation_nanoseconds};
}

/// `synapses` is a real, and may be an estimate.
void call(Evaluator& values, const PartKernel& kernel, Value synapses, Value parts,
          const std::array<Value, 3>& spikes) {
  Writer& out = values.out;
  const Value nanoseconds = synapses * kernel.synapse_nanoseconds, zero = out.integer(0);
  // Before the first step the network may still be being built, and then has no threads.
  const Value is_direct =
      (nanoseconds < static_cast<double>(runtime::least_nanoseconds_in_parts)) | equal(out.step(), 0);
  values.when(is_direct, [&] {
    out.call_kernel(kernel.index, {zero, zero, out.integer(runtime::whole_pass), spikes[0], spikes[1], spikes[2]});
  });
  values.when(!is_direct, [&] {
    out.request(
        NetworkService::RunInParts,
        {out.integer(kernel.index), out.convert(nanoseconds, Type::I64), parts, spikes[0], spikes[1], spikes[2]},
        Type::None);
  });
}

/// Runs `body` for each spike. `repeat` is that of the first, which alone may repeat an earlier one.
void for_each_spike(Evaluator& values, const plan::ForSpikes& loop, const std::array<Value, 3>& spikes,
                    const std::function<void(Value place)>& body) {
  Writer& out = values.out;
  const auto& [neurons, count, first_repeat] = spikes;
  const Value repeat = out.local(first_repeat);
  values.loop_passes.push_back(repeat);
  values.count(count, [&](Value place) {
    out.write(out.linker.slot_of(loop.neuron), out.load_index(neurons, place));
    body(place);
    out.set(repeat, out.integer(0));
  });
  values.loop_passes.pop_back();
}

}  // namespace

bool visit_in_parts(Evaluator& values, const plan::SynapsePass& pass) {
  if (pass.domain.kind != plan::Domain::Kind::All || !can_be_cut(values, pass)) return false;
  Writer& out = values.out;
  const Side rows = out.linker.plan.network.layouts.at(pass.group).rows;
  const bool is_of_rows = pass.scatters.empty() || adds_to(pass, rows);
  const auto kernel = add_kernel(values, pass, is_of_rows,
                                 [&](Evaluator& inner, const PassPart& part) { visit_synapses(inner, pass, part); });
  if (!kernel) return false;
  const Value size = values.size_of(pass.group), zero = out.integer(0);
  call(values, *kernel, out.real(size), is_of_rows ? (size >> synapses_in_part_bits) + 1 : out.integer(1),
       {zero, zero, zero});
  return true;
}

bool write_spikes_in_parts(StatementCode& code, Evaluator& values, const model::Statement& statement) {
  Writer& out = values.out;
  const auto* found = operation_of<plan::ForSpikes>(out.linker, statement);
  if (found == nullptr) return false;
  const plan::ForSpikes& loop = *found;
  const auto* pass = loop.body.empty() ? nullptr : operation_of<plan::SynapsePass>(out.linker, loop.body.front());
  if (pass == nullptr || pass->domain.kind != plan::Domain::Kind::OfNeuron || adds_to(*pass, pass->domain.side) ||
      !can_be_cut(values, *pass))
    return false;
  const model::Block rest(loop.body.begin() + 1, loop.body.end());
  const auto changes_only_its_neuron = [&](const model::Statement& statement) {
    const auto* update = operation_of<plan::NeuronPass>(out.linker, statement);
    return update != nullptr && update->neuron == pass->domain.neuron;
  };
  if (!std::ranges::all_of(rest, changes_only_its_neuron)) return false;
  const auto kernel = add_kernel(values, *pass, false, [&](Evaluator& inner, const PassPart& part) {
    Writer& own = inner.out;
    for_each_spike(inner, loop,
                   {own.argument(runtime::part_spikes, Type::Pointer),
                    own.argument(runtime::part_spike_count, Type::I64), own.argument(runtime::part_repeat, Type::I64)},
                   [&](Value place) {
                     own.store(own.arguments(), own.integer(runtime::part_progress), place);
                     visit_synapses(inner, *pass, part);
                   });
  });
  if (!kernel) return false;

  const Value count = out.request(NetworkService::Spikes, {out.integer(loop.tap)});
  const Value spikes = out.read(out.linker.program.taps[loop.tap].spikes, Type::Pointer);
  // The spikes go together as far as the next repeat, which must see what the one before it has done to the neuron.
  const Value done = out.local(out.integer(0)), repeat = out.local(out.integer(0));
  values.loop([&] {
    const Value first = out.get(done);
    out.leave_if(first >= count);
    values.loop([&] {
      const Value next = out.get(done) + 1;
      out.set(done, next);
      out.leave_if(next >= count);
      out.leave_if(equal(out.load_index(spikes, next), out.load_index(spikes, next - 1)));
    });
    const Value length = out.get(done) - first;
    const std::array together{out.apply(kernel::Op::Offset, {spikes, first * int64_t{sizeof(int32_t)}}), length,
                              out.get(repeat)};
    const Value rows = values.scalar(plan::end_of(*values.model[pass->group].connection(), pass->domain.side).count);
    call(values, *kernel, out.real(length) * (out.real(values.size_of(pass->group)) / out.real(max(rows, 1))),
         out.integer(1), together);
    note_changes(out, *pass);
    if (!rest.empty()) for_each_spike(values, loop, together, [&](Value) { code.run(rest); });
    out.set(repeat, select(equal(length, 1), out.get(repeat) + 1, 1));
  });
  return true;
}

}  // namespace nnm::lower
