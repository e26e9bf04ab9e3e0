#include "compiler/plan/network.h"

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/fuse_passes.h"
#include "compiler/plan/gradient/reversal.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

Network::Network(model::Model& model, Plan& plan, const Options& options, Diagnostics& diagnostics)
    : make(model, plan.network), fresh(make), options(options), diagnostics(diagnostics), plan_(plan) {
  model::for_each_statement(model::protocol(model), [&](const model::Statement& statement) {
    const auto* assign = std::get_if<model::Assign>(&statement.node);
    if (assign == nullptr) return;
    const VariableId variable = model::assigned_variable(model, assign->target);
    assigned_.insert(variable);
    if (model[assign->target].op != Op::Over || !model::shared_value(model, assign->value))
      assigned_in_part.insert(variable);
  });
  model::for_each_protocol(model, [&](const Block& block) {
    model::for_each_statement(block, [&](const model::Statement& statement) {
      if (const auto* learn = std::get_if<model::Learn>(&statement.node); learn != nullptr && !first_learning)
        first_learning = learn->span;
    });
  });
  for (size_t index = 0; index < model.expressions.size(); ++index) {
    const model::Expr& expr = model[static_cast<ExprId>(index)];
    if (expr.op == Op::SynapseSum && static_cast<Side>(expr.number) == Side::Pre) summed_by_source.insert(expr.group());
  }
}

Network::~Network() = default;

void Network::resolve() {
  model::Model& model = make.model;
  for (size_t index = 0; index < model.groups.size(); ++index) {
    const auto id = static_cast<GroupId>(index);
    if (const model::Connection* connection = model[id].connection();
        connection != nullptr && !connection->target_variable)
      synapses_.emplace(id, std::make_unique<Synapses>(*this, id));
  }
  drop_needless_delays();
  for (const auto& [id, synapses] : synapses_) synapses->place_variables();
  replace_inputs();
  find_lockstep();
  for (const auto& [id, synapses] : synapses_) synapses->plan_events();
  define_sums();
  define_histories();
}

void Network::finish() {
  model::Model& model = make.model;
  before_step_ = make.add_routine(
      "before step", {}, synapses_.empty() && lockstep_.empty() ? Routine::Use::Occasional : Routine::Use::EachStep);
  compose_steps();
  Block histories;
  start_histories(histories, std::nullopt);
  for (const auto& [routine, delay] : delay_changes_) start_histories(make.plan.routines[routine].body, delay);
  for (const auto& [routine, population] : resets_) restart_histories(population, make.plan.routines[routine].body);
  // A later connection's first values may read an earlier one's.
  Block initialise;
  for (model::Statement& statement : model.initialise) {
    const auto* connect = std::get_if<model::Connect>(&statement.node);
    const auto synapses = connect != nullptr ? synapses_.find(connect->group) : synapses_.end();
    initialise.push_back(std::move(statement));
    if (synapses == synapses_.end()) continue;
    Block first;
    synapses->second->initialise(first);
    initialise.push_back(make.invoke(
        make.add_routine("initialise " + model[synapses->first].name, std::move(first), Routine::Use::Setup)));
  }
  append(initialise, std::move(histories));
  model.initialise = std::move(initialise);
  if (diagnostics.empty()) spread_over_copies(*this);
  if (diagnostics.empty()) differentiate(make, fresh, plan_, diagnostics);
  if (diagnostics.empty() && model.is_stepwise) fuse_passes(make);
}

}  // namespace nnm::plan
