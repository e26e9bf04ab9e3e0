// Firing within the routine of a step, so that the whole step can be done again, and differentiated.
#include <algorithm>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/keyed_draws.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {
namespace {

void fire(Composer& make, GroupId id, model::Population& population, Block& out) {
  model::Model& model = make.model;
  model::Firing firing = std::move(population.firing.value());
  const ExprId count = model.value_of(population.spike_count), before = make.local("count", Type::Int);
  const ExprId fired = make.field(id, "fired", Type::Real), slope = make.field(id, "surrogate", Type::Real);
  const ExprId fires = make.local("fires", Type::Bool);
  make.pass(id, {make.assign(slope, make.apply(Op::Surrogate, {make.real(0), firing.surrogate.value()}))}, out);
  Block code = std::move(firing.before_test);
  append(code, {make.assign(before, count), make.assign(fires, firing.condition)});
  append(code, std::move(firing.after_test));
  const ExprId number = firing.rate ? make.apply(Op::Subtract, {count, before}) : fires;
  append(code, {make.when(fires, std::move(firing.on_spike)), make.assign(fired, make.as_real(number))});
  make.pass(id, std::move(code), out);
  make.pass(id, {make.assign(model.value_of(population.spikes.value()), make.apply(Op::Surrogate, {fired, slope}))},
            out);

  // The population's own kernel only announces them, for recordings.
  const ExprId announced = make.field(id, "announced", Type::Int);
  population.spike_count = make.id(announced);
  ExprId has_fired = make.apply(Op::Less, {make.real(0), fired});
  // That kernel takes all the copies as one population, idle ones too.
  if (model.copies) {
    const ExprId at_work = make.apply(Op::Multiply, {model.copies->active, make.size_of(id)});
    has_fired = make.apply(Op::And, {has_fired, make.apply(Op::Less, {make.leaf(Op::Index), at_work})});
  }
  const ExprId whole = firing.rate ? make.whole(fired, "a number of spikes") : make.integer(1);
  population.firing = {.span = firing.span,
                       .condition = has_fired,
                       .on_spike = {make.assign(announced, make.apply(Op::Add, {announced, whole}))},
                       .rate = firing.rate ? std::optional(make.real(0)) : std::nullopt};
}

/// Has `update` follow any change to the times of a `Replay`, before a step can be taken. It is kept out of the step,
/// as all that a step assigns is taped many times.
void follow_changes(Composer& make, ExprId times, const Block& update) {
  model::Model& model = make.model;
  const ExprId has_changed = make.global("times have changed", Type::Bool);
  Block body = update;
  body.push_back(make.assign(has_changed, make.boolean(false)));
  const model::Statement guarded = make.when(has_changed, std::move(body));
  model::for_each_protocol(model, [&](Block& block) {
    bool changes = false;
    model::expand_statements(block, [&](const model::Statement& statement, Block& expanded) {
      if (std::holds_alternative<model::Run>(statement.node)) expanded.push_back(guarded);
      expanded.push_back(statement);
      const auto* assign = std::get_if<model::Assign>(&statement.node);
      if (assign == nullptr || model::assigned_variable(model, assign->target) != make.id(times)) return;
      expanded.push_back(make.assign(has_changed, make.boolean(true)));
      changes = true;
    });
    // A host may take steps next.
    if (changes) block.push_back(guarded);
  });
  append(model.initialise, update);
}

/// Appends to `at_start` the check that no spike was due before the first step of a run.
void replay(Composer& make, GroupId id, model::Population& population, Block& at_start, Block& out) {
  model::Model& model = make.model;
  const ExprId times = model.value_of(population.replay.value().times),
               indices = model.value_of(population.replay.value().indices);
  const ExprId order = make.global("order of spikes", Type::Int, 1), next = make.global("replayed", Type::Int);
  const ExprId sorted =
      model.expressions.intern({.op = Op::Compute,
                                .type = Type::Int,
                                .rank = 1,
                                .id = static_cast<int64_t>(model.add(model::Site{make.span, "argsort"})),
                                .number = static_cast<double>(model::ArrayFunction::Argsort),
                                .operands = {times, make.real(0)}});
  const ExprId place = make.element(order, {next});
  const ExprId is_due = make.apply(
      Op::And, {make.apply(Op::Less, {next, extent_of(model, order)}),
                make.apply(Op::LessEqual,
                           {make.steps(make.element(times, {place}), "the time of a spike"), make.leaf(Op::Step)})});
  const auto for_each_due = [&](Block body) -> model::Statement {
    return {make.span,
            model::Loop{is_due, std::move(body), {make.assign(next, make.apply(Op::Add, {next, make.integer(1)}))}}};
  };
  const Block rewind{make.assign(order, sorted), make.assign(next, make.integer(0))};
  follow_changes(make, times, rewind);
  append(model.after_restore, rewind);
  model.after_restore.push_back(for_each_due({}));

  at_start.push_back(make.refuse_unless(make.apply(Op::Not, {is_due}), make.span, "not-implemented",
                                        "in a model that learns through time or has copies, the spikes of a `Replay` "
                                        "must come after the start of a run"));
  const ExprId spikes = make.over(id, model.value_of(population.spikes.value()));
  const ExprId has_indices = make.apply(Op::Less, {make.integer(0), extent_of(model, indices)});
  const ExprId neuron = make.global("neuron", Type::Int), fired = make.element(spikes, {neuron});
  append(out, {make.assign(spikes, make.real(0)),
               for_each_due({make.assign(neuron, make.integer(0)),
                             make.when(has_indices, {make.assign(neuron, make.element(indices, {place}))}),
                             make.refuse_unless(make.apply(Op::Less, {neuron, make.size_of(id)}), make.span,
                                                "out-of-bounds", "the index of a spike is outside this population"),
                             make.assign(fired, make.apply(Op::Add, {fired, make.real(1)}))})});

  // Handlers see the spike counted, which the runtime would do too late.
  const ExprId own = model.value_of(population.spikes.value()), count = model.value_of(population.spike_count);
  const ExprId whole = make.whole(own, "a number of spikes");
  make.pass(
      id,
      {make.when(make.apply(Op::Less, {make.real(0), own}),
                 {make.assign(count, make.apply(Op::Add, {count, whole})),
                  make.assign(model.value_of(population.last_spike), model.expressions.intern({.op = Op::Time}))})},
      out);
  population.spike_count = make.id(make.field(id, "announced", Type::Int));
}

/// The loop of a handler that takes the spikes of a step one by one. Its counter is no local, unlike the user's.
model::Loop* find_rounds(const model::Model& model, Block& body) {
  auto* loop = body.size() == 2 ? std::get_if<model::Loop>(&body.back().node) : nullptr;
  if (loop == nullptr) return nullptr;
  const auto* start = std::get_if<model::Assign>(&body.front().node);
  const bool is_shared = start != nullptr && model[start->target].op == Op::Read &&
                         model[model[start->target].variable()].role != model::Variable::Role::Local;
  return is_shared ? loop : nullptr;
}

/// Holds wherever a test of what synapses read from their neurons holds for one of them. It visits no synapse.
ExprId may_hold_for_any(Composer& make, ExprId test) {
  model::Model& model = make.model;
  const ExprId for_all = model::Rewriter(model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& part = model[id];
    if (part.op != Op::Subscript) return std::nullopt;
    const ExprId array = part.operands[0], first = part.operands[1];
    return model::varies_by_element(model, first) ? array : make.element(array, {first});
  })(test);
  return make.apply(Op::Less, {make.real(0), make.reduce(model::Reduction::Sum, make.as_real(for_all))});
}

}  // namespace

void Synapses::handle_stepwise(const std::function<bool(const model::Handler&)>& is_due, Block& out) {
  for (const model::Handler& handler : connection().handlers) {
    if (!is_due(handler)) continue;
    make_.span = handler.span;
    Block body = handler.body;
    const auto visit = [&](Block code, Block& into) {
      network_.snapshot(code, into, Copied::None);
      run_block({}, std::move(code), into);
    };
    model::Loop* rounds = find_rounds(model_, body);
    if (rounds == nullptr) {
      visit(std::move(body), out);
      continue;
    }
    if (rounds->body.empty()) continue;
    // Only a loop around a pass can be undone, however often it repeats. A routine hides it from the draws.
    key_draws(model_, rounds->body, std::get<model::Assign>(body.front().node).target);
    Block round;
    visit(std::move(rounds->body), round);
    rounds->body = {make_.invoke(make_.add_routine("spikes of " + group_.name, std::move(round)))};
    rounds->condition = may_hold_for_any(make_, rounds->condition);
    network_.fresh.ensure(rounds->condition, out);
    append(out, std::move(body));
  }
}

void Network::fire_stepwise(Block& out) {
  model::Model& model = make.model;
  for (auto& [id, plan] : plan_.populations) {
    auto& population = std::get<model::Population>(model[id].kind);
    make.span = model[id].span;
    if (!population.patch) make.pass(id, std::exchange(plan.step, {}), out);
    if (population.firing) fire(make, id, population, out);
    if (population.replay) replay(make, id, population, at_start_, out);
    make.pass(id, population.after_firing, out);
  }
  for (const bool are_arrivals : {true, false})
    for (const auto& [id, synapses] : synapses_)
      synapses->handle_stepwise(
          [&](const model::Handler& handler) { return !handler.precedes_firing && handler.is_arrival == are_arrivals; },
          out);
  for (const auto& [id, plan] : plan_.populations) make.pass(id, collection(id), out);
}

}  // namespace nnm::plan
