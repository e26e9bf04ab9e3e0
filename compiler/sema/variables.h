// Making variables, and values that are fixed at a point.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// A unit that is written by itself. Here even the units of one letter are units, whatever is declared.
Measure annotated_measure(Scope& scope, const ast::Expr& unit);

/// The type and measure that a declaration gives its variable, from its annotation and its first value.
struct Signature {
  model::Type type = model::Type::Real;
  Measure measure;
};
Signature signature_of(Scope& scope, const ast::Binding& binding, const std::optional<Operand>& value);

/// Adds a variable to the model, and gives it as a value that can be assigned.
Quantity add_variable(Context& context, const ast::Name& name, model::Variable::Role role, const Signature& signature,
                      int rank = 0, std::optional<model::GroupId> group = std::nullopt);
/// A variable that the compiler keeps for each element of a group.
model::ExprId add_internal(Context& context, model::GroupId group, const ast::Name& name, model::Type type);
/// A variable for the block that `scope` is in.
Quantity add_local(Scope& scope, const ast::Name& name, const Signature& signature, int rank);

/// Stores a value in a new global before the network is built.
model::ExprId add_setting(Context& context, const ast::Name& name, const Quantity& value);

/// Whether it reads `t`, itself or through what `freeze` has stored.
bool is_formula_of_time(const Context& context, model::ExprId id);
/// A value that later assignments do not change, stored by a statement of `scope` if it has to be.
Value freeze(Scope& scope, const ast::Name& name, Value value);
/// Likewise, for a value that `is_setting`.
Value freeze_as_setting(Context& context, const ast::Name& name, Value value);

}  // namespace nnm::sema
