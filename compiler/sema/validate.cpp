#include "compiler/sema/validate.h"

#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"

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

void check_independence(Context& context, const model::Block& block,
                        const std::function<bool(model::VariableId)>& changes) {
  const model::Model& model = context.model;
  model::for_each_statement(block, [&](const model::Statement& statement) {
    for (const ExprId id : model.expressions.reachable(model::expressions_of(statement))) {
      const model::Expr& expr = model[id];
      const bool reads_synapses = expr.op == Op::Over && model[expr.group()].connection() != nullptr;
      if (reads_synapses || expr.op == Op::SpikeTimes || expr.op == Op::SpikeIndices)
        context.refuse_unimplemented(statement.span, "reading synapses or recorded spikes from inside the network");
      if (expr.op == Op::Over && std::ranges::any_of(model::mentioned_variables(model, id), changes))
        context.refuse_unimplemented(statement.span, "neurons that read the changing variables of other neurons");
    }
  });
}

/// Neurons advance independently for many steps, so they must not see each other except through spikes.
void check_neurons_are_independent(Context& context, const model::Group& group, const model::Population& population) {
  model::Block code = group.on_step;
  const auto add = [&](Span span, ExprId expr) { code.push_back({span, model::If{expr}}); };
  for (const model::Equation& equation : group.equations) add(equation.span, equation.derivative);
  for (const model::Background& background : population.backgrounds)
    add(context.model[background.site].span, background.rate);
  if (const auto& firing = population.firing) {
    add(firing->span, firing->condition);
    for (const model::Block* block : {&firing->before_test, &firing->on_spike})
      code.insert(code.end(), block->begin(), block->end());
  }
  check_independence(context, code,
                     [&](model::VariableId variable) { return context.model[variable].changes_while_running; });
}

void check_procedure_is_independent(Context& context, const model::Each& each) {
  const auto assigned = model::assigned_variables(context.model, each.body);
  check_independence(context, each.body,
                     [&](model::VariableId variable) { return std::ranges::binary_search(assigned, variable); });
}

}  // namespace

void validate(Context& context) {
  check_spikes_are_recorded(context);
  check_noise(context);
  for (const model::Group& group : context.model.groups) {
    if (const model::Population* population = group.population())
      attempt([&] { check_neurons_are_independent(context, group, *population); });
    if (const model::Connection* connection = group.connection()) {
      model::Block values;
      for (const ExprId value :
           {connection->first_values.at(connection->weight), connection->first_values.at(connection->delay),
            connection->where.value_or(connection->first_values.at(connection->delay))})
        values.push_back({group.span, model::If{value}});
      attempt([&] { check_independence(context, values, [](model::VariableId) { return false; }); });
    }
  }
  model::for_each_statement(model::protocol(context.model), [&](const model::Statement& statement) {
    if (const auto* each = std::get_if<model::Each>(&statement.node))
      attempt([&] { check_procedure_is_independent(context, *each); });
  });
}

}  // namespace nnm::sema
