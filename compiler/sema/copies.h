// `copies`, and the loops over batches that say how many of them are at work.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

// copies.cpp
/// Comes before all else, as copies decide the axes of all that is declared. Their number may wait.
void declare_copies(Context& context, Span span);
void set_copies(Scope& file, const Operand& count);
/// A member of some neurons or of a connection, as it is read in this scope.
Value with_axis_of_copies(Scope& scope, Value member, Span span);
/// Comes once the model is whole: makes room for the copies, and reports what they cannot do.
void finish_copies(Scope& file);

// batches.cpp
Builtin batches_builtin();
/// Gives false for a loop that is not over `batches`.
bool check_batches(Scope& scope, const ast::For& node, Span span);

}  // namespace nnm::sema
