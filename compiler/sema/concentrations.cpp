#include "compiler/sema/concentrations.h"

#include <map>

#include "compiler/syntax/walk.h"

namespace nnm::sema {
namespace {

/// The two names of `ca.inside`. They are empty for anything but a member of a name.
using Path = std::pair<std::string, std::string>;

Path path_of(const ast::Expr& expr) {
  const auto* member = expr.as<ast::Member>();
  const auto* ion = member != nullptr ? member->object->as<ast::Name>() : nullptr;
  return ion != nullptr ? Path(ion->text, member->name.text) : Path();
}

bool is_concentration(const Path& path) { return path.second == "inside" || path.second == "outside"; }

}  // namespace

bool changes_concentration(const ast::Item& member) {
  if (const auto* handler = member.as<ast::Handler>()) return syntax::any_item(handler->body, changes_concentration);
  if (const auto* equation = member.as<ast::Equation>()) return is_concentration(path_of(*equation->variable));
  const auto* assignment = member.as<ast::Assignment>();
  return assignment != nullptr && is_concentration(path_of(*assignment->target));
}

std::set<std::string> concentrations_in(const ast::Block& members) {
  std::set<std::string> ions;
  syntax::for_each_expression(members, [&](const ast::Expr& expr) {
    if (const Path path = path_of(expr); is_concentration(path)) ions.insert(path.first);
  });
  return ions;
}

std::vector<Pool> pools_of(const ast::Definition& channel) {
  std::set<Path> mentioned;
  syntax::for_each_expression(channel.members, [&](const ast::Expr& expr) { mentioned.insert(path_of(expr)); });
  std::map<Path, bool> is_assigned;
  for (const ast::Item& item : channel.members) {
    if (const auto* equation = item.as<ast::Equation>(); equation != nullptr && changes_concentration(item))
      is_assigned.try_emplace(path_of(*equation->variable), false);
    if (const auto* handler = item.as<ast::Handler>())
      syntax::any_item(handler->body, [&](const ast::Item& line) {
        if (const auto* assignment = line.as<ast::Assignment>(); assignment != nullptr && changes_concentration(line))
          is_assigned[path_of(*assignment->target)] |= !assignment->op;
        return false;
      });
  }
  std::vector<Pool> pools;
  for (const auto& [path, assigns] : is_assigned)
    pools.push_back({path.first + "." + path.second, assigns, mentioned.contains({path.first, "current"})});
  return pools;
}

}  // namespace nnm::sema
