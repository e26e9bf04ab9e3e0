#include <algorithm>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/members.h"

namespace nnm::sema {

using model::ExprId;
using model::VariableId;

namespace {

/// Gives a bound parameter that something assigns a variable of its own, and a flag for when that takes over.
ExprId unbind_on_assignment(model::Model& model, VariableId parameter, ExprId argument) {
  const ExprId own = model.value_of(model.add(model::Variable(model[parameter])));
  model::Variable flag = model[parameter];
  flag.name += model::is_assigned_suffix;
  flag.type = model::Type::Bool;
  flag.role = model::Variable::Role::Internal;
  const ExprId is_assigned = model.value_of(model.add(flag));
  const std::string& name = model.lasting.at(parameter).name;
  model.lasting[model[own].variable()] = {name, 0};
  model.lasting[model[is_assigned].variable()] = {name + model::is_assigned_suffix, 0};
  model::for_each_block(model, [&](model::Block& block) {
    // The default is no assignment.
    if (&block == &model.initialise) return;
    model::expand_statements(block, [&](model::Statement statement, model::Block& out) {
      const auto* assign = std::get_if<model::Assign>(&statement.node);
      if (assign == nullptr || model::assigned_variable(model, assign->target) != parameter)
        return out.push_back(std::move(statement));
      out.push_back({statement.span, model::Assign{model::retarget(model, assign->target, own), assign->value}});
      out.push_back({statement.span, model::Assign{model::retarget(model, assign->target, is_assigned),
                                                   model.expressions.boolean(true)}});
    });
  });
  return model.expressions.apply(model::Op::Select, {is_assigned, own, argument});
}

}  // namespace

void resolve_rule_settings(Context& context) {
  model::Model& model = context.model;
  std::set<VariableId> assigned;
  model::for_each_block(model, [&](model::Block& block) {
    if (&block != &model.settings && &block != &model.initialise)
      std::ranges::copy(model::assigned_variables(model, block), std::inserter(assigned, assigned.end()));
  });
  for (const auto& [variable, wait] : context.fixed_members)
    if (assigned.contains(variable))
      context.error(wait, "not-constant", "this is fixed when the network is built, but `{}` is assigned later",
                    model[variable].name);
  std::map<ExprId, ExprId> replacements;
  for (const auto& [group, facts] : context.groups)
    for (const MixedRule& rule : facts.rules) {
      if (assigned.contains(model[rule.is_enabled].variable())) continue;
      replacements.emplace(rule.is_enabled, model.expressions.boolean(true));
    }
  for (const auto& [parameter, argument] : context.bound_parameters) {
    const auto& equations = model[model[parameter].group.value()].equations;
    if (std::ranges::find(equations, parameter, &model::Equation::variable) != equations.end())
      context.error(model[parameter].span, "not-assignable",
                    "`{}` has an equation, so its argument must be a fixed value", model[parameter].name);
    replacements.emplace(model.value_of(parameter),
                         assigned.contains(parameter) ? unbind_on_assignment(model, parameter, argument) : argument);
  }
  if (replacements.empty()) return;
  for (const auto& [read, replacement] : replacements) model.lasting.erase(model[read].variable());

  for (model::Block* block : {&model.settings, &model.initialise})
    std::erase_if(*block, [&](const model::Statement& statement) {
      const auto* assign = std::get_if<model::Assign>(&statement.node);
      return assign != nullptr &&
             replacements.contains(model.value_of(model::assigned_variable(model, assign->target)));
    });
  for (model::Group& group : model.groups)
    if (auto* connection = std::get_if<model::Connection>(&group.kind))
      std::erase_if(connection->first_values,
                    [&](const auto& first) { return replacements.contains(model.value_of(first.first)); });
  // An argument may itself read a bound parameter.
  std::set<ExprId> open;
  model::Rewriter replace(model, [&](ExprId id) -> std::optional<ExprId> {
    const auto found = replacements.find(id);
    if (found == replacements.end()) return std::nullopt;
    if (!open.insert(id).second) {
      const model::Variable& variable = model[model[id].variable()];
      context.error(variable.span, "circular-definition", "`{}` is defined in terms of itself", variable.name);
      return id;
    }
    return replace(found->second);
  });
  model::for_each_expression(model, [&](ExprId& expr) { expr = replace(expr); });
  model::for_each_block(model, [&](model::Block& block) { model::drop_decided_branches(model, block); });
}

}  // namespace nnm::sema
