// What can be known about a value before the network is built.
#pragma once
#include "compiler/sema/context.h"

namespace nnm::sema {

struct Operand;

/// The value of an expression of constants and of the file's parameters.
std::optional<double> known_value(Context& context, model::ExprId expr);
/// What to remember of a setting's value: a constant, an array that holds constants, or else `otherwise`.
model::ExprId simplify_known(Context& context, model::ExprId expr, model::ExprId otherwise);
/// Whether an expression reads only what is fixed before the network is built.
bool is_setting(const Context& context, model::ExprId expr);
void require_setting(Context& context, const Operand& operand, std::string_view subject);

}  // namespace nnm::sema
