// A spike that did not happen has a gradient too, so a network that learns through time cannot work by events.
#include <algorithm>

#include "compiler/model/handlers.h"
#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/sema/access.h"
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
    require_fixed_delays();
    for (size_t index = 0; index < model_.groups.size(); ++index)
      if (const auto id = static_cast<GroupId>(index);
          model_[id].population() != nullptr && context_.groups[id].can_fire)
        count_spikes(id);
    for (size_t index = 0; index < model_.groups.size(); ++index)
      if (auto* connection = std::get_if<model::Connection>(&model_.groups[index].kind))
        for (const model::Handler& handler : model::join_handlers(std::exchange(connection->handlers, {})))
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

  ExprId choose(ExprId condition, ExprId if_true, ExprId if_false) {
    return context_.apply(Op::Select, {condition, if_true, if_false});
  }

  /// What a spike would have done need not be a number where there was none.
  ExprId finite(ExprId value) { return choose(is_finite(context_, value), value, zero_); }

  /// `value`, with the slope that it has if each spike adds `jump` to it.
  ExprId with_jump(ExprId value, ExprId jump, ExprId spikes) {
    const ExprId size = context_.apply(Op::Surrogate, {finite(jump), zero_});
    return context_.apply(Op::Surrogate, {value, context_.apply(Op::MultiplyAdd, {spikes, size, value})});
  }

  /// Gives a slope to what a spike adds to the neuron's states. Those of its threshold are left without, as is usual,
  /// since a reset with a slope makes the gradient noisy.
  void add_jumps(model::Population& neurons, ExprId spikes) {
    const model::Firing& firing = neurons.firing.value();
    const std::vector<model::VariableId> tested = model::mentioned_variables(model_, firing.condition);
    for (const model::Statement& statement : firing.on_spike) {
      const auto* assign = std::get_if<Assign>(&statement.node);
      if (assign == nullptr || model_[assign->target].op != Op::Own) continue;
      const model::VariableId state = model_[assign->target].variable();
      const model::Expr& sum = model_[assign->value];
      if (model_[state].role != model::Variable::Role::State || sum.type != Type::Real ||
          std::ranges::count(tested, state) > 0 || (sum.op != Op::Add && sum.op != Op::Subtract) ||
          sum.operands[0] != assign->target)
        continue;
      const auto needs_spike = [&](const model::Expr& part) {
        return part.op == Op::Draw || part.op == Op::Subscript ||
               (part.op == Op::Read && model_[part.variable()].role == model::Variable::Role::Local);
      };
      if (model_.expressions.contains(assign->value, needs_spike)) continue;
      const ExprId jump = context_.apply(sum.op, {zero_, sum.operands[1]});
      neurons.after_firing.push_back({statement.span, Assign{assign->target, with_jump(assign->target, jump, spikes)}});
    }
  }

  /// Spikes on their way are looked up by the delay, which therefore cannot change.
  void require_fixed_delays() {
    model::for_each_statement(model::protocol(model_), [&](const model::Statement& statement) {
      const auto* assign = std::get_if<Assign>(&statement.node);
      if (assign == nullptr) return;
      const model::VariableId variable = model::assigned_variable(model_, assign->target);
      const model::Connection* connection =
          model_[variable].group ? model_[model_[variable].group.value()].connection() : nullptr;
      if (connection != nullptr && connection->delay == variable && !connection->handlers.empty())
        attempt([&] {
          context_.refuse_unimplemented(
              statement.span, "changing the delay of spikes in a model that learns through time or has copies");
        });
    });
  }

  ExprId add_field(GroupId id, const std::string& name) {
    const ExprId own = add_internal(context_, id, {name, model_[id].span}, Type::Real);
    model_[model_[own].variable()].is_time = false;
    return own;
  }

  void count_spikes(GroupId id) {
    const ExprId spikes = add_field(id, "spikes of the step"), tally = add_field(id, "sum of spikes");
    population(id).spikes = model_[spikes].variable();
    // Only its slope is used.
    const ExprId sum = context_.apply(Op::Surrogate, {zero_, context_.apply(Op::Add, {tally, spikes})});
    population(id).after_firing.push_back({model_[id].span, Assign{tally, sum}});
    tallies_[model_.value_of(population(id).spike_count)] = tally;
    if (population(id).firing) add_jumps(population(id), spikes);
  }

  /// Runs the handler for every synapse, scales what it sends, and keeps its changes and failures only where there
  /// was a spike.
  model::Block gated(const model::Handler& handler, ExprId spikes) {
    model::Block body = handler.body, before, after;
    const ExprId fired = context_.apply(Op::Less, {zero_, spikes});
    model::expand_statements(body, [&](model::Statement statement, model::Block& out) {
      if (auto* send = std::get_if<model::Send>(&statement.node)) {
        // A synapse's own variables are always finite.
        if (model_[send->value].op != Op::Own) send->value = choose(fired, send->value, finite(send->value));
        send->value = context_.apply(Op::Multiply, {send->value, spikes});
      }
      if (std::holds_alternative<model::Refuse>(statement.node)) statement.node = model::If{fired, {statement}};
      out.push_back(std::move(statement));
    });
    for (const model::VariableId variable : model::assigned_variables(model_, body)) {
      if (!model_[variable].group) continue;
      const ExprId own = model_.value_of(variable);
      const ExprId old = add_variable(context_, {model_[variable].name, handler.span}, model::Variable::Role::Local,
                                      {model_[variable].type})
                             .expr;
      before.push_back({handler.span, Assign{old, own}});
      ExprId kept = choose(fired, own, old);
      if (model_[variable].type == Type::Real) kept = with_jump(kept, context_.apply(Op::Subtract, {own, old}), spikes);
      after.push_back({handler.span, Assign{own, kept}});
    }
    for (model::Block* part : {&body, &after}) std::ranges::move(*part, std::back_inserter(before));
    return before;
  }

  /// The handler for those synapses where `applies`. Unless two spikes just send twice as much as one, it takes them in
  /// rounds. The first round has the slope of their number.
  model::Block for_each_spike(const model::Handler& handler, ExprId applies, ExprId spikes, bool can_repeat) {
    const auto where_it_applies = [&](ExprId number) -> model::Block {
      if (model_.expressions.constant(applies) == 1.0) return gated(handler, number);
      return {{handler.span, model::If{applies, gated(handler, number)}}};
    };
    const bool changes = std::ranges::any_of(model::assigned_variables(model_, handler.body),
                                             [&](model::VariableId id) { return model_[id].group.has_value(); });
    if (!can_repeat || (!changes && !model::mentions(model_, handler.body, {Op::Draw})))
      return where_it_applies(spikes);

    const ExprId round =
        add_variable(context_, {"round", handler.span}, model::Variable::Role::Internal, {Type::Int}).expr;
    model_[model_[round].variable()].changes_while_running = true;
    const auto as_number = [&](ExprId value) { return model_.expressions.convert(value, Type::Real); };
    const ExprId first = context_.integer(0), done = as_number(round);
    const ExprId share =
        context_.apply(Op::Surrogate, {as_number(context_.apply(Op::Less, {done, spikes})),
                                       choose(context_.apply(Op::Equal, {round, first}), spikes, zero_)});
    const ExprId goes_on = context_.apply(Op::Less, {done, context_.apply(Op::Max, {context_.real(1), spikes})});
    const Assign next{round, context_.apply(Op::Add, {round, context_.integer(1)})};
    return {{handler.span, Assign{round, first}},
            {handler.span, model::Loop{goes_on, where_it_applies(share), {{handler.span, next}}}}};
  }

  void gate(GroupId id, model::Connection& connection, const model::Handler& handler) {
    if (handler.wait || model::mentions(model_, handler.body, {Op::SynapseSum}))
      context_.refuse_unimplemented(
          handler.span,
          "handlers that wait or sum over synapses, or spikes that go both ways, in a model that learns through time "
          "or has copies");
    const GroupId source = (handler.event == Side::Pre ? connection.source : connection.target).population;
    const model::Population& firing = population(source);
    const bool can_repeat = model::can_fire_twice(firing);
    const Neurons end = neuron_at(context_, source, handler.event == Side::Pre ? Op::Pre : Op::Post, handler.span);
    const ExprId own = model_.value_of(firing.spikes.value());
    model::Handler now = handler;
    const ExprId delay = model_.value_of(connection.delay);
    const bool may_wait = handler.event == Side::Pre && connection.first_values.at(connection.delay) != zero_;
    const ExprId is_delayed = may_wait ? context_.apply(Op::Less, {zero_, delay}) : model_.expressions.boolean(false);
    now.body = for_each_spike(handler, context_.apply(Op::Not, {is_delayed}), across(context_, end, own), can_repeat);
    connection.handlers.push_back(std::move(now));
    if (!may_wait) return;

    // The connection has its own copy of the spikes, which a reset of either end clears.
    const auto [sent, is_new] = copies_.try_emplace(id);
    if (is_new) {
      sent->second = add_field(source, "spikes for " + model_[id].name);
      population(source).after_firing.push_back({handler.span, Assign{sent->second, own}});
      for (const GroupId cleared : {source, connection.target.population})
        to_clear_[cleared].push_back(over(context_, source, sent->second));
    }
    const ExprId past =
        context_.node(Op::Past, Type::Real, 0, {over(context_, source, sent->second), end.picks[0].subscript, delay},
                      end.picks[0].site);
    connection.handlers.push_back(
        {.span = handler.span, .precedes_firing = true, .body = for_each_spike(handler, is_delayed, past, can_repeat)});
  }

  Context& context_;
  model::Model& model_;
  ExprId zero_;
  std::map<GroupId, std::vector<ExprId>> to_clear_;
  std::map<GroupId, ExprId> copies_;
  std::map<ExprId, ExprId> tallies_;
};

}  // namespace

void make_spikes_stepwise(Context& context) { Stepwise(context).run(); }

}  // namespace nnm::sema
