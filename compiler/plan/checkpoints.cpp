// Where a checkpoint finds the variables that the plan has moved, and the routines around a save and a restore.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/model/traverse.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {
namespace {

/// A checkpoint has room for each copy's neurons, but not for their synapses or delayed values.
void refuse_to_save(Network& network, Span unsaved, Block& settling) {
  const std::string message = "a checkpoint cannot hold each copy's states of synapses, or its delayed values";
  settling.push_back({unsaved, model::Refuse{"not-implemented", message}});
  model::for_each_statement(model::protocol(network.make.model), [&](const model::Statement& statement) {
    if (std::holds_alternative<model::Checkpoint>(statement.node))
      network.diagnostics.error(statement.span, "not-implemented", message)
          .note(unsaved, "this is one")
          .help("keep the weights with `write`");
  });
}

}  // namespace

void Synapses::plan_checkpoints(Block& settling, Block& catching_up, Block& resuming) {
  make_.span = group_.span;
  CheckpointPlan& plan = make_.plan.checkpoint;
  for (const Side side : {Side::Pre, Side::Post})
    for (const auto& [variable, field] : end(side).fields) plan.moved[variable] = {side, make_.id(field)};
  for (const Lazy* lazy : {&lazy_, &end(Side::Pre).lazy}) {
    if (lazy->equations.empty()) continue;
    CheckpointPlan::Lazy& added = plan.lazy.emplace_back(make_.id(lazy->updated));
    for (const model::Equation& equation : lazy->equations) added.fields.push_back(equation.variable);
  }
  if (flush_) plan.caught_up_at[id_] = make_.id(flushed_at_);

  settle(settling);
  catch_up_all(catching_up);
  measure_delays(resuming);
  if (!deferral_) return;
  empty_logs(resuming);
  for (const ExprId step : {deferral_->logged_until, deferral_->oldest_pending})
    resuming.push_back(make_.assign(step, make_.real(0)));
  make_.pass(population(Side::Pre), {make_.assign(deferral_->pending_from, make_.real(0))}, resuming);
}

void Network::resume_histories(Block& out) {
  model::Model& model = make.model;
  model::UniqueNames names;
  Block filling;
  for (const History& history : histories_) {
    // What a bound parameter is made of depends on statements.
    std::set<std::string> sources;
    for (const VariableId read : model::mentioned_variables(model, history.original)) {
      const auto lasting = model.lasting.find(read);
      if (lasting != model.lasting.end() && !lasting->second.usual) sources.insert(lasting->second.name);
    }
    const std::string name =
        fmt::format("{} after {}", fmt::join(sources, ", "), model.lasting.at(make.id(history.delay)).name);
    make.plan.checkpoint.delayed.push_back(
        {names(name), make.id(history.rows), make.id(history.newest), make.id(history.depth), make.id(history.begins)});

    // The model that was saved had no need of this history if the values never changed, or the delay was 0.
    make.span = history.span;
    const ExprId is_missing = make.global("history is missing", Type::Bool);
    out.push_back(make.assign(is_missing, make.apply(Op::Equal, {history.depth, make.integer(0)})));
    out.push_back(make.when(is_missing, allocate_history(history)));
    out.push_back(make.assign(history.shortest,
                              synapses_.at(history.connection)->extreme_steps(history.delay, model::Reduction::Min)));
    Block fill;
    fresh.ensure(history.values, fill);
    fill.push_back(make.assign(make.element(history.rows, {make.everything()}), history.values));
    // One that begins now is filled when it is first read.
    const ExprId has_begun = make.apply(Op::Less, {make.integer(0), steps_remembered(history)});
    filling.push_back(make.when(make.apply(Op::And, {is_missing, has_begun}), std::move(fill)));
    out.push_back(make.refuse_unless(
        make.apply(Op::Less, {synapses_.at(history.connection)->extreme_steps(history.delay, model::Reduction::Max),
                              history.depth}),
        history.span, "bad-file", "the checkpoint does not hold this value as far back as the delay"));
  }
  append(out, std::move(filling));
}

void Network::plan_checkpoints() {
  Block settling;
  Block catching_up;
  Block resuming = make.model.after_restore;
  for (const auto& [id, synapses] : synapses_) synapses->plan_checkpoints(settling, catching_up, resuming);
  // A step that failed may have left some.
  for (const auto& [variable, gathered] : arriving_)
    make.pass(make.model[gathered].group.value(), {make.assign(make.model.value_of(gathered), make.real(0))}, resuming);
  forget_derived(resuming);
  resume_histories(resuming);
  std::optional<Span> unsaved;
  for (const History& history : histories_)
    if (make.model[make.id(history.rows)].varies_by_copy) unsaved = history.span;
  for (const auto& [id, synapses] : synapses_)
    for (const VariableId variable : make.model[id].variables)
      if (make.model[variable].varies_by_copy && make.model.lasting.contains(variable))
        unsaved = make.model[variable].span;
  if (unsaved) refuse_to_save(*this, *unsaved, settling);

  const auto routine = [&](const char* name, Block body) -> std::optional<uint32_t> {
    if (body.empty()) return std::nullopt;
    return make.add_routine(name, std::move(body), Routine::Use::Occasional);
  };
  CheckpointPlan& plan = make.plan.checkpoint;
  plan.settle = routine("settle to save", std::move(settling));
  plan.catch_up = routine("catch up to save", std::move(catching_up));
  plan.resume = routine("resume", std::move(resuming));
  for (const VariableId variable : assigned_)
    plan.assigned[variable] =
        assigned_in_part.contains(variable) ? runtime::Assigned::InPart : runtime::Assigned::Alike;
  for (const auto& [id, synapses] : synapses_) synapses->keep_to_share();
}

}  // namespace nnm::plan
