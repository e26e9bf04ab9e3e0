#include "compiler/plan/placement.h"

#include <algorithm>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/queries.h"

namespace nnm::plan {
namespace {

/// Removes from `chosen` what a block assigns, unless it does so alike for all the synapses of a neuron.
void prune(const model::Model& model, const Block& block, bool is_alike, Side side, std::set<VariableId>& chosen) {
  for (const model::Statement& statement : block) {
    if (const auto* assign = std::get_if<model::Assign>(&statement.node)) {
      if (!is_alike || !depends_only_on_end(model, assign->value, side, chosen))
        chosen.erase(model[assign->target].variable());
    } else if (const auto* branch = std::get_if<model::If>(&statement.node)) {
      const bool stays_alike = is_alike && depends_only_on_end(model, branch->condition, side, chosen);
      prune(model, branch->if_true, stays_alike, side, chosen);
      prune(model, branch->if_false, stays_alike, side, chosen);
    } else if (const auto* loop = std::get_if<model::Loop>(&statement.node)) {
      prune(model, loop->body, false, side, chosen);
      prune(model, loop->next, false, side, chosen);
    }
  }
}

}  // namespace

bool depends_only_on_end(const model::Model& model, ExprId expr, Side side, const std::set<VariableId>& known) {
  return !model::any_own_part(model, expr, [&](const model::Expr& part) {
    if (part.op == Op::Own || part.op == Op::Read) {
      const model::Variable& variable = model[part.variable()];
      const bool differs = variable.group ? variable.varies_by_element : variable.role == model::Variable::Role::Local;
      return differs && !known.contains(part.variable());
    }
    // An index that is valid for each synapse may not be for a neuron that has none.
    if (part.op == Op::Subscript && !model[part.site()].subject.empty())
      return std::ranges::any_of(part.operands, [&](ExprId operand) {
        return model::any_own_part(model, operand, [&](const model::Expr& leaf) { return leaf.op == leaf_of(side); });
      });
    return part.op == leaf_of(opposite(side)) || part.op == Op::Index || part.op == Op::Draw || part.op == Op::Noise ||
           part.op == Op::SynapseSum;
  });
}

std::set<VariableId> variables_of_one_end(const model::Model& model, GroupId id, Side side,
                                          const std::set<VariableId>& excluded) {
  const model::Group& group = model[id];
  const model::Connection& connection = *group.connection();
  std::set<VariableId> chosen;
  for (const auto& [variable, first] : connection.first_values)
    if (model[variable].changes_while_running && variable != connection.weight && variable != connection.delay &&
        !excluded.contains(variable) && !model::varies_by_element(model, first))
      chosen.insert(variable);
  for (const model::Handler& handler : connection.handlers)
    for (const VariableId variable : model::assigned_variables(model, handler.body))
      if (!model[variable].group) chosen.insert(variable);

  const bool arrivals_differ = side == Side::Pre && model[connection.delay].varies_by_element;
  for (size_t before = 0; before != chosen.size();) {
    before = chosen.size();
    prune(model, group.on_step, false, side, chosen);
    for (const model::Handler& handler : connection.handlers)
      prune(model, handler.body, handler.event == side && !arrivals_differ, side, chosen);
    for (const model::Equation& equation : group.equations)
      if (!depends_only_on_end(model, equation.derivative, side, chosen)) chosen.erase(equation.variable);
    // Equations that are coupled must be integrated together.
    for (const model::Equation& equation : group.equations)
      if (!chosen.contains(equation.variable))
        for (const VariableId read : model::mentioned_variables(model, equation.derivative))
          if (std::ranges::find(group.equations, read, &model::Equation::variable) != group.equations.end())
            chosen.erase(read);
  }
  std::erase_if(chosen, [&](VariableId variable) { return !model[variable].group; });
  return chosen;
}

ExprId at_neuron(Composer& make, ExprId expr, Side side) {
  const model::Model& model = make.model;
  return model::Rewriter(make.model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& part = model[id];
    if (part.op == Op::Over) return id;
    if (part.op == leaf_of(side)) return make.leaf(Op::Index);
    const bool is_member = part.op == Op::Subscript && part.operands.size() == 2 &&
                           model[part.operands[0]].op == Op::Over && model[part.operands[1]].op == leaf_of(side) &&
                           model[part.site()].subject.empty();
    return is_member ? std::optional(model[part.operands[0]].operands[0]) : std::nullopt;
  })(expr);
}

Block slice(const model::Model& model, const Block& block, const std::function<bool(const model::Statement&)>& wanted,
            const std::function<bool(VariableId)>& is_carried) {
  std::vector<VariableId> needed;
  Block kept;
  do {
    needed = model::mentioned_variables(model, kept);
    kept = block;
    model::expand_statements(kept, [&](model::Statement statement, Block& out) {
      bool keeps = wanted(statement);
      if (const auto* assign = std::get_if<model::Assign>(&statement.node)) {
        const VariableId variable = model[assign->target].variable();
        keeps |= is_carried(variable) && std::ranges::binary_search(needed, variable);
      }
      // A jump counts only in a loop that is kept for something else.
      const bool is_loop = std::holds_alternative<model::Loop>(statement.node);
      for (const Block* inner : model::blocks_within(statement))
        model::for_each_statement(*inner, [&](const model::Statement& each) {
          keeps |= !is_loop || (!is_jump(each) && !std::holds_alternative<model::If>(each.node));
        });
      if (keeps || is_jump(statement)) out.push_back(std::move(statement));
    });
  } while (model::mentioned_variables(model, kept) != needed);
  return kept;
}

}  // namespace nnm::plan
