#pragma once
#include "compiler/model/expression.h"

namespace nnm::model {

/// What the synapses have sent to a neuron's variable that it has not yet taken in. The plan replaces it in
/// handlers, and anywhere else it is 0.
inline ExprId arriving_at(Expressions& pool, VariableId variable) {
  return pool.intern({.op = Op::Own, .id = static_cast<int64_t>(variable), .number = 1});
}

inline bool is_arriving(const Expr& expr) { return expr.op == Op::Own && expr.number == 1; }

}  // namespace nnm::model
