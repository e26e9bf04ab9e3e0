#include "compiler/plan/plan.h"

#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/cables.h"
#include "compiler/plan/hoist_arrays.h"
#include "compiler/plan/network.h"
#include "compiler/plan/rounding.h"
#include "compiler/plan/safeguards.h"
#include "compiler/plan/solving.h"

namespace nnm::plan {

using model::ExprId;
using model::Op;
using model::Type;
using model::VariableId;

namespace {

/// The cable's kernel watches those of patches.
bool is_of_neuron(const model::Model& model, VariableId variable) {
  const auto group = model[variable].group;
  return group && model[*group].patch() == nullptr;
}

std::vector<VariableId> real_variables_assigned(const model::Model& model, const model::Block& block) {
  std::vector<VariableId> assigned = model::assigned_variables(model, block);
  std::erase_if(assigned, [&](VariableId id) { return model[id].type != Type::Real || !is_of_neuron(model, id); });
  return assigned;
}

/// `variable += w * poisson(rate * dt)`, for the selected neurons that are not held.
model::Assign draw_background(model::Model& model, const model::Background& background) {
  model::Expressions& pool = model.expressions;
  const auto leaf = [&](Op op, Type type) { return pool.intern({.op = op, .type = type}); };
  model[background.site].distribution = model::Distribution::Poisson;
  model[background.site].renewal = model::Site::Renewal::EachStep;
  const auto site = static_cast<int64_t>(background.site);
  // As with `spike at rate`, a rate that swings below zero sends nothing.
  const ExprId mean =
      pool.apply(Op::Multiply, {pool.apply(Op::Max, {pool.real(0), background.rate}), leaf(Op::Dt, Type::Real)});
  const ExprId count = pool.intern({.op = Op::Draw, .id = site, .operands = {mean}});

  ExprId receives = is_selected(model, background.target);
  if (const auto until = model[background.target_variable].held_until)
    receives =
        pool.apply(Op::And, {receives, pool.apply(Op::Less, {model.value_of(*until), leaf(Op::Step, Type::Int)})});

  const ExprId own = model.value_of(background.target_variable);
  const ExprId sum = pool.apply(Op::MultiplyAdd, {model.value_of(background.weight), count, own});
  return {own, pool.apply(Op::Select, {receives, sum, own})};
}

/// The connections that end on a population and run no code.
using StaticInputs = std::vector<model::GroupId>;

std::vector<StaticInputs> static_inputs_by_group(const model::Model& model) {
  std::vector<StaticInputs> inputs(model.groups.size());
  for (size_t index = 0; index < model.groups.size(); ++index)
    if (const model::Connection* connection = model.groups[index].connection();
        connection != nullptr && connection->target_variable)
      inputs[static_cast<size_t>(connection->target.population)].push_back(static_cast<model::GroupId>(index));
  return inputs;
}

class PopulationPlanner {
 public:
  PopulationPlanner(model::Model& model, model::GroupId id)
      : model_(model), id_(id), group_(model[id]), population_(std::get<model::Population>(group_.kind)) {}

  PopulationPlan make(Network& network, const StaticInputs& inputs) {
    // What is worked out before a run is hidden from a gradient.
    if (!model_.is_stepwise) hoist_constant_arrays();
    plan_.is_in_lockstep = network.is_in_lockstep(id_);
    if (plan_.is_in_lockstep) network.adopt(id_, plan_);
    if (population_.cable || population_.patch) {
      plan_membrane(model_, id_, network.options, network.diagnostics, plan_);
      if (model_.is_stepwise) network.keep_prepared(id_, plan_);
    } else if (!plan_.is_in_lockstep && !group_.equations.empty()) {
      auto integration =
          solve::integrate(model_, id_, solving(network.options), network.diagnostics).value_or(solve::Integration{});
      plan_.integrator = integration.method + " (" + integration.reason + ")";
      plan_.prepare_shared = std::move(integration.prepare_shared);
      plan_.prepare_each = std::move(integration.prepare_each);
      plan_.step = std::move(integration.advance);
    }
    check_fixed_rate();
    check_threshold_parameters();
    plan_.step.insert(plan_.step.end(), group_.on_step.begin(), group_.on_step.end());
    for (size_t index = 0; index < population_.backgrounds.size(); ++index)
      plan_background(index, network.options.is_for_device);
    for (const model::GroupId input : inputs) plan_connection(*model_[input].connection());
    return std::move(plan_);
  }

 private:
  void hoist_constant_arrays() {
    hoist_arrays(model_, group_.on_step, group_.span, plan_.prepare_arrays);
    if (population_.firing) hoist_arrays(model_, population_.firing->on_spike, group_.span, plan_.prepare_arrays);
    model::for_each_expression(
        group_, [&](ExprId& expr) { expr = hoist_arrays(model_, expr, group_.span, plan_.prepare_arrays); });
  }

  /// Whether testing for a spike, or firing one, involves the variable.
  bool is_involved_in_firing(VariableId variable) const {
    if (!population_.firing) return false;
    const model::Firing& firing = *population_.firing;
    model::Block code{{firing.span, model::If{firing.condition, firing.before_test, firing.on_spike}}};
    return model_[variable].held_until ||
           std::ranges::binary_search(model::mentioned_variables(model_, code), variable);
  }

  void require_before_run(ExprId condition, model::Refuse refusal) {
    model::If test{condition};
    test.if_false.push_back({group_.span, std::move(refusal)});
    (model::varies_by_element(model_, condition) ? plan_.prepare_each : plan_.prepare_shared)
        .push_back({group_.span, std::move(test)});
  }

  /// A rate that swings below zero counts as zero, but one that stays there is a mistake.
  void check_fixed_rate() {
    const auto rate = population_.firing ? population_.firing->rate : std::nullopt;
    if (!rate || model::changes_while_running(model_, *rate)) return;
    require_before_run(model_.expressions.apply(Op::LessEqual, {model_.expressions.real(0), *rate}),
                       {"bad-rate", "the firing rate of `" + group_.name + "` must be a number that is not negative"});
  }

  /// Data with gaps give NaN, which would silently keep a neuron from firing. An infinite threshold is meant to.
  void check_threshold_parameters() {
    if (!population_.firing || population_.firing->rate) return;
    for (const VariableId id : model::mentioned_variables(model_, population_.firing->condition)) {
      const model::Variable& variable = model_[id];
      if (variable.group != id_ || variable.role != model::Variable::Role::Param || variable.type != Type::Real ||
          !variable.varies_by_element)
        continue;
      require_before_run(model_.expressions.apply(Op::Equal, {model_.value_of(id), model_.value_of(id)}),
                         {"not-finite", "`" + group_.name + "." + variable.name +
                                            "` is NaN for some neurons, which could never fire"});
    }
  }

  void add_port(VariableId variable, bool needs_inbox) {
    auto port = std::ranges::find(plan_.ports, variable, &Port::variable);
    if (port == plan_.ports.end()) port = plan_.ports.insert(port, {variable});
    port->has_inbox |= needs_inbox;
  }

  void plan_connection(const model::Connection& connection) {
    const bool delays_differ = model_[connection.delay].varies_by_element;
    const bool is_undelayed = model_.expressions.constant(connection.first_values.at(connection.delay)) == 0.0;
    add_port(*connection.target_variable,
             delays_differ || (!is_undelayed && is_involved_in_firing(*connection.target_variable)));
  }

  void plan_background(size_t index, bool is_for_device) {
    const model::Background& background = population_.backgrounds[index];
    const Span span = model_[background.site].span;
    // The runtime draws for whole multiples of its alignment, which the tiles of cables need not be.
    if (is_for_device || population_.cable || model_.is_stepwise || model_[background.weight].varies_by_element ||
        model::varies_by_element(model_, background.rate) || model::changes_while_running(model_, background.rate)) {
      plan_.step.push_back({span, draw_background(model_, background)});
      return;
    }
    const VariableId rate = model_.add(model::Variable{
        .name = background.name + " rate", .span = span, .role = model::Variable::Role::Internal, .group = id_});
    plan_.prepare_shared.push_back({span, model::Assign{model_.value_of(rate), background.rate}});
    plan_.shared_backgrounds.push_back({index, rate});
    add_port(background.target_variable, is_involved_in_firing(background.target_variable));
  }

  model::Model& model_;
  model::GroupId id_;
  model::Group& group_;
  model::Population& population_;
  PopulationPlan plan_;
};

void choose_watched(const model::Model& model, const model::Population& population, PopulationPlan& plan) {
  model::Block code = plan.step;
  if (const auto& firing = population.firing) {
    code.insert(code.end(), firing->before_test.begin(), firing->before_test.end());
    plan.watched_at_spike = real_variables_assigned(model, firing->on_spike);
  }
  plan.watched = real_variables_assigned(model, code);
  std::erase_if(plan.watched,
                [&](VariableId id) { return model[id].role == model::Variable::Role::Internal && !model[id].is_time; });
  const auto watch = [&](VariableId variable) {
    if (std::ranges::find(plan.watched, variable) == plan.watched.end()) plan.watched.push_back(variable);
  };
  for (const Port& port : plan.ports) watch(port.variable);
  if (!population.firing) return;
  // A state that only a statement sets must not silently keep a neuron from firing. One that a spike sets may be a
  // time that starts at minus infinity.
  for (const VariableId id : model::mentioned_variables(model, population.firing->condition))
    if (is_of_neuron(model, id) && model[id].role == model::Variable::Role::State && model[id].type == Type::Real &&
        !model[id].is_time)
      watch(id);
}

/// The runtime cuts populations into tiles by their shortest delay, so it should know a shared one before wiring.
void announce_delays(model::Model& model) {
  const auto is_known_later = [&](const model::Expr& part) {
    return part.op == Op::Own || part.op == Op::Size || (part.op == Op::Read && part.rank > 0);
  };
  for (const model::Group& group : model.groups) {
    const model::Connection* connection = group.connection();
    if (connection != nullptr && !model[connection->delay].varies_by_element &&
        !model.expressions.contains(connection->first_values.at(connection->delay), is_known_later))
      model.settings.push_back(
          {model[connection->delay].span,
           model::Assign{model.value_of(connection->delay), connection->first_values.at(connection->delay)}});
  }
}

void hoist_from_connections(model::Model& model) {
  model::Block initialise;
  for (model::Statement& statement : model.initialise) {
    if (const auto* connect = std::get_if<model::Connect>(&statement.node)) {
      auto& connection = std::get<model::Connection>(model[connect->group].kind);
      if (connection.where) connection.where = hoist_arrays(model, *connection.where, statement.span, initialise, true);
      for (auto& [variable, value] : connection.first_values) {
        value = hoist_arrays(model, value, statement.span, initialise, true);
        if (!model[variable].varies_by_element)
          initialise.push_back({statement.span, model::Assign{model.value_of(variable), value}});
      }
    }
    initialise.push_back(std::move(statement));
  }
  model.initialise = std::move(initialise);
}

}  // namespace

std::optional<Plan> make_plan(model::Model& model, const Options& options, Diagnostics& diagnostics) {
  solve::remove_singularities(model);
  drop_unread_ion_currents(model);
  if (options.precision == Precision::F32) protect_slow_variables(model);
  refuse_repeated_spikes(model);
  Plan plan{.precision = options.precision, .is_for_device = options.is_for_device};
  Network network(model, plan, options, diagnostics);
  network.resolve();
  if (!diagnostics.empty()) return std::nullopt;
  announce_delays(model);
  hoist_from_connections(model);
  const std::vector<StaticInputs> inputs = static_inputs_by_group(model);
  for (size_t index = 0; index < model.groups.size(); ++index) {
    const auto id = static_cast<model::GroupId>(index);
    if (model[id].population() != nullptr)
      plan.populations.emplace(id, PopulationPlanner(model, id).make(network, inputs[index]));
  }
  network.finish();
  network.plan_checkpoints();
  for (auto& [id, population] : plan.populations) choose_watched(model, *model[id].population(), population);
  return diagnostics.empty() ? std::optional(std::move(plan)) : std::nullopt;
}

}  // namespace nnm::plan
