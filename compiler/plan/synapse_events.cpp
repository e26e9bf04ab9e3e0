// What synapses do at spikes.
#include <algorithm>

#include "compiler/model/arriving.h"
#include "compiler/model/handlers.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/placement.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

using runtime::NetworkService;
using Role = model::Variable::Role;

namespace {

/// A thread takes the spikes for each of its targets one after another, and gathers what they send in a field. So
/// `arriving` is that field, wherever spikes are taken that way.
void read_what_arrives(Network& network, Block& code, bool is_on_pre) {
  model::Model& model = network.make.model;
  const char* const obstacle = network.options.is_for_device                    ? "on a GPU"
                               : model.is_stepwise                              ? "with `copies` or gradients"
                               : model::mentions(model, code, {Op::SynapseSum}) ? "beside sums over synapses"
                                                                                : nullptr;
  bool is_read = false;
  model::Rewriter replace(model, [&](ExprId id) -> std::optional<ExprId> {
    if (!model::is_arriving(model[id])) return std::nullopt;
    is_read = true;
    return model.value_of(network.arriving(model[id].variable()));
  });
  replace(code);
  if (is_read && !is_on_pre)
    network.diagnostics.error(code.front().span, "misplaced", "`arriving` can be read only in `on pre`");
  else if (is_read && obstacle != nullptr)
    network.diagnostics.error(
        code.front().span, "misplaced",
        "`arriving` needs spikes to be taken one at a time, which they are not " + std::string(obstacle));
}

}  // namespace

void Synapses::split_handlers() {
  for (model::Handler& handler : model::join_handlers(connection().handlers)) events_.push_back({std::move(handler)});
  for (Event& event : events_) {
    const Side side = event.handler.event;
    const End& home = end(side);
    Block& body = event.handler.body;
    const auto renamed = [&](Block block, const std::map<VariableId, ExprId>& names) {
      model::Rewriter rename(model_, [&](ExprId id) -> std::optional<ExprId> {
        if (model_[id].op == Op::Over) return id;
        return model_[id].op == Op::Own && names.contains(model_[id].variable())
                   ? std::optional(names.at(model_[id].variable()))
                   : std::nullopt;
      });
      model::for_each_expression(block, [&](ExprId& expr) { expr = rename(expr); });
      return block;
    };
    const auto assigns = [&](const model::Statement& statement, const std::function<bool(VariableId)>& test) {
      const auto* assign = std::get_if<model::Assign>(&statement.node);
      return assign != nullptr && test(model_[assign->target].variable());
    };
    const auto is_local = [&](VariableId variable) { return model_[variable].role == Role::Local; };

    event.at_neuron = slice(
        model_, body,
        [&](const model::Statement& statement) {
          return assigns(statement, [&](VariableId variable) { return home.fields.contains(variable); });
        },
        is_local);
    model::for_each_expression(event.at_neuron, [&](ExprId& expr) { expr = at_neuron(make_, expr, side); });
    event.at_neuron = renamed(std::move(event.at_neuron), home.fields);

    // Each synapse works on its own copy of the variables that are kept for the neuron.
    std::map<VariableId, ExprId> copies;
    Block each;
    for (const auto& [variable, field] : home.fields) {
      const ExprId copy = copies[variable] =
          make_.local(model_[variable].name, model_[variable].type, model_[variable].is_time);
      each.push_back(make_.assign(copy, model_.value_of(variable)));
    }
    append(each, renamed(std::move(body), copies));
    const auto has_effect = [&](const model::Statement& statement) {
      return std::holds_alternative<model::Send>(statement.node) ||
             std::holds_alternative<model::Refuse>(statement.node) || assigns(statement, std::not_fn(is_local));
    };
    body = slice(model_, each, has_effect, is_local);
  }
}

void Synapses::plan_routine(Event& event) {
  const model::Handler& handler = event.handler;
  const Side side = handler.event;
  const ExprId delay = side == Side::Pre ? steps_of(model_.value_of(connection().delay)) : make_.integer(0);
  const bool is_queued = model::varies_by_element(model_, delay);
  event.lag = make_.global("lag", Type::Int);
  setup_.push_back(make_.assign(event.lag, make_.apply(Op::Add, {handler.wait.value_or(make_.integer(0)),
                                                                 is_queued ? make_.integer(0) : delay})));

  Block body = handler.body;
  model::for_each_expression(body, [&](ExprId& expr) { expr = from_ends(expr, make_.now()); });
  Block code;
  const bool is_deferred = deferral_ && side == Side::Post;
  if (!is_deferred) network_.snapshot(body, code, Copied::None);
  if (is_queued) {
    event.queue = make_.plan.queues.size();
    const bool counts_repeats =
        model::mentions(model_, body, {Op::Draw}) &&
        (model::can_fire_twice(*model_[population(side)].population()) ||
         std::ranges::binary_search(model::assigned_variables(model_, model::protocol(model_)), connection().delay));
    make_.plan.queues.push_back({id_, make_.id(delay), make_.id(event.lag), counts_repeats});
    event.count = make_.global("events", Type::Int);
    run_block({.kind = Domain::Kind::Queued, .neuron = event.count, .queue = *event.queue}, std::move(body), code);
  } else {
    network_.snapshot(event.at_neuron, code, Copied::None);
    const ExprId neuron = make_.global("neuron", Type::Int);
    const auto tap = static_cast<uint32_t>(make_.plan.taps.size());
    make_.plan.taps.push_back({population(side), id_, make_.id(event.lag)});
    Block each, all;
    if (is_deferred) {
      // Rows catch up on whole steps only, so room is made before any of this step's spikes is logged.
      make_room_in_log(neuron, each);
      code.push_back(
          make_.when(deferral_->pays, {make_.perform(ForSpikes{tap, make_.id(neuron), std::exchange(each, {})})}));
      log_spike(neuron, each);
      if (!model_.expressions.constant(deferral_->pays)) {
        Block at_once;
        network_.snapshot(body, at_once, Copied::None);
        run_block({Domain::Kind::OfNeuron, side, neuron}, std::move(body), at_once);
        each = {make_.when(deferral_->pays, std::move(each), std::move(at_once))};
      }
    } else if (deferral_ && body.empty()) {
      settle_row(neuron, each);
    } else if (model::mentions(model_, body, {Op::SynapseSum})) {
      // A sum sees the statements before it done for all the spikes of this step.
      if (model::can_fire_twice(*model_[population(side)].population()))
        rounds_ = {make_.global("round", Type::Int), make_.global("rounds", Type::Int),
                   make_.over(population(side), make_.field(population(side), "spikes seen", Type::Int))};
      run_block({Domain::Kind::OfNeuron, side, neuron, 0, tap}, std::move(body), all);
    } else {
      run_block({Domain::Kind::OfNeuron, side, neuron}, std::move(body), each);
    }
    Block update = event.at_neuron.empty() ? Block{} : catch_up(end(side).lazy, make_.now());
    append(update, within_selection(side, event.at_neuron));
    if (deferral_ && side == Side::Pre) update.push_back(make_.assign(deferral_->pending_from, first_unlogged_step()));
    make_.pass(population(side), std::move(update), each, neuron);
    const bool has_sums = !all.empty();
    if (!each.empty()) for_spikes(tap, neuron, std::move(each), has_sums ? all : code);
    if (const auto rounds = std::exchange(rounds_, std::nullopt)) {
      all = make_.count(rounds->present, rounds->count, std::move(all));
      all.insert(all.begin(), make_.assign(rounds->count, make_.integer(1)));
    }
    if (has_sums) {
      const ExprId count = make_.global("spikes", Type::Int);
      code.push_back(
          make_.perform(Request{NetworkService::Spikes, std::nullopt, {make_.integer(tap)}, make_.id(count)}));
      code.push_back(make_.when(make_.apply(Op::Less, {make_.integer(0), count}), std::move(all)));
    }
    if (is_deferred) code.push_back(make_.when(deferral_->pays, {make_.assign(deferral_->logged_until, make_.now())}));
  }
  event.routine = make_.add_routine((side == Side::Pre ? "on pre of " : "on post of ") + group_.name, std::move(code));
}

void Synapses::handle(Event& event, bool after_firing, Block& out) {
  make_.span = event.handler.span;
  if (!event.routine) plan_routine(event);
  Block run{make_.invoke(event.routine.value())};
  if (event.queue) {
    out.push_back(make_.perform(Request{after_firing ? NetworkService::Enqueue : NetworkService::Dequeue,
                                        std::nullopt,
                                        {make_.integer(*event.queue)},
                                        make_.id(event.count)}));
    // Ranks have different events, but must agree on what is out of date and when to send messages.
    const ExprId total = layout_.share ? make_.global("events of all ranks", Type::Int) : event.count;
    if (layout_.share)
      out.push_back(
          make_.perform(RankRequest{runtime::RankService::Total, id_, {make_.id(event.count), make_.id(total)}}));
    out.push_back(make_.when(make_.apply(Op::Less, {make_.integer(0), total}), std::move(run)));
  } else if (event.handler.is_arrival) {
    const ExprId is_undelayed = make_.apply(Op::Equal, {event.lag, make_.integer(0)});
    out.push_back(make_.when(after_firing ? is_undelayed : make_.apply(Op::Not, {is_undelayed}), std::move(run)));
  } else {
    append(out, std::move(run));
  }
}

void Synapses::handle_arrivals(Block& out) {
  if (model_.is_stepwise) return handle_stepwise(&model::Handler::precedes_firing, out);
  for (Event& event : events_)
    if (event.handler.is_arrival) handle(event, false, out);
}

void Synapses::handle_firing(bool arrivals, Block& out) {
  for (Event& event : events_)
    if (event.handler.is_arrival == arrivals) handle(event, true, out);
}

void Synapses::plan_events() {
  make_.span = group_.span;
  read_what_arrives(network_, group_.on_step, false);
  for (model::Handler& handler : connection().handlers)
    read_what_arrives(network_, handler.body, handler.event == Side::Pre);
  if (model_.is_stepwise) return;
  split_handlers();
  // A GPU reads a column as well as a row.
  if (!network_.options.plain && !network_.options.is_for_device) choose_deferral();
}

}  // namespace nnm::plan
