// Code for a network's copies. In a field of theirs, one copy's elements follow another's. The values of any other
// variable of theirs are kept in a table, and are brought into its slots while a statement runs for one copy.
#pragma once
#include "compiler/lower/element_code.h"

namespace nnm::lower {

Value active_copies(Evaluator& values);

/// Calls `write` within a loop over the copies if the statement needs one, and gives false if it does not.
bool write_for_each_copy(Evaluator& values, const model::Statement& statement, const std::function<void()>& write);

/// The runtime allocates only the fields of synapses that the copies share.
void allocate_states_of_synapses(Evaluator& values, model::GroupId connection);
void write_product(Evaluator& values, const plan::Product& product);

}  // namespace nnm::lower
