#include "compiler/sema/network_statements.h"

namespace nnm::sema {

bool check_network_statement(Scope& /*scope*/, const ast::Item& /*item*/) { return false; }

std::optional<std::string> indexed_name(Scope& /*scope*/, const ast::Index& /*index*/) { return std::nullopt; }

}  // namespace nnm::sema
