#include "compiler/sema/validate.h"

#include <algorithm>

#include "compiler/model/traverse.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

namespace {

void check_spikes_are_recorded(Context& context) {
  std::set<model::GroupId> recorded;
  model::for_each_statement(model::protocol(context.model), [&](const model::Statement& statement) {
    if (const auto* record = std::get_if<model::RecordSpikes>(&statement.node)) recorded.insert(record->group);
  });
  for (const auto& [group, span] : context.spike_reads)
    if (!recorded.contains(group))
      context.error(span, "not-recorded", "the spikes of `{}` are not recorded", context.model[group].name)
          .help(fmt::format("add `record {}.spikes` before the run", context.model[group].name));
}

/// A `let` can carry noise out of the equations.
void check_noise(Context& context) {
  model::Model& model = context.model;
  std::vector<std::vector<model::Equation>> equations;
  for (model::Group& group : model.groups) equations.push_back(std::exchange(group.equations, {}));
  std::vector<ExprId> roots;
  model::for_each_expression(model, [&](ExprId& root) { roots.push_back(root); });
  for (size_t group = 0; group < equations.size(); ++group) model.groups[group].equations = std::move(equations[group]);
  for (const ExprId id : model.expressions.reachable(roots))
    if (model[id].op == Op::Noise)
      context
          .error(model[model[id].site()].span, "misplaced-noise",
                 "this `noise` is read outside a differential equation")
          .help("white noise has no value at an instant; for a random number at each step, use `normal(0, 1)`");
}

void check_first_values(Context& context) {
  const model::Model& model = context.model;
  const auto check = [&](ExprId value, Span span) {
    for (const model::VariableId read : model::mentioned_variables(model, value))
      if (model[read].role == model::Variable::Role::Input)
        context
            .error(span, "not-constant", "this reads the input `{}`, which has no value until the network is built",
                   model[read].name)
            .help("assign the value in a statement");
  };
  for (const model::Statement& statement : model.initialise)
    if (const auto* assign = std::get_if<model::Assign>(&statement.node))
      if (model[model::assigned_variable(model, assign->target)].role != model::Variable::Role::Internal)
        check(assign->value, statement.span);
  for (const model::Group& group : model.groups)
    if (const model::Connection* connection = group.connection()) {
      for (const auto& [variable, value] : connection->first_values) check(value, model[variable].span);
      if (connection->where) check(*connection->where, group.span);
    }
}

void for_each_first_value(const model::Model& model,
                          const std::function<void(model::VariableId, ExprId, Span)>& visit) {
  for (const model::Statement& statement : model.initialise)
    if (const auto* assign = std::get_if<model::Assign>(&statement.node))
      visit(model::assigned_variable(model, assign->target), assign->value, statement.span);
  for (const model::Group& group : model.groups)
    if (const model::Connection* connection = group.connection())
      for (const auto& [variable, value] : connection->first_values) visit(variable, value, model[variable].span);
}

/// A formula of `t` that is worked out once looks like a stimulus, and would silently stay at its value for time 0.
void check_time_is_not_frozen(Context& context) {
  const model::Model& model = context.model;
  const auto check = [&](model::VariableId variable, ExprId value, Span span) {
    if (model[variable].role != model::Variable::Role::Param || !model::mentions(model, value, {Op::Time})) return;
    context.error(span, "not-constant", "this reads `t`, but is worked out only once, at time 0")
        .help(
            "to follow the time, use the formula in an equation or a `let` of the model, or assign it in the "
            "`on step` of a `plasticity` rule");
  };
  for_each_first_value(model, check);
  for (const model::Group& group : model.groups)
    if (const model::Connection* connection = group.connection();
        connection != nullptr && connection->where && model::mentions(model, *connection->where, {Op::Time}))
      context.error(group.span, "not-constant", "this connection's wiring reads `t`, but is made only once, at time 0")
          .help("to switch synapses on or off, assign their `w`");
}

/// What the network's own code changes.
std::set<model::VariableId> changed_by_steps(const model::Model& model) {
  std::set<model::VariableId> changed;
  const auto note = [&](const model::Block& block) {
    std::ranges::copy(model::assigned_variables(model, block), std::inserter(changed, changed.end()));
  };
  for (const model::Group& group : model.groups) {
    for (const model::Equation& equation : group.equations) changed.insert(equation.variable);
    note(group.on_step);
    if (const model::Connection* connection = group.connection())
      for (const model::Handler& handler : connection->handlers) note(handler.body);
    else if (group.population()->firing)
      note(group.population()->firing->on_spike);
  }
  return changed;
}

}  // namespace

void check_changes_are_not_frozen(Context& context) {
  const model::Model& model = context.model;
  const std::vector<model::VariableId> assigned = model::assigned_variables(model, model::protocol(model));
  const std::set<model::VariableId> running = changed_by_steps(model);
  const auto check = [&](model::VariableId id, ExprId value, Span span) {
    const model::Variable& variable = model[id];
    // For one that something assigns, this is plainly a first value.
    if (variable.role != model::Variable::Role::Param || !variable.group || context.bound_parameters.contains(id) ||
        running.contains(id) || std::ranges::binary_search(assigned, id))
      return;
    const model::Connection* connection = model[*variable.group].connection();
    const auto is_outside = [&](model::GroupId group) {
      group = model.owner_of(group);
      return connection != nullptr ? group != *variable.group && group != connection->source.population &&
                                         group != connection->target.population
                                   : group != model.owner_of(*variable.group);
    };
    for (const model::VariableId read : model::mentioned_variables(model, value)) {
      const model::Variable& source = model[read];
      const bool is_set = std::ranges::binary_search(assigned, read);
      // A parameter made from the weight is meant as its first value, as for a rule's bound.
      const bool is_learnt = running.contains(read) && (connection == nullptr || read != connection->weight);
      const bool changes =
          source.role == model::Variable::Role::State
              ? (source.group ? running.contains(read) && is_outside(*source.group) : is_set)
              : source.role == model::Variable::Role::Param && source.group == variable.group && (is_set || is_learnt);
      if (!changes) continue;
      const std::string name = source.group ? model[*source.group].name + "." + source.name : source.name;
      context
          .error(span, "not-constant", "`{}` is worked out only once, so it would not follow `{}`, which changes",
                 variable.name, name)
          .help(fmt::format("to follow it, read it in an equation, a `let` or a `send` of the model, or pass it to a "
                            "rule; to keep its first value, make `{0}` a `state`; to take its present one, assign "
                            "`{0}` in a statement",
                            variable.name));
      return;
    }
  };
  for_each_first_value(model, check);
}

void validate(Context& context) {
  check_spikes_are_recorded(context);
  check_noise(context);
  check_first_values(context);
  check_time_is_not_frozen(context);
}

}  // namespace nnm::sema
