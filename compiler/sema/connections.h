#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Adds a connection, or a population's background input, and gives what its name stands for.
Bundle check_connection(Scope& file, const ast::Connect& connect, Span span);
Bundle check_background(Scope& file, const ast::Name& name, const ast::Connect& connect);

/// Some neurons, perhaps at a place in each, and the member that a connection names after them.
struct End {
  Neurons neurons;
  std::optional<ast::Name> member;
};
End check_end(Scope& scope, const ast::Expr& end, std::string_view complaint);
/// The variable that an end names, as it is written for one neuron. A point in a cell stands for the current into it.
std::optional<Operand> receiver_of(Context& context, const End& end, Span span);

/// What a connection ends at: some neurons, and usually one of their variables.
struct Target : End {
  std::optional<Operand> variable;
};
Target check_target(Scope& scope, const ast::Expr& target);
/// Narrows the place of an end by the line `at ...` of its connection.
void place_end(Scope& scope, End& end, const ast::Item& line);
/// Reports a target that names no variable.
Operand require_variable(Context& context, const Target& target, Span span);
/// The weight of a connection that gives none: 1, unless `receiver` has a unit.
Operand default_weight(Context& context, const Operand& receiver, Span connection);
/// Reports a variable that is not the kind which spikes, or else continuous connections, add to.
void require_receiver(Context& context, const Operand& variable, bool of_spikes);
model::Selection select(Scope& file, const Neurons& neurons, Span span);
/// The place in a selection of the neuron whose index is the leaf `Index`, `Pre` or `Post`.
model::ExprId position_in(Context& context, const model::Selection& selection, model::Op leaf, Span span);
/// The element at `at` of an array that must have this shape. A single value stands for every element.
model::ExprId element_of(Context& context, const Operand& array, std::span<const model::ExprId> shape,
                         std::span<const model::ExprId> at, const std::string& owner);

/// Reads `by` into a connection whose ends are set. `pair` is the scope in which `pre` and `post` are known.
void check_rule(Scope& pair, const ast::Expr& rule, model::Connection& connection);

/// `expr` with each variable of the synapse replaced by its first value.
model::ExprId with_first_values(model::Model& model, const model::Connection& connection, model::ExprId expr);

// For the code of a synapse. `target` is null for the variable that its connection names.
void add_send(Scope& scope, const Operand& value, const ast::Expr* target);
void add_flow(Scope& scope, const Operand& value, const ast::Expr* target);
void add_spike_handler(Scope& scope, const ast::Name& event, const std::optional<Operand>& wait, model::Block body);

/// Leaves to the runtime each connection whose synapses only add their weight to a variable when a spike arrives.
void find_plain_connections(model::Model& model);

}  // namespace nnm::sema
