// A spike that did not happen has a gradient too, so a network that learns through time cannot work by events.
#include <algorithm>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/access.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/learn.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::Assign;
using model::ExprId;
using model::GroupId;
using model::Op;
using model::Side;
using model::Type;

namespace {

class Stepwise {
 public:
  explicit Stepwise(Context& context) : context_(context), model_(context.model), zero_(context.real(0)) {}

  void run() {
    for (size_t index = 0; index < model_.groups.size(); ++index)
      if (const auto id = static_cast<GroupId>(index);
          model_[id].population() != nullptr && context_.populations[id].can_fire)
        count_spikes(id);
    for (size_t index = 0; index < model_.groups.size(); ++index)
      if (auto* connection = std::get_if<model::Connection>(&model_.groups[index].kind))
        for (const model::Handler& handler : std::exchange(connection->handlers, {}))
          attempt([&] { gate(static_cast<GroupId>(index), *connection, handler); });
    model::for_each_protocol(model_, [&](model::Block& block) {
      model::expand_statements(block, [&](model::Statement statement, model::Block& out) {
        if (const auto* clear = std::get_if<model::ClearSpikes>(&statement.node))
          for (const ExprId cleared : to_clear_[clear->group]) out.push_back({statement.span, Assign{cleared, zero_}});
        out.push_back(std::move(statement));
      });
    });
    give_counts_slopes(model_, tallies_);
  }

 private:
  model::Population& population(GroupId id) { return std::get<model::Population>(model_[id].kind); }

  ExprId add_field(GroupId id, const std::string& name) {
    const ExprId own = add_internal(context_, id, {name, model_[id].span}, Type::Real);
    model_[model_[own].variable()].is_time = false;
    return own;
  }

  void count_spikes(GroupId id) {
    const ExprId spikes = add_field(id, "spikes of the step"), tally = add_field(id, "sum of spikes");
    population(id).spikes = model_[spikes].variable();
    population(id).after_firing.push_back({model_[id].span, Assign{tally, context_.apply(Op::Add, {tally, spikes})}});
    tallies_[model_.value_of(population(id).spike_count)] = tally;
    to_clear_[id].push_back(over(context_, id, tally));
  }

  /// Runs the handler for every synapse, scales what it sends, and keeps its changes only where there was a spike.
  model::Block gated(const model::Handler& handler, ExprId spikes, bool can_repeat) {
    model::Block body = handler.body, before, after;
    model::expand_statements(body, [&](model::Statement statement, model::Block& out) {
      if (auto* send = std::get_if<model::Send>(&statement.node))
        send->value = context_.apply(Op::Multiply, {send->value, spikes});
      out.push_back(std::move(statement));
    });
    for (const model::VariableId variable : model::assigned_variables(model_, body)) {
      if (!model_[variable].group) continue;
      const ExprId own = model_.value_of(variable);
      const ExprId old = add_variable(context_, {model_[variable].name, handler.span}, model::Variable::Role::Local,
                                      {model_[variable].type})
                             .expr;
      before.push_back({handler.span, Assign{old, own}});
      after.push_back({handler.span,
                       Assign{own, context_.apply(Op::Select, {context_.apply(Op::Less, {zero_, spikes}), own, old})}});
    }
    if (!before.empty() && can_repeat)
      after.push_back(
          {handler.span,
           model::If{context_.apply(Op::Less, {context_.real(1), spikes}),
                     {{handler.span, model::Refuse{"not-implemented",
                                                   "in a model that learns through time, a handler that changes its "
                                                   "synapse can take only one spike in a step"}}}}});
    for (model::Block* part : {&body, &after}) std::ranges::move(*part, std::back_inserter(before));
    return before;
  }

  void gate(GroupId id, model::Connection& connection, const model::Handler& handler) {
    const auto sums = [](const model::Expr& part) { return part.op == Op::SynapseSum; };
    if (handler.wait || std::ranges::any_of(model::expressions_of(handler.body),
                                            [&](ExprId root) { return model_.expressions.contains(root, sums); }))
      context_.refuse_unimplemented(
          handler.span, "handlers that wait, or that sum over synapses, in a model that learns through time");
    const GroupId source = (handler.event == Side::Pre ? connection.source : connection.target).population;
    const model::Population& firing = population(source);
    const bool can_repeat = firing.replay || firing.firing.value().rate;
    const Neurons end = neuron_at(context_, source, handler.event == Side::Pre ? Op::Pre : Op::Post, handler.span);
    const ExprId own = model_.value_of(firing.spikes.value());
    model::Handler now = handler;
    now.body = gated(handler, across(context_, end, own), can_repeat);
    if (handler.event == Side::Post) return connection.handlers.push_back(std::move(now));

    // The connection has its own copy of the spikes, which a reset of either end clears.
    const auto [sent, is_new] = copies_.try_emplace(id);
    if (is_new) {
      sent->second = add_field(source, "spikes for " + model_[id].name);
      population(source).after_firing.push_back({handler.span, Assign{sent->second, own}});
      for (const GroupId cleared : {source, connection.target.population})
        to_clear_[cleared].push_back(over(context_, source, sent->second));
    }
    const ExprId delay = model_.value_of(connection.delay), is_delayed = context_.apply(Op::Less, {zero_, delay});
    const ExprId past =
        context_.node(Op::Past, Type::Real, 0, {over(context_, source, sent->second), end.picks[0].subscript, delay},
                      end.picks[0].site);
    now.body = {{handler.span, model::If{is_delayed, {}, std::move(now.body)}}};
    connection.handlers.push_back(std::move(now));
    connection.handlers.push_back({.span = handler.span,
                                   .precedes_firing = true,
                                   .body = {{handler.span, model::If{is_delayed, gated(handler, past, can_repeat)}}}});
  }

  Context& context_;
  model::Model& model_;
  ExprId zero_;
  std::map<GroupId, std::vector<ExprId>> to_clear_;
  std::map<GroupId, ExprId> copies_;
  std::map<ExprId, ExprId> tallies_;
};

/// A number whose gradient stands for that of a condition's truth.
ExprId soften(Scope& file, ExprId condition, Span span) {
  Context& context = file.context;
  const model::Expr& expr = context.model[condition];
  const auto soft = [&](size_t operand) { return soften(file, expr.operands[operand], span); };
  const auto where = [&](size_t operand, ExprId if_true, ExprId if_false) {
    return context.apply(Op::Select, {expr.operands[operand], if_true, if_false});
  };
  const ExprId zero = context.real(0);
  if (expr.op == Op::Not) return context.apply(Op::Negate, {soft(0)});
  if (expr.op == Op::And) return context.apply(Op::Add, {where(1, soft(0), zero), where(0, soft(1), zero)});
  if (expr.op == Op::Or) return context.apply(Op::Add, {where(1, zero, soft(0)), where(0, zero, soft(1))});
  if ((expr.op != Op::Less && expr.op != Op::LessEqual) || context.model[expr.operands[0]].type != Type::Real)
    return zero;

  ExprId excess = context.apply(Op::Subtract, {expr.operands[1], expr.operands[0]});
  for (const model::VariableId id : model::mentioned_variables(context.model, excess))
    if (const model::Variable& variable = context.model[id]; variable.role == model::Variable::Role::State) {
      excess = context.apply(Op::Divide, {excess, context.real(size_of_unit(context.model[variable.unit]))});
      break;
    }
  const Value& found = look_up(file, {"surrogate", span}, "function");
  const auto* function = std::get_if<Function>(&found);
  if (function == nullptr || function->node->parameters.size() != 1)
    throw Reported(context.error(span, "wrong-kind",
                                 "`surrogate` must be a function of one number, to give this spike a gradient"));
  Scope inside(function->scope, {.kind = Place::Kind::Equation});
  inside.define(function->node->parameters[0].name, Quantity{excess});
  const Operand slope = evaluate_operand(inside, *function->node->body);
  require_rank(context, slope, 0, "a surrogate's slope");
  return context.apply(Op::Multiply, {excess, context.apply(Op::Surrogate, {as_real(context, slope), zero})});
}

}  // namespace

void make_spikes_stepwise(Context& context) { Stepwise(context).run(); }

void add_surrogates(Scope& file) {
  Context& context = file.context;
  for (model::Group& group : context.model.groups) {
    auto* population = std::get_if<model::Population>(&group.kind);
    if (population == nullptr || !population->firing) continue;
    model::Firing& firing = *population->firing;
    // A Poisson count follows its mean.
    attempt([&] {
      firing.surrogate = firing.rate
                             ? context.apply(Op::Multiply, {context.apply(Op::Max, {context.real(0), *firing.rate}),
                                                            context.node(Op::Dt, Type::Real, 0)})
                             : soften(file, firing.condition, firing.span);
    });
  }
}

}  // namespace nnm::sema
