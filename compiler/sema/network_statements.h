// The statements that are about the network's structure.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Checks `reset`, `enable`, `disable`, `send`, or a `for` that picks among indexed declarations. Gives false for any
/// other item.
bool check_network_statement(Scope& scope, const ast::Item& item);

/// `layer[2]`, if `index` picks one of several indexed declarations.
std::optional<std::string> indexed_name(Scope& scope, const ast::Index& index);

}  // namespace nnm::sema
