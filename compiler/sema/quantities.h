// Checks and conversions that many constructs apply to a quantity.
#pragma once
#include "compiler/sema/known.h"

namespace nnm::sema {

/// A quantity, and the text that gave it.
struct Operand : Quantity {
  Span span;
};

/// What a value is for. Messages read "`v'` needs unit mV/ms".
struct Need {
  std::string subject;
  Measure measure;
  std::optional<Span> declared;
};

/// Reports a value of any other kind.
Operand as_operand(Context& context, const Value& value, Span span);

/// "unit mV" or "no unit".
std::string describe(const Context& context, const Measure& measure);

/// Reports a mismatch, with a guess at the fix.
void require_measure(Context& context, const Operand& operand, const Need& need);
void require_rate(Context& context, const Operand& operand);
void require_rank(Context& context, const Operand& operand, int most, std::string_view subject);

model::ExprId as_real(Context& context, const Quantity& quantity);
/// A plain whole number, checked now if it is a constant and otherwise when it is computed.
model::ExprId as_whole(Context& context, const Operand& operand, const std::string& subject);
model::ExprId as_condition(Context& context, const Operand& operand);
/// A duration, as a count of steps.
model::ExprId as_steps(Context& context, const Operand& operand, const std::string& subject);
/// For storing in a variable of this type.
model::ExprId as_type(Context& context, const Operand& operand, model::Type type, const std::string& subject);

/// Counts and indices are ints for speed, though values are real unless declared. This notes that a variable is such
/// an int, if `value` is.
void note_implied_whole(Context& context, model::ExprId variable, model::ExprId value);
/// Whether the product of two ints, neither declared as one, might not fit in an int.
bool could_overflow(Context& context, model::ExprId a, model::ExprId b);

/// Converts operands to the type that arithmetic on them has: int if none is a real other than a whole literal.
model::Type promote(Context& context, std::span<Operand> operands);

}  // namespace nnm::sema
