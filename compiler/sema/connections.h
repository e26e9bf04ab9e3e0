#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Adds a connection, or a population's background input, and gives what its name stands for.
Bundle check_connection(Scope& file, const ast::Connect& connect, Span span);

/// Reads `by` into a connection whose ends are set. `pair` is the scope in which `pre` and `post` are known.
void check_rule(Scope& pair, const ast::Expr& rule, model::Connection& connection);

}  // namespace nnm::sema
