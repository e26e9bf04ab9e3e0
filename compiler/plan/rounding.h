// What keeps a run at 32 bits from rounding small changes away.
#pragma once
#include "compiler/model/model.h"

namespace nnm::plan {

/// A variable is slow if it does not decay by itself, or does so too slowly for 32 bits at the first values written for
/// it. One of a neuron, or one with an equation, then keeps 64. The rest are what 32 bits are chosen for, so their
/// handlers give back, on average, what rounding takes.
void protect_slow_variables(model::Model& model);

}  // namespace nnm::plan
