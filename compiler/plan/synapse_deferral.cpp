// Synapses lie in rows by source, so a target's spike would touch one cache line in each of many rows. Instead each
// target logs its spikes, and a row applies those that it has not seen when it is next visited. They are applied in the
// same order and from the same values whenever that is, so reading the weights changes no result.
#include <algorithm>
#include <array>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {
namespace {

/// The spikes that a target remembers. The last place only ever holds one that every row has seen.
constexpr int64_t log_length = 16;
/// Few synapses have more than this many waiting, so those get code of their own, outside any loop.
constexpr int64_t usual_backlog = 2;
/// The rows of a matrix with fewer targets cannot fill vectors, while its columns can, and waste little of the cache.
constexpr int64_t fewest_targets = 8;

}  // namespace

std::optional<Span> Synapses::obstacle_to_deferral(const model::Handler& handler, const Block& effect) {
  if (!connection().flows.empty()) return connection().flows.front().span;
  for (const model::Statement& statement : group_.on_step)
    if (!is_occasional(statement)) return statement.span;
  if (!group_.equations.empty()) return group_.equations.front().span;
  if (model_[connection().delay].varies_by_element) return model_[connection().delay].span;
  // The log has room for one spike of a target in each step.
  const model::Population& targets = *model_[population(Side::Post)].population();
  if (layout_.rows != Side::Pre || !targets.firing) return group_.span;
  if (targets.firing->rate) return targets.firing->span;
  for (const Event& event : events_) {
    if (event.handler.event == Side::Post && (&event.handler != &handler || handler.wait || handler.is_arrival))
      return event.handler.span;
    if (model::mentions(model_, event.handler.body, {Op::SynapseSum})) return event.handler.span;
  }
  const End& sources = end(Side::Pre);
  const auto is_unknown_later = [&](const model::Expr& part) {
    if (part.op == Op::Own && sources.fields.contains(part.variable())) return !sources.stepped.empty();
    return part.op == Op::Draw || part.op == Op::Past ||
           (part.op == Op::Over && model::changes_while_running(model_, part.operands[0])) ||
           (part.op == Op::Read && model_[part.variable()].role == model::Variable::Role::Internal);
  };
  std::optional<Span> obstacle;
  model::for_each_statement(effect, [&](const model::Statement& statement) {
    if (std::holds_alternative<model::Refuse>(statement.node)) obstacle = statement.span;
    const bool sends = std::holds_alternative<model::Send>(statement.node);
    for (const ExprId root : model::expressions_of(statement))
      if (sends || model_.expressions.contains(root, is_unknown_later)) obstacle = statement.span;
  });
  return obstacle;
}

void Synapses::choose_deferral() {
  const auto event = std::ranges::find(events_, Side::Post, [](const Event& each) { return each.handler.event; });
  if (event == events_.end() || event->handler.body.empty()) return;
  Deferral deferral{.effect = event->handler.body, .step = make_.local("step of spike", Type::Real, true)};
  deferral.columns.emplace_back(deferral.step, make_.now());
  // What the effect reads of the target, or of the time, is logged with the spike.
  model::Rewriter log(model_, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& expr = model_[id];
    std::optional<ExprId> value;
    if (expr.op == Op::Over) return id;
    if (id == make_.now()) return deferral.step;
    if (expr.op == Op::Time || expr.op == Op::Step) value = id;
    if (expr.op == Op::Own && end(Side::Post).fields.contains(expr.variable()))
      value = end(Side::Post).fields[expr.variable()];
    if (expr.op == Op::Subscript && expr.operands.size() == 2 && model_[expr.operands[0]].op == Op::Over &&
        model_[expr.operands[1]].op == Op::Post && model_[expr.site()].subject.empty() &&
        model::changes_while_running(model_, id))
      value = model_[expr.operands[0]].operands[0];
    if (!value) return std::nullopt;
    return deferral.columns.emplace_back(make_.local("logged", expr.type, true), *value).first;
  });
  log(deferral.effect);
  if (const auto obstacle = obstacle_to_deferral(event->handler, deferral.effect)) {
    if (layout_.rows == Side::Pre)
      note("slow", "`on post` visits each synapse of the target as it fires, because of", obstacle);
    return;
  }
  std::string choice = "waits until the source's row is next visited";
  deferral.pays = make_.boolean(true);
  if (connection().is_matrix) {
    choice += ", if there are " + std::to_string(fewest_targets) + " targets or more";
    deferral.pays = make_.apply(Op::LessEqual, {make_.integer(fewest_targets), connection().target.count});
  }
  note("on post", std::move(choice));
  model::for_each_expression(deferral.effect, [&](ExprId& expr) { expr = from_ends(expr, deferral.step); });
  if (mentions_lazy(deferral.effect)) {
    Block effect = catch_up(lazy_, deferral.step);
    append(effect, std::move(deferral.effect));
    deferral.effect = std::move(effect);
  }

  for (const auto& [local, value] : deferral.columns)
    deferral.logs.push_back(make_.global("log", model_[local].type, 2));
  deferral.pending_from = make_.field(population(Side::Pre), "pending from", Type::Real, true);
  deferral.logged_until = make_.global("logged until", Type::Real);
  deferral.oldest_pending = make_.global("oldest pending", Type::Real);
  deferral_ = std::move(deferral);
  empty_logs(setup_);

  const ExprId source = make_.global("source", Type::Int);
  const ExprId horizon = deferral_->oldest_pending;
  Block row;
  settle_source(source, row);
  const ExprId is_behind =
      make_.apply(Op::Less, {make_.at(population(Side::Pre), deferral_->pending_from, source), horizon});
  deferral_->settle = make_.add_routine(
      "settle " + group_.name,
      make_.count(source, make_.size_of(population(Side::Pre)), {make_.when(is_behind, std::move(row))}));
}

void Synapses::empty_logs(Block& out) {
  for (const ExprId log : deferral_.value().logs) {
    const Type type = model_[log].type;
    const ExprId never = type == Type::Real ? make_.real(-1) : make_.zero(type);
    out.push_back(make_.assign(
        log, make_.fill(never, std::array{make_.integer(log_length), make_.size_of(population(Side::Post))})));
  }
}

ExprId Synapses::first_unlogged_step() { return make_.apply(Op::Add, {deferral_.value().logged_until, make_.real(1)}); }

Block Synapses::replay() {
  const Deferral& deferral = deferral_.value();
  const ExprId target = make_.leaf(Op::Post);
  const ExprId from = make_.at(population(Side::Pre), deferral.pending_from, make_.leaf(Op::Pre));
  // These loads come first, so that they wait for memory together.
  Block first;
  std::map<ExprId, ExprId> loaded;
  for (int64_t age = 0; age < usual_backlog; ++age) {
    const ExprId step = make_.element(deferral.logs[0], {make_.integer(age), target});
    first.push_back(make_.assign(loaded[step] = make_.local("logged step", Type::Real, true), step));
  }
  const auto logged = [&](size_t column, ExprId age) {
    const ExprId entry = make_.element(deferral.logs[column], {age, target});
    return loaded.contains(entry) ? loaded[entry] : entry;
  };
  const auto is_waiting = [&](ExprId age) { return make_.apply(Op::LessEqual, {from, logged(0, age)}); };
  const auto apply = [&](ExprId age) {
    Block code;
    for (size_t column = 0; column < deferral.logs.size(); ++column)
      code.push_back(make_.assign(deferral.columns[column].first, logged(column, age)));
    append(code, deferral.effect);
    return code;
  };

  const ExprId age = make_.local("age", Type::Int);
  const ExprId usual = make_.integer(usual_backlog);
  const ExprId older = make_.apply(Op::Add, {age, make_.integer(1)});
  Block code{
      make_.when(is_waiting(usual),
                 {make_.assign(age, usual),
                  {make_.span, model::Loop{is_waiting(older), {make_.assign(age, older)}}},
                  {make_.span, model::Loop{make_.apply(Op::LessEqual, {usual, age}),
                                           apply(age),
                                           {make_.assign(age, make_.apply(Op::Subtract, {age, make_.integer(1)}))}}}})};
  for (int64_t each = usual_backlog; each-- > 0;) {
    // Only where all those are waiting is it worth looking further back.
    Block own = each + 1 == usual_backlog ? std::exchange(code, {}) : Block{};
    append(own, apply(make_.integer(each)));
    code.push_back(make_.when(is_waiting(make_.integer(each)), std::move(own)));
  }
  append(first, std::move(code));
  return first;
}

void Synapses::settle_row(ExprId source, Block& out) {
  emit({.domain = {Domain::Kind::OfNeuron, Side::Pre, source}, .body = replay()}, out);
}

void Synapses::settle_source(ExprId source, Block& out) {
  settle_row(source, out);
  make_.pass(population(Side::Pre), {make_.assign(deferral_.value().pending_from, first_unlogged_step())}, out, source);
}

void Synapses::note_all_settled(Block& out) {
  const ExprId next = first_unlogged_step();
  out.push_back(make_.assign(deferral_->oldest_pending, next));
  make_.pass(population(Side::Pre), {make_.assign(deferral_->pending_from, next)}, out);
}

void Synapses::settle(Block& out) {
  if (!deferral_) return;
  const ExprId next = first_unlogged_step();
  out.push_back(make_.when(make_.apply(Op::Less, {deferral_->oldest_pending, next}),
                           {make_.assign(deferral_->oldest_pending, next), make_.invoke(deferral_->settle)}));
}

void Synapses::make_room_in_log(ExprId target, Block& out) {
  const Deferral& deferral = deferral_.value();
  const auto step_at = [&](int64_t age) { return make_.element(deferral.logs[0], {make_.integer(age), target}); };
  // Before a spike drops out of the log, the rows that are far behind catch up.
  out.push_back(
      make_.when(make_.apply(Op::LessEqual, {deferral.oldest_pending, step_at(log_length - 2)}),
                 {make_.assign(deferral.oldest_pending, make_.apply(Op::Add, {step_at(log_length / 2), make_.real(1)})),
                  make_.invoke(deferral.settle)}));
}

void Synapses::log_spike(ExprId target, Block& out) {
  const Deferral& deferral = deferral_.value();
  Block values;
  for (const auto& [local, value] : deferral.columns)
    values.push_back(make_.assign(local, make_.at(population(Side::Post), value, target)));
  network_.fresh.ensure(values, out);
  for (size_t column = 0; column < deferral.logs.size(); ++column) {
    const auto place = [&](int64_t age) { return make_.element(deferral.logs[column], {make_.integer(age), target}); };
    for (int64_t age = log_length - 1; age > 0; --age) out.push_back(make_.assign(place(age), place(age - 1)));
    out.push_back(make_.assign(place(0), std::get<model::Assign>(values[column].node).value));
  }
}

}  // namespace nnm::plan
