#include "compiler/plan/gradient/walk.h"

#include "compiler/model/traverse.h"

namespace nnm::plan {

void Walk::assignment(ExprId target, ExprId value) {
  visit_(model::assigned_variable(make_.model, target), value);
  for (const model::Expr* part = &make_.model[target]; !part->operands.empty(); part = &make_.model[part->operands[0]])
    for (size_t index = 1; index < part->operands.size(); ++index) visit_(std::nullopt, part->operands[index]);
}

void Walk::operator()(const Block& block) {
  model::for_each_statement(block, [&](const model::Statement& statement) {
    if (const auto* assign = std::get_if<model::Assign>(&statement.node)) assignment(assign->target, assign->value);
    if (const auto* branch = std::get_if<model::If>(&statement.node)) visit_(std::nullopt, branch->condition);
    if (const auto* loop = std::get_if<model::Loop>(&statement.node)) visit_(std::nullopt, loop->condition);
    if (std::holds_alternative<model::Run>(statement.node) && make_.plan.before_step) routine(*make_.plan.before_step);
    if (const Operation* performed = make_.plan.operation_of(statement))
      operation(*performed);
    else if (const auto* invoke = std::get_if<model::Invoke>(&statement.node))
      routine(invoke->routine);
  });
}

void Walk::routine(uint32_t number) {
  if (seen_.insert(number).second) (*this)(make_.plan.routines[number].body);
}

void Walk::operation(const Operation& operation) {
  model::Model& model = make_.model;
  if (const auto* neurons = std::get_if<NeuronPass>(&operation)) {
    for (const auto& [local, value] : neurons->invariants) visit_(local, value);
    if (neurons->neuron) visit_(std::nullopt, *neurons->neuron);
    (*this)(neurons->body);
  } else if (const auto* synapses = std::get_if<SynapsePass>(&operation)) {
    for (const auto& [local, value] : synapses->invariants) visit_(local, value);
    (*this)(synapses->body);
    for (const Scatter& scatter : synapses->scatters) visit_(scatter.destination, scatter.value);
    if (const auto& exported = synapses->exported) {
      visit_(exported->array, exported->value);
      visit_(std::nullopt, exported->place);
    }
  } else if (const auto* product = std::get_if<Product>(&operation)) {
    for (const runtime::Factor factor : {runtime::Factor::Matrix, runtime::Factor::Sources, runtime::Factor::Targets})
      if (factor != product->result) visit_((*product)[product->result], model.value_of((*product)[factor]));
  } else if (const auto* added = std::get_if<Accumulate>(&operation)) {
    assignment(added->target, added->value);
  } else if (const auto* solve = std::get_if<SolveCable>(&operation)) {
    const model::Cable& cable = *model[solve->cells].cable();
    for (const VariableId read : {solve->right, cable.diagonal, cable.axial})
      visit_(solve->solution, model.value_of(read));
  } else if (const auto* request = std::get_if<Request>(&operation);
             request != nullptr && request->service == runtime::NetworkService::AdvanceCables) {
    routine(cables_);
  }
}

}  // namespace nnm::plan
