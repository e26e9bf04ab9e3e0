// The operations that stand among the statements of the plan's routines.
#include "compiler/lower/copies.h"
#include "compiler/lower/device/device.h"
#include "compiler/lower/network.h"
#include "compiler/model/traverse.h"

namespace nnm::lower {

using kernel::Type;
using model::VariableId;
using runtime::NetworkService;
using runtime::Service;

namespace {

void write(Evaluator& values, const plan::NeuronPass& pass) {
  Writer& out = values.out;
  values.widens = pass.is_exact;
  for (const model::ExprId root : model::expressions_of(pass.body)) values.preload(root);
  const Value first = pass.neuron ? values.scalar(*pass.neuron) : out.integer(0);
  const BoundInvariants invariants(values, pass.invariants, {first, first});
  const std::vector<VariableId> watched = watched_variables(values.model, pass.body);
  const auto visit = [&](const Element& element) {
    ElementCode code(values, element);
    invariants.bind(code);
    code.run(pass.body);
    code.check_finite(watched);
    code.store();
  };
  if (pass.neuron)
    visit({first, first});
  else
    values.for_each_element(pass.group, visit, values.current_copy ? 0 : kernel::padded, pass.skips_forks);
  values.widens = false;
  for (const VariableId variable : model::assigned_variables(values.model, pass.body)) note_assignment(out, variable);
}

void write(StatementCode& code, Evaluator& values, const plan::ForSpikes& loop) {
  Writer& out = values.out;
  const Value count = out.request(NetworkService::Spikes, {out.integer(loop.tap)});
  const Value spikes = out.read(out.linker.program.taps[loop.tap].spikes, Type::Pointer);
  const auto visit = [&](Value neuron) {
    out.write(out.linker.slot_of(loop.neuron), neuron);
    code.run(loop.body);
  };
  if (out.is_for_device)
    return spread(values, count, kernel::Team::Block,
                  [&](Value place) { visit_spikes_of_neuron(values, {spikes, count}, place, visit); });
  // Each of a neuron's spikes in one step makes draws of its own.
  const Value previous = out.local(out.integer(-1));
  const Value repeat = out.local(out.integer(0));
  values.loop_passes.push_back(repeat);
  values.count(count, [&](Value place) {
    const Value neuron = out.load_index(spikes, place);
    out.set(repeat, select(equal(neuron, out.get(previous)), out.get(repeat) + 1, 0));
    out.set(previous, neuron);
    visit(neuron);
  });
  values.loop_passes.pop_back();
}

void write(Evaluator& values, const plan::Request& asked) {
  Writer& out = values.out;
  std::vector<Value> arguments;
  if (asked.population) arguments.push_back(out.integer(out.linker.index_of(*asked.population)));
  for (const model::ExprId argument : asked.arguments)
    arguments.push_back(values.model[argument].rank == 0 ? values.scalar(argument)
                                                         : values.shape(argument).data.value());
  const Value result = out.request(asked.service, std::move(arguments));
  if (asked.result) out.write(out.linker.slot_of(*asked.result), result);
}

void write(Writer& out, const plan::RankRequest& asked) {
  Values arguments{out.integer(static_cast<int64_t>(asked.service)), out.integer(out.linker.index_of(asked.group))};
  for (const int64_t number : asked.numbers) arguments.push_back(out.integer(number));
  for (const VariableId variable : asked.variables) arguments.push_back(out.integer(out.linker.slot_of(variable)));
  out.call(static_cast<int64_t>(Service::Ranks), arguments);
}

void write(Evaluator& values, const plan::SynapsePass& pass) {
  // The other passes belong to a run, or finish its work before any statement sees the synapses.
  if (pass.domain.kind == plan::Domain::Kind::All && values.out.linker.plan.network.layouts.at(pass.group).share)
    write(values.out, plan::RankRequest{runtime::RankService::Flush, pass.group});
  write_synapse_pass(values, pass);
}

void write(Evaluator& values, const plan::Alias& alias) {
  Writer& out = values.out;
  const SlotIndex array = out.linker.slot_of(alias.array);
  const Value first = values.place_in_field(alias.field, out.integer(0));
  out.write(array, out.apply(kernel::Op::Offset, {out.read(out.linker.slot_of(alias.field), Type::Pointer),
                                                  first * int64_t{sizeof(runtime::Slot)}}));
  for (SlotIndex axis = 0; axis < alias.extents.size(); ++axis)
    out.write(array + runtime::Operand::extents_offset + axis, values.scalar(alias.extents[axis]));
}

}  // namespace

BoundInvariants::BoundInvariants(Evaluator& values, const plan::Invariants& invariants, const Element& row) {
  values.forget_element();
  for (const auto& [local, value] : invariants) values_.emplace_back(local, values.scalar(value, {row}));
}

void BoundInvariants::bind(ElementCode& code) const {
  for (const auto& [local, value] : values_) code.set(local, value);
}

std::vector<VariableId> watched_variables(const model::Model& model, const model::Block& block) {
  std::vector<VariableId> watched = model::assigned_variables(model, block);
  std::erase_if(watched, [&](VariableId id) {
    return !model[id].group || model[id].type != model::Type::Real || model[id].role == model::Variable::Role::Internal;
  });
  return watched;
}

void write_operation(StatementCode& code, Evaluator& values, const plan::Operation& operation) {
  if (const auto* neurons = std::get_if<plan::NeuronPass>(&operation)) return write(values, *neurons);
  if (const auto* synapses = std::get_if<plan::SynapsePass>(&operation)) return write(values, *synapses);
  if (const auto* loop = std::get_if<plan::ForSpikes>(&operation)) return write(code, values, *loop);
  if (const auto* asked = std::get_if<plan::Request>(&operation)) return write(values, *asked);
  if (const auto* asked = std::get_if<plan::RankRequest>(&operation)) return write(values.out, *asked);
  if (const auto* alias = std::get_if<plan::Alias>(&operation)) return write(values, *alias);
  if (const auto* keep = std::get_if<plan::Keep>(&operation)) return write_keep(values, *keep);
  if (const auto* added = std::get_if<plan::Accumulate>(&operation)) return write_accumulation(values, *added);
  if (const auto* solve = std::get_if<plan::SolveCable>(&operation)) return write_solve(values, *solve);
  if (const auto* product = std::get_if<plan::Product>(&operation)) return write_product(values, *product);
  values.out.write(runtime::step_slot, values.out.step() + 1);
}

}  // namespace nnm::lower
