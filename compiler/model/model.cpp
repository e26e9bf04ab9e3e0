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

}  // namespace nnm::model
