// Which of a synapse's variables are the same for all the synapses of one neuron, and so are needed once for each.
#pragma once
#include "compiler/plan/composer.h"

namespace nnm::plan {

/// The changing variables of a connection that depend only on the neuron at `side`. `excluded` are never chosen.
std::set<VariableId> variables_of_one_end(const model::Model& model, GroupId connection, Side side,
                                          const std::set<VariableId>& excluded);

/// Whether an expression for one synapse depends on nothing but the neuron at `side` and the variables `known`.
bool depends_only_on_end(const model::Model& model, ExprId expr, Side side, const std::set<VariableId>& known = {});

/// Such an expression, written for that neuron.
ExprId at_neuron(Composer& make, ExprId expr, Side side);

/// Only the statements that are `wanted`, or that affect one which is through the variables that `is_carried`.
Block slice(const model::Model& model, const Block& block, const std::function<bool(const model::Statement&)>& wanted,
            const std::function<bool(VariableId)>& is_carried);

}  // namespace nnm::plan
