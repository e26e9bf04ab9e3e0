// A neuron's spike rule, as tests and assignments.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// `on_spike` holds the neuron's `on spike` handlers, which run after the rule's own block.
model::Firing check_firing(Scope& members, const ast::Item& rule, model::Block on_spike);

/// Checks `hold` or `refractory`, and gives false for any other item.
bool check_refractoriness(Scope& scope, const ast::Item& item);

}  // namespace nnm::sema
