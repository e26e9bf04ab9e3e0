// Statements see the network as if everything in it were always up to date.
#include <algorithm>

#include "compiler/model/copies.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/queries.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

bool Network::is_read_of_synapses(ExprId id) const {
  // A sum belongs to the synapses being visited unless it is within a read of all of a connection's.
  return model::mentions(make.model, id, {Op::SynapseSum}) &&
         !model::any_own_part(make.model, id, [](const model::Expr& part) { return part.op == Op::SynapseSum; });
}

ExprId Network::read_synapses(ExprId expr, Block& before) {
  model::Model& model = make.model;
  const auto holder = [&](ExprId id) {
    return model[id].op == Op::Over ? synapses_.find(model[id].group()) : synapses_.end();
  };
  model::Rewriter read(model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& part = model[id];
    if (const auto synapses = holder(id); synapses != synapses_.end())
      return synapses->second->read(part.operands[0], false, before, model::spans_copies(model, part));
    if (const auto synapses = may_pick_ && part.op == Op::Subscript ? holder(part.operands[0]) : synapses_.end();
        synapses != synapses_.end())
      return synapses->second->read_picked(id, expr, before);
    // Each copy's neurons may read one another.
    const auto is_of_one_copy = [&](const model::Expr& inner) {
      return inner.op == Op::Over && model::varies_by_copy(model, inner.operands[0]);
    };
    if (model::spans_copies(model, part) && model.expressions.contains(part.operands[0], is_of_one_copy))
      return store_in_field(*this, id, before);
    if (part.op != Op::Reduce || part.number >= 0) return std::nullopt;
    const model::Reduction reduction = model[part.site()].reduction;
    const auto synapses = holder(part.operands[0]);
    if (synapses == synapses_.end() || reduction == model::Reduction::Argmin || reduction == model::Reduction::Argmax)
      return std::nullopt;
    const model::Expr& over = model[part.operands[0]];
    const auto reduce = [&](ExprId values) { return model.expressions.rebuild(id, {&values, 1}); };
    return synapses->second->read_reduced(over.operands[0], reduction, reduce, before,
                                          model::spans_copies(model, over));
  });
  const Span span = make.span;
  const ExprId result = synapses_.empty() && !model.copies ? expr : read(expr);
  make.span = span;
  fresh.ensure(result, before);
  return result;
}

void Network::prepare_for_change(VariableId variable, Block& out) {
  for (Synapses* synapses : waiting_readers_[variable]) synapses->prepare_for_change(out);
}

void Network::add_assignment(const model::Assign& assign, Block& out) {
  model::Model& model = make.model;
  const VariableId variable = model::assigned_variable(model, assign.target);
  const Span span = make.span;
  const auto group = model[variable].group;
  const auto holder = group && model[assign.target].op != Op::Own ? synapses_.find(*group) : synapses_.end();
  if (model[variable].role != model::Variable::Role::Internal && model[assign.target].op != Op::Own)
    prepare_for_change(variable, out);
  make.span = span;
  if (holder == synapses_.end()) {
    const ExprId value = read_synapses(assign.value, out);
    out.push_back({span, model::Assign{read_synapses(assign.target, out), value}});
    return;
  }
  holder->second->write(assign, out);
  if (std::ranges::find(histories_, model.value_of(variable), &History::delay) == histories_.end()) return;
  delay_changes_.emplace_back(make.add_routine("change delays", {}, Routine::Use::Occasional), variable);
  out.push_back(make.invoke(delay_changes_.back().first));
}

void Network::add_run(const model::Run& run, Block& out) {
  const ExprId steps = read_synapses(run.steps, out);
  Block test;
  const auto until = run.until ? std::optional(read_synapses(*run.until, test)) : std::nullopt;
  // With nothing for the scheduler to do, a single step is just its routine.
  if (make.plan.steps_by_itself && !until && make.model.expressions.constant(steps) == 1.0)
    return out.push_back(make.invoke(before_step_));
  if (test.empty()) return out.push_back({make.span, model::Run{steps, until}});
  const ExprId limit = make.global("steps", Type::Int);
  out.push_back(make.assign(limit, steps));
  test.insert(test.begin(), {make.span, model::Run{make.integer(1)}});
  test.push_back(make.when(until.value(), {{make.span, model::Break{}}}));
  append(out, make.count(make.global("step", Type::Int), limit, std::move(test)));
}

void Network::add_statement(model::Statement statement, Block& out) {
  make.span = statement.span;
  if (const auto* assign = std::get_if<model::Assign>(&statement.node)) return add_assignment(*assign, out);
  if (const auto* run = std::get_if<model::Run>(&statement.node)) return add_run(*run, out);
  if (const auto* clear = std::get_if<model::ClearSpikes>(&statement.node)) {
    PopulationPlan& plan = plan_.populations.at(clear->group);
    plan.is_cleared = true;
    const Block code{make.perform(Request{runtime::NetworkService::ClearSpikes, clear->group})};
    resets_.emplace_back(make.add_routine("clear spikes", code, Routine::Use::Occasional), clear->group);
    return out.push_back(make.invoke(resets_.back().first));
  }
  const auto rewrite_block = [&](Block& block) {
    for (model::Statement& inner : std::exchange(block, {})) add_statement(std::move(inner), block);
    make.span = statement.span;
  };
  if (auto* branch = std::get_if<model::If>(&statement.node)) {
    branch->condition = read_synapses(branch->condition, out);
    rewrite_block(branch->if_true);
    rewrite_block(branch->if_false);
  } else if (auto* loop = std::get_if<model::Loop>(&statement.node)) {
    Block test;
    loop->condition = read_synapses(loop->condition, test);
    rewrite_block(loop->body);
    rewrite_block(loop->next);
    if (!test.empty()) {
      test.push_back(make.when(std::exchange(loop->condition, make.boolean(true)), {}, {{make.span, model::Break{}}}));
      loop->body.insert(loop->body.begin(), test.begin(), test.end());
    }
  } else if (auto* each = std::get_if<model::Each>(&statement.node)) {
    for (const VariableId variable : model::assigned_variables(make.model, each->body))
      prepare_for_change(variable, out);
    if (each->indices) each->indices = read_synapses(*each->indices, out);
    snapshot(each->body, out, Copied::All);
    if (synapses_.contains(each->group)) return synapses_.at(each->group)->run_for_each(each->body, out);
  } else if (auto* record = std::get_if<model::RecordValues>(&statement.node)) {
    Block sample;
    record->value = read_synapses(record->value, sample);
    record->interval = read_synapses(record->interval, out);
    if (!sample.empty())
      make.plan.before_samples[record->name] =
          make.add_routine("prepare " + record->name, std::move(sample), Routine::Use::Occasional);
  } else if (auto* call = std::get_if<model::Call>(&statement.node)) {
    // A procedure borrows a plain array, but these may change while it runs.
    for (ExprId& argument : call->arguments) {
      const ExprId read = read_synapses(argument, out);
      const bool is_view = read != argument && make.model[read].op == Op::Read && make.model[read].rank > 0;
      argument = is_view ? make.element(read, {make.everything()}) : read;
    }
  } else {
    model::for_each_expression(statement, [&](ExprId& expr) { expr = read_synapses(expr, out); });
  }
  out.push_back(std::move(statement));
}

void Network::rewrite_protocol() {
  model::Model& model = make.model;
  const auto is_idle = [&](const auto& entry) {
    const model::Population& population = *model[entry.first].population();
    return !population.firing && !population.replay && !population.cable && entry.second.step.empty() &&
           entry.second.ports.empty() && entry.second.prepare_arrays.empty() && entry.second.prepare_shared.empty();
  };
  may_pick_ = !first_learning;
  const bool records = has_statement<model::RecordValues, model::RecordSpikes>(model::protocol(model));
  make.plan.steps_by_itself = !lockstep_.empty() && !records && arriving_.empty() && make.plan.taps.empty() &&
                              std::ranges::all_of(plan_.populations, is_idle);
  // What ranks have gathered lasts for one of the file's statements, so its preparations must be part of it.
  const bool is_divided =
      std::ranges::any_of(make.plan.layouts, [](const auto& entry) { return entry.second.share.has_value(); });
  for (const auto& [id, synapses] : synapses_)
    for (const VariableId variable : synapses->read_by_waiting_updates())
      waiting_readers_[variable].push_back(synapses.get());
  model::for_each_protocol(model, [&](Block& block) {
    for (model::Statement& statement : std::exchange(block, {})) {
      Block parts;
      add_statement(std::move(statement), parts);
      if (is_divided && &block == &model.statements && parts.size() > 1)
        parts = {make.when(make.boolean(true), std::move(parts))};
      append(block, std::move(parts));
    }
  });
  for (model::Statement& statement : std::exchange(model.initialise, {})) {
    const auto holds_code = [&](const model::Expr& part) {
      return part.op == Op::Over && synapses_.contains(part.group());
    };
    make.span = statement.span;
    model::for_each_expression(statement, [&](ExprId& expr) {
      if (model.expressions.contains(expr, holds_code)) expr = read_synapses(expr, model.initialise);
    });
    model.initialise.push_back(std::move(statement));
  }
  // A weight that is not finite must not go unnoticed because nothing read it.
  for (const auto& [id, synapses] : synapses_) synapses->settle(model.statements);
}

}  // namespace nnm::plan
