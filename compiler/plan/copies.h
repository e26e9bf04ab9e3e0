// The plan is written as if there were one network. These work out afterwards which of its variables each copy needs
// for itself, and so which of its statements run once for each. Lowering writes the loops.
#pragma once
#include "compiler/plan/network.h"

namespace nnm::plan {

/// All that one statement mentions, but for the blocks and routines within it.
struct Footprint {
  std::vector<ExprId> roots;
  std::vector<VariableId> assigned;
  bool is_for_each_copy = false;
};
Footprint footprint_of(const model::Model& model, const NetworkPlan& plan, const model::Statement& statement);

/// Gives each copy its own of the compiler's variables that code for one copy assigns, unless it `is_settled`.
void separate_copies(Composer& make, const std::function<bool(VariableId)>& is_settled);

/// Once the steps and statements are planned: separates the copies, and averages their changes to what they share.
void spread_over_copies(Network& network);

/// Appends what stores the values of an `Over` of neurons in a new field, and gives that field's `Over`.
ExprId store_in_field(Network& network, ExprId over, Block& before);

/// Whether a part of a condition may be a value that the plan keeps for each copy, which is not known until later.
bool may_vary_by_copy(const model::Model& model, const model::Expr& part);

}  // namespace nnm::plan
