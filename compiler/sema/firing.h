// A neuron's spike rule, as tests and assignments.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Checks the neuron's spike rule, if it has one, once all the `on spike` handlers of its population are known.
void finish_firing(Scope& members, const ast::Definition& neuron);

/// Checks `hold` or `refractory`, and gives false for any other item.
bool check_refractoriness(Scope& scope, const ast::Item& item);

}  // namespace nnm::sema
