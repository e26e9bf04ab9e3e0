#pragma once
#include "compiler/model/rewrite.h"
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Adds a connection, or a population's background input, and gives what its name stands for.
Bundle check_connection(Scope& file, const ast::Connect& connect, Span span);
Bundle check_background(Scope& file, const ast::Name& name, const ast::Connect& connect);

/// Reads `by` into a connection whose ends are set. `pair` is the scope in which `pre` and `post` are known.
void check_rule(Scope& pair, const ast::Expr& rule, model::Connection& connection);

/// `expr` with each variable of the synapse replaced by its first value.
model::ExprId with_first_values(model::Model& model, const model::Connection& connection, model::ExprId expr);

// For the code of a synapse. `target` is null for the variable that its connection names.
void add_send(Scope& scope, const Operand& value, const ast::Expr* target);
void add_flow(Scope& scope, const Operand& value, const ast::Expr* target);
void add_spike_handler(Scope& scope, const ast::Name& event, const std::optional<Operand>& wait, model::Block body);
/// `sum_pre` and its kin, for the neuron at one `end` of a synapse.
Quantity sum_over_synapses(Arguments& in, model::GroupId group, model::Side side, const Neurons& end, bool is_mean);
/// `arriving(post.g)`.
Quantity sent_so_far(Arguments& in);
/// Makes what code reads of the neuron at the leaf `pre` wait for the delay.
model::Rewriter delaying(Context& context, model::Op pre, model::VariableId delay);

/// Leaves to the runtime each connection whose synapses only add their weight to a variable when a spike arrives.
void find_plain_connections(model::Model& model);

}  // namespace nnm::sema
