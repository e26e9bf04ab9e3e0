// The text that a host gives: paths, units and signatures.
#pragma once
#include "compiler/sema/elaborate.h"
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// The span of the text, as a source of its own.
Span add_host_text(Context& context, std::string text);
ast::ExprPtr parse_host_text(Context& context, Span span);

/// `mV`, `1` for a plain number, or `mV[:, :]` for an array.
struct HostType {
  Measure measure;
  std::span<const ast::ExprPtr> axes;

  Interface::Argument describe() const;
};
HostType read_host_type(Scope& scope, const ast::Expr& expr);

/// The value of a setting that is given as numbers.
Operand given_value(Scope& scope, const Override& setting);

/// An array that the host supplies when it is computed. The operands are reals.
model::ExprId ask_host(Context& context, const ast::Name& subject, int rank, std::span<const model::ExprId> operands);

}  // namespace nnm::sema
