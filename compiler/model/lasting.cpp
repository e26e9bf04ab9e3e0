#include "compiler/model/lasting.h"

#include "compiler/model/traverse.h"

namespace nnm::model {

std::string UniqueNames::operator()(const std::string& name) {
  const int use = ++uses_[name];
  return use == 1 ? name : name + "#" + std::to_string(use);
}

std::vector<std::string> lasting_group_names(const Model& model) {
  UniqueNames unique;
  std::vector<std::string> names;
  names.reserve(model.groups.size());
  for (const Group& group : model.groups) names.push_back(unique(group.name));
  return names;
}

bool may_be_restored(const Model& model, VariableId variable) {
  if (!model.lasting.contains(variable)) return false;
  bool restores = false;
  const auto visit = [&](const Statement& statement) {
    const auto* checkpoint = std::get_if<Checkpoint>(&statement.node);
    restores |= checkpoint != nullptr && checkpoint->restores;
  };
  for_each_statement(model.statements, visit);
  for (const Procedure& procedure : model.procedures) for_each_statement(procedure.body, visit);
  return restores;
}

}  // namespace nnm::model
