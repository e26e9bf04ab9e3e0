// What a channel's text does with the concentrations of ions. That decides where it can go, before it is checked.
#pragma once
#include <set>

#include "compiler/syntax/ast.h"

namespace nnm::sema {

bool changes_concentration(const ast::Item& member);

/// The ions whose concentrations these members mention.
std::set<std::string> concentrations_in(const ast::Block& members);

/// How a channel changes one concentration while running.
struct Pool {
  std::string concentration;
  bool assigns = false, follows_current = false;
};
std::vector<Pool> pools_of(const ast::Definition& channel);

}  // namespace nnm::sema
