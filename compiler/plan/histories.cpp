// The recent values that continuous connections with a delay read, in rings with a row for each step.
#include <algorithm>
#include <array>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

void Network::drop_needless_delays() {
  model::Model& model = make.model;
  const auto is_assigned = [&](VariableId variable) { return assigned_.contains(variable); };
  model::Rewriter drop(model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& past = model[id];
    if (past.op != Op::Past) return std::nullopt;
    const ExprId values = past.operands[0];
    const VariableId delay = make.id(past.operands[2]);
    const ExprId first = model[model[delay].group.value()].connection()->first_values.at(delay);
    const bool is_undelayed = model.expressions.constant(first) == 0.0 && !is_assigned(delay);
    const bool is_constant = !model::changes_while_running(model, values) &&
                             std::ranges::none_of(model::mentioned_variables(model, values), is_assigned);
    return is_undelayed || is_constant ? make.element(values, {past.operands[1]}) : id;
  });
  for (const auto& [id, synapses] : synapses_)
    model::for_each_expression(model[id], [&](ExprId& expr) { expr = drop(expr); });
}

ExprId Network::past_value(const model::Expr& past) {
  model::Model& model = make.model;
  const ExprId values = past.operands[0];
  const ExprId neuron = past.operands[1];
  const ExprId delay = past.operands[2];
  const GroupId connection = model[make.id(delay)].group.value();
  auto history = std::ranges::find_if(
      histories_, [&](const History& each) { return each.original == values && each.delay == delay; });
  if (history == histories_.end()) {
    make.span = model[make.id(delay)].span;
    History added{0,
                  connection,
                  values,
                  values,
                  delay,
                  make.global("history", past.type, 2),
                  make.global("newest", Type::Int),
                  make.global("depth", Type::Int),
                  make.global("shortest delay", Type::Int),
                  make.global("history begins", Type::Int),
                  make.span};
    // Otherwise readers need only the rows of earlier steps.
    const ExprId needs_present =
        make.apply(Op::Equal, {make.apply(Op::Min, {added.shortest, steps_remembered(added)}), make.integer(0)});
    added.derived = fresh.add("history for " + model[connection].name, std::array{make.id(added.rows)},
                              Routine::Use::EachStep, needs_present);
    histories_.push_back(added);
    history = histories_.end() - 1;
  }
  const ExprId row = make.apply(Op::Subtract, {history->newest, synapses_.at(connection)->steps_of(delay)});
  const ExprId wrapped = make.apply(
      Op::Select, {make.apply(Op::Less, {row, make.integer(0)}), make.apply(Op::Add, {row, history->depth}), row});
  return make.element(history->rows, {wrapped, neuron});
}

ExprId Network::steps_remembered(const History& history) {
  return make.apply(Op::Subtract, {make.leaf(Op::Step), history.begins});
}

void Network::refuse_idle_past(const History& history, Block& out) {
  const ExprId active = make.model.copies.value().active, earlier = make.global("copies in the last step", Type::Int);
  const ExprId has_past = make.apply(Op::And, {make.apply(Op::Less, {make.integer(0), steps_remembered(history)}),
                                               make.apply(Op::Less, {make.integer(1), history.depth})});
  const model::Statement check =
      make.refuse_unless(make.apply(Op::LessEqual, {active, earlier}), history.span, "idle-copies",
                         "some copies stood still during a short batch, so what this delay holds for them is out of "
                         "date; `reset` the population at either end before they go on");
  append(out, {make.when(has_past, {check}), make.assign(earlier, active)});
}

void Network::restart_histories(GroupId population, Block& out) {
  bool closes_loop = false;
  for (const History& history : histories_) {
    const model::Connection& connection = *make.model[history.connection].connection();
    if (connection.source.population != population && connection.target.population != population) continue;
    append(out, {make.assign(history.begins, make.leaf(Op::Step)), make.assign(history.newest, make.integer(0))});
    append(out, allocate_history(history));
    closes_loop |= fresh.depends_on_itself(history.derived);
  }
  if (closes_loop) forget_derived(out);
}

void Network::define_histories() {
  for (const History& history : histories_) {
    make.span = history.span;
    const ExprId is_start = make.apply(Op::Equal, {steps_remembered(history), make.integer(0)});
    Block reads{make.when(is_start, {}), make.when(history.values, {})};
    Block body;
    fresh.ensure(reads, body);
    body.push_back(make.when(is_start, {make.assign(make.element(history.rows, {make.everything()}), history.values)},
                             {make.assign(make.element(history.rows, {history.newest}), history.values)}));
    fresh.define(history.derived, reads, std::move(body));
  }
}

Block Network::allocate_history(const History& history) {
  const ExprId longest = synapses_.at(history.connection)->extreme_steps(history.delay, model::Reduction::Max);
  const model::Expr& values = make.model[history.values];
  return {make.assign(history.depth, make.apply(Op::Add, {longest, make.integer(1)})),
          make.assign(history.rows,
                      make.fill(make.zero(values.type), std::array{history.depth, make.size_of(values.group())}))};
}

void Network::start_histories(Block& out, std::optional<VariableId> changed_delay) {
  for (const History& history : histories_) {
    if (changed_delay && *changed_delay != make.id(history.delay)) continue;
    make.span = history.span;
    Synapses& synapses = *synapses_.at(history.connection);
    const ExprId longest = synapses.extreme_steps(history.delay, model::Reduction::Max);
    const ExprId is_start = make.apply(Op::Equal, {steps_remembered(history), make.integer(0)});
    out.push_back(make.assign(history.shortest, synapses.extreme_steps(history.delay, model::Reduction::Min)));
    out.push_back(make.when(is_start, allocate_history(history)));
    fresh.expire_timed(out);
    out.push_back(
        make.refuse_unless(make.apply(Op::Less, {longest, history.depth}), history.span, "bad-duration",
                           "once a run has begun, a delayed value cannot be read from further back than at first"));
    if (fresh.depends_on_itself(history.derived))
      out.push_back(make.refuse_unless(make.apply(Op::Less, {make.integer(0), history.shortest}), history.span,
                                       "algebraic-loop",
                                       "this delay is all that breaks a loop of inputs, so it cannot be 0"));
  }
}

}  // namespace nnm::plan
