// Turns expressions into values, checking names, kinds and dimensions. Each function throws `Reported` on an error.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

Value evaluate(Scope& scope, const ast::Expr& expr);
Operand evaluate_operand(Scope& scope, const ast::Expr& expr);
/// A condition with one truth value.
model::ExprId evaluate_condition(Scope& scope, const ast::Expr& expr);

// text.cpp
String evaluate_string_literal(Scope& scope, const ast::Text& text, Span span);
String evaluate_string(Scope& scope, const ast::Expr& expr);
/// A string with the values that it shows.
model::Text evaluate_text(Scope& scope, const ast::Expr& expr);

// names.cpp
/// A declared name, or else one such as `t` or `mV`.
Value evaluate_name(Scope& scope, const ast::Name& name);
/// `what` is the kind of thing expected, for the message if the name is unknown.
const Value& look_up(Scope& scope, const ast::Name& name, std::string_view what = "name");

// operators.cpp
/// `(T - 6.3 degC) / 10 degC` would silently divide by 283.15 K.
void refuse_celsius_as_amount(Context& context, const Operand& operand);

Quantity negate(Context& context, Operand operand);
Quantity combine(Context& context, ast::BinaryOperator op, const Operand& left, const Operand& right);
Quantity choose(Context& context, const Operand& condition, const Operand& if_true, const Operand& if_false);
Measure raise(Context& context, const Measure& base, const Operand& exponent);
/// The measure that operands share. `action` starts the message if they do not: "cannot add".
Measure common_measure(Context& context, std::span<const Operand> operands, std::string_view action);

}  // namespace nnm::sema
