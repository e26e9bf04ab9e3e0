// Statements, both the file's and those of a neuron's handlers. Each appends to the block of its scope's place.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Checks items in a scope of their own, going on after errors.
model::Block check_block(Scope& scope, const ast::Block& items);
void check_statement(Scope& scope, const ast::Item& item);

/// The value of a `let` or a `var`, with the statement that stores it.
Value check_local(Scope& scope, const ast::Binding& binding);
/// What a `let` stands for, before it is fixed.
Value evaluate_let(Scope& scope, const ast::Binding& binding);

/// Checks that `value` can be stored in `target`, and converts it.
model::ExprId check_stored_value(Context& context, const Operand& target, const Operand& value);
void check_assignment(Scope& scope, const ast::Assignment& assignment, Span span);

void check_assert(Scope& scope, const ast::Command& command, Span span);
void check_report(Scope& scope, const ast::Report& report, Span span);
void check_write(Scope& scope, const ast::Command& command, Span span);
void check_record(Scope& scope, const ast::Record& record, Span span);

/// The steps from one time to the next of something that recurs. Adds a check that there is at least one.
model::ExprId as_interval(Scope& scope, const Operand& interval);
/// Adds a statement that ends the run unless `condition` holds.
void add_requirement(Scope& scope, model::ExprId condition, Span span, const std::string& kind,
                     const std::string& message);

}  // namespace nnm::sema
