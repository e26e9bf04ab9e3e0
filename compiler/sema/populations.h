#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Makes the group and declares its members. Their values, and the neuron's equations and handlers, are checked on
/// first use or among the context's deferred checks.
Neurons declare_population(Scope& file, const ast::Name& name, const ast::Population& population);

/// Makes a population of a neuron that nothing uses, so that its mistakes are found too.
void check_unused_neuron(const Definition& definition);

/// Gives the variable `own` its first value: `value`, which is written for one neuron.
void add_first_value(Context& context, model::GroupId group, model::ExprId own, model::ExprId value, Span span);

/// `value`, or the array that it stands for if it is a single number and `target` is an array of a `Replay`.
model::ExprId as_replay_array(Context& context, model::ExprId target, model::ExprId value, Span span);

}  // namespace nnm::sema
