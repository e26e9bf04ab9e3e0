// Members and parts of populations, connections and arrays.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

Value evaluate_member(Scope& scope, const ast::Member& member);
Value evaluate_index(Scope& scope, const ast::Index& index);

/// Names that a connection's scope holds for the compiler. No model can spell them.
inline constexpr const char* reversed_mark = " reversed";
inline constexpr const char* default_target = " target";

/// A member of a group or of one of its rules, as it is written for one element.
Value own_member(Context& context, model::GroupId group, const ast::Name& name);

/// The same for each of some neurons, at their location if they have one.
Value member_of_neurons(Context& context, const Neurons& neurons, const ast::Name& name);
[[noreturn]] void report_no_member(Context& context, const ast::Name& name, std::string_view owner,
                                   const std::vector<std::string>& members);

/// The array of `expr` over all the elements of a group.
model::ExprId over(Context& context, model::GroupId group, model::ExprId expr);
/// The part that belongs to these neurons, of an array with a row for each in their population.
model::ExprId rows_of(Context& context, const Neurons& neurons, model::ExprId array);
/// `expr`, written for one neuron, at each of these.
model::ExprId across(Context& context, const Neurons& neurons, model::ExprId expr);
/// For one neuron: the time from which its spikes are recorded, or infinity.
model::ExprId recorded_since(Context& context, model::GroupId group);
/// The time from which all these neurons' spikes are recorded.
model::ExprId recorded_since(Context& context, const Neurons& neurons, Span span);
/// Their places in the whole population.
model::ExprId indices_of(Context& context, const Neurons& neurons);
/// The single neuron whose index is the leaf `Index`, `Pre` or `Post`.
Neurons neuron_at(Context& context, model::GroupId group, model::Op leaf, Span span);

}  // namespace nnm::sema
