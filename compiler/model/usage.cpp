#include "compiler/model/usage.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "compiler/model/traverse.h"

namespace nnm::model {
namespace {

bool is_place_of_element(const Model& model, const Expr& expr) {
  return expr.op == Op::Index || expr.op == Op::Pre || expr.op == Op::Post ||
         (expr.op == Op::Read && model[expr.variable()].role == Variable::Role::Local);
}

void for_each_assignment(const Block& block, const std::function<void(const Assign&)>& visit) {
  for_each_statement(block, [&](const Statement& statement) {
    if (const auto* assign = std::get_if<Assign>(&statement.node)) visit(*assign);
  });
}

void mark_changes(Model& model) {
  const auto mark = [&](VariableId id) {
    if (model[id].group) model[id].changes_while_running = model[id].varies_by_element = true;
  };
  const auto mark_targets = [&](const Block& block) { std::ranges::for_each(assigned_variables(model, block), mark); };
  const auto mark_receiver = [&](const Statement& statement) {
    if (const auto* send = std::get_if<Send>(&statement.node)) mark(send->variable);
  };
  for (const Group& group : model.groups) {
    for (const Equation& equation : group.equations) mark(equation.variable);
    mark_targets(group.on_step);
    for (const VariableId variable : group.variables)
      if (model[variable].role == Variable::Role::Input) mark(variable);
    if (const Connection* connection = group.connection()) {
      if (connection->target_variable) mark(*connection->target_variable);
      for (const Handler& handler : connection->handlers) {
        mark_targets(handler.body);
        for_each_statement(handler.body, mark_receiver);
      }
    }
    for_each_statement(group.on_step, mark_receiver);
    if (const Population* population = group.population()) {
      for (const Background& background : population->backgrounds) mark(background.target_variable);
      if (population->firing) mark_targets(population->firing->on_spike);
    }
  }
}

bool is_whole_group(const Model& model, ExprId target) {
  return model[target].op == Op::Over && model[model[target].operands[0]].op != Op::At;
}

/// One pass, which gives whether it found any more variables that differ between elements.
bool spread_variation(Model& model, const Block& statements) {
  bool found = false;
  const auto mark = [&](VariableId id, const std::function<bool()>& differs) {
    if (model[id].group && !model[id].varies_by_element && differs()) found = model[id].varies_by_element = true;
  };
  for (const Block* block : {&std::as_const(model).initialise, &statements})
    for_each_assignment(*block, [&](const Assign& assign) {
      mark(assigned_variable(model, assign.target),
           [&] { return !is_whole_group(model, assign.target) || !shared_value(model, assign.value); });
    });
  for (const Group& group : model.groups)
    if (const Connection* connection = group.connection())
      for (const auto& first : connection->first_values)
        mark(first.first, [&] { return varies_by_element(model, first.second); });
  return found;
}

}  // namespace

bool any_own_part(const Model& model, ExprId root, const std::function<bool(const Expr&)>& test) {
  std::vector<ExprId> pending{root};
  std::unordered_set<ExprId> seen{root};
  while (!pending.empty()) {
    const Expr& expr = model[pending.back()];
    pending.pop_back();
    if (test(expr)) return true;
    if (expr.op == Op::Over || expr.op == Op::SynapseSum) continue;
    for (const ExprId operand : expr.operands)
      if (seen.insert(operand).second) pending.push_back(operand);
  }
  return false;
}

bool depends_on_element(const Model& model, ExprId expr) {
  return any_own_part(model, expr,
                      [&](const Expr& part) { return part.op == Op::Own || is_place_of_element(model, part); });
}

bool varies_by_element(const Model& model, ExprId expr) {
  return any_own_part(model, expr, [&](const Expr& part) {
    if (part.op == Op::Own) return model[part.variable()].varies_by_element;
    return part.op == Op::Draw || part.op == Op::Noise || is_place_of_element(model, part);
  });
}

bool changes_while_running(const Model& model, ExprId expr) {
  return model.expressions.contains(expr, [&](const Expr& part) {
    switch (part.op) {
      case Op::Own: return model[part.variable()].changes_while_running;
      case Op::Read:
        return model[part.variable()].role == Variable::Role::Local || model[part.variable()].changes_while_running;
      case Op::Past:
      case Op::SpikeTimes:
      case Op::SpikeIndices: return true;
      // Its values may have to be worked out.
      case Op::Over:
        return model[part.group()].connection() != nullptr && !model[part.group()].connection()->target_variable;
      case Op::Draw: return model[part.site()].renewal != Site::Renewal::Never;
      default: return part.op == Op::Step || part.op == Op::Time || part.op == Op::Noise;
    }
  });
}

std::optional<ExprId> shared_value(const Model& model, ExprId value) {
  if (model[value].op == Op::Over) value = model[value].operands[0];
  if (model[value].rank > 0 || varies_by_element(model, value)) return std::nullopt;
  return value;
}

void find_usage(Model& model) {
  mark_changes(model);
  // The runtime keeps spikes on their way by the delay that they left with, which needs one for each synapse.
  const Block statements = protocol(model);
  for_each_assignment(statements, [&](const Assign& assign) {
    const VariableId variable = assigned_variable(model, assign.target);
    const auto group = model[variable].group;
    const Connection* connection = group ? model[*group].connection() : nullptr;
    if (connection != nullptr && connection->delay == variable) model[variable].varies_by_element = true;
  });
  while (spread_variation(model, statements)) {
  }
}

bool can_fire_twice(const Population& population) {
  return population.replay || (population.firing && population.firing->rate);
}

}  // namespace nnm::model
