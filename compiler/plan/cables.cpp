#include "compiler/plan/cables.h"

#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/composer.h"
#include "compiler/solve/membrane.h"

namespace nnm::plan {

void drop_unread_ion_currents(model::Model& model) {
  if (std::ranges::none_of(model.groups, &model::Group::cable)) return;
  Block code;
  model::for_each_expression(model, [&](ExprId& root) { code.push_back({{}, model::If{root}}); });
  const std::vector<VariableId> read = model::mentioned_variables(model, code);
  for (model::Group& group : model.groups) {
    if (group.cable() == nullptr) continue;
    model::Cable& cable = std::get<model::Population>(group.kind).cable.value();
    std::erase_if(cable.ion_currents, [&](VariableId ion) {
      if (std::ranges::binary_search(read, ion)) return false;
      model.lasting.erase(ion);
      return std::erase(model[cable.patches.front()].variables, ion) > 0;
    });
  }
}

void plan_membrane(model::Model& model, GroupId id, const Options& options, Diagnostics& diagnostics,
                   PopulationPlan& plan) {
  model::Group& group = model[id];
  const model::Population& population = *group.population();
  const solve::Options solving{.rearrange = !options.plain};
  const auto take = [&](solve::Integration part, Block& out) {
    append(plan.prepare_shared, std::move(part.prepare_shared));
    append(plan.prepare_each, std::move(part.prepare_each));
    append(out, std::move(part.advance));
  };
  plan.prepare_each = population.derive;
  for (const model::Statement& statement : population.derive)
    if (const auto* assign = std::get_if<model::Assign>(&statement.node);
        assign != nullptr && model::changes_while_running(model, assign->value))
      diagnostics.error(statement.span, "not-constant", "a membrane's properties cannot change during a run");
  take(solve::add_currents(model, id, solving), plan.currents);

  // Only an implicit step keeps the states of a scheme summing to 1, however fast its rates are.
  const std::vector<model::Equation> equations = group.equations;
  const bool is_second_order = model[model.owner_of(id)].cable()->is_second_order;
  for (const bool of_schemes : {false, true}) {
    group.equations = equations;
    std::erase_if(group.equations, [&](const model::Equation& equation) {
      return (std::ranges::count(population.scheme_states, equation.variable) > 0) != of_schemes;
    });
    if (group.equations.empty()) continue;
    if (of_schemes) group.method = is_second_order ? model::Method::CrankNicolson : model::Method::BackwardEuler;
    auto integration = solve::integrate(model, id, solving, diagnostics).value_or(solve::Integration{});
    plan.integrator += (plan.integrator.empty() ? "" : "; ") + integration.method + (of_schemes ? " for schemes" : "");
    take(std::move(integration), plan.states);
  }
  group.equations = equations;
  group.method = model::Method::Automatic;
}

}  // namespace nnm::plan
