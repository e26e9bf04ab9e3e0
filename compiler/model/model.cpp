#include "compiler/model/model.h"

namespace nnm::model {

VariableId Model::add(Variable variable) {
  const auto id = static_cast<VariableId>(variables.size());
  if (variable.group) (*this)[*variable.group].variables.push_back(id);
  variables.push_back(std::move(variable));
  return id;
}

SiteId Model::add(Site site) {
  sites.push_back(std::move(site));
  return static_cast<SiteId>(sites.size() - 1);
}

ExprId Model::value_of(VariableId variable) {
  const Variable& declared = (*this)[variable];
  return expressions.intern({.op = declared.group ? Op::Own : Op::Read,
                             .type = declared.type,
                             .rank = declared.group ? uint8_t{0} : declared.rank,
                             .id = static_cast<int64_t>(variable)});
}

GroupId Model::owner_of(GroupId group) const {
  const Patch* patch = (*this)[group].patch();
  return patch != nullptr ? patch->cells : group;
}

ExprId Model::at(GroupId patch, ExprId expr, ExprId segment) {
  if (expressions[expr].op == Op::Constant) return expr;
  return expressions.intern(
      {.op = Op::At, .type = expressions[expr].type, .id = static_cast<int64_t>(patch), .operands = {expr, segment}});
}

}  // namespace nnm::model
