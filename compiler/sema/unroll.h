// A `for` or an `if` that is worked out before the run, because the network's structure depends on it.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

bool has_indexed_label(const ast::Item& item);
bool encloses_declarations(const ast::Item& item);
/// Whether a loop's variable chooses among indexed declarations, as in `layer[i].v = 0`.
bool picks_declarations(Scope& scope, const ast::For& loop);

/// Visits the body of a `for` once for each value, or the branch that an `if` takes, each in a scope of its own.
void unroll(Scope& scope, const ast::Item& item, const std::function<void(Scope&, const ast::Block&)>& visit);

/// The passes of the loops that `unroll` has put around a scope, as in " (i = 0, j = 2)", or nothing.
std::string describe_passes(Scope& scope);

/// The block of a population or a connection, with each `if` replaced by the items of the branch that it takes.
std::vector<std::reference_wrapper<const ast::Item>> chosen_items(Scope& file, const ast::Block& block);

}  // namespace nnm::sema
