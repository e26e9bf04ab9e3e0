// Passes over synapses. A handler runs statement by statement on all of them together, so it is cut wherever a sum
// must see the statements before it.
#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/placement.h"
#include "compiler/plan/queries.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

using Role = model::Variable::Role;

bool Synapses::is_uniform(ExprId expr) const {
  return !model::varies_by_element(model_, expr) && !model_.expressions.contains(expr, [&](const model::Expr& part) {
    return part.op == Op::SynapseSum || may_vary_by_copy(model_, part);
  });
}

bool Synapses::is_occasional(const model::Statement& statement) const {
  const auto* branch = std::get_if<model::If>(&statement.node);
  if (branch == nullptr || !is_uniform(branch->condition)) return false;
  const auto is_idle = [](const Block& block) {
    return std::ranges::all_of(
        block, [](const model::Statement& each) { return std::holds_alternative<model::Refuse>(each.node); });
  };
  return is_idle(branch->if_false) &&
         (is_idle(branch->if_true) || model::mentions(model_, branch->condition, {Op::Step}));
}

bool Synapses::mentions_lazy(const Block& block) const {
  const std::vector<VariableId> mentioned = model::mentioned_variables(model_, block);
  return std::ranges::any_of(lazy_.equations, [&](const model::Equation& lazy) {
    return std::ranges::binary_search(mentioned, lazy.variable);
  });
}

bool Synapses::is_stored_in_order() { return layout_.rows == Side::Post && connection().rule != model::Rule::Pairs; }

ExprId Synapses::place() {
  const auto position = [&](Side side) {
    const model::Selection& selection = end_of(connection(), side);
    const ExprId offset = make_.apply(Op::Subtract, {make_.leaf(leaf_of(side)), selection.start});
    return selection.is_contiguous ? offset : make_.apply(Op::FloorDivide, {offset, selection.stride});
  };
  if (is_stored_in_order())
    return layout_.share ? make_.apply(Op::Add, {layout_.share->earlier, make_.leaf(Op::Index)})
                         : make_.leaf(Op::Index);
  if (connection().is_matrix)
    return make_.apply(
        Op::Add, {make_.apply(Op::Multiply, {position(Side::Post), connection().source.count}), position(Side::Pre)});
  if (!layout_.places) layout_.places = make_.id(make_.field(id_, "place", Type::Int));
  return model_.value_of(*layout_.places);
}

void Synapses::for_spikes(uint32_t tap, ExprId neuron, Block each, Block& out) {
  if (rounds_) {
    const ExprId seen = make_.element(rounds_->seen, {neuron});
    out.push_back(make_.perform(ForSpikes{tap, make_.id(neuron), {make_.assign(seen, make_.integer(0))}}));
    each = {make_.when(make_.apply(Op::Equal, {seen, rounds_->present}), std::move(each)),
            make_.assign(seen, make_.apply(Op::Add, {seen, make_.integer(1)})),
            make_.assign(rounds_->count, make_.apply(Op::Max, {rounds_->count, seen}))};
  }
  out.push_back(make_.perform(ForSpikes{tap, make_.id(neuron), std::move(each)}));
}

void Synapses::emit(SynapsePass pass, Block& out) {
  pass.group = id_;
  const Domain domain = pass.domain;
  if (domain.kind == Domain::Kind::OfNeuron && domain.side != layout_.rows) layout_.needs_columns = true;
  // A GPU has no queue, and finds the synapses that are due by their sources.
  if (domain.kind == Domain::Kind::Queued && network_.options.is_for_device && layout_.rows != Side::Pre)
    layout_.needs_columns = true;
  std::vector<ExprId*> others;
  for (Scatter& scatter : pass.scatters) others.push_back(&scatter.value);
  if (pass.exported) others.push_back(&pass.exported->value);
  if (domain.kind != Domain::Kind::Queued)
    make_.hoist_invariants(pass.body, others, domain.kind == Domain::Kind::All ? layout_.rows : domain.side,
                           pass.invariants);
  model::Statement run = make_.perform(std::move(pass));
  domain.tap ? for_spikes(*domain.tap, domain.neuron, {std::move(run)}, out) : out.push_back(std::move(run));
}

void Synapses::sum(ExprId value, Side side, VariableId destination, const Domain& domain, Block& out) {
  settle(out);
  value = compute_sums(present_value(value), {}, out);
  const bool is_one_neurons = domain.kind == Domain::Kind::OfNeuron && domain.side == side;
  const auto is_promoted = [&](VariableId variable) { return promoted_.contains(variable); };
  if (domain.kind != Domain::Kind::All && !is_one_neurons &&
      std::ranges::any_of(model::mentioned_variables(model_, value), is_promoted))
    network_.diagnostics
        .error(make_.span, "misplaced",
               "this handler sums one of its own `let`s or `var`s over synapses that it does not run for")
        .help("keep the value in a `state`");
  emit({.domain = is_one_neurons ? domain : Domain{}, .scatters = {{value, side, destination, true}}}, out);
  // Any code may read an input, while the other sums are read only by the synapses of the same target.
  if (layout_.share && network_.fresh.is_derived(destination))
    out.push_back(make_.perform(RankRequest{runtime::RankService::Spread, population(side), {destination}}));
}

ExprId Synapses::compute_sums(ExprId expr, const Domain& domain, Block& out) {
  return model::Rewriter(model_, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& part = model_[id];
    if (part.op != Op::SynapseSum) return std::nullopt;
    const auto side = static_cast<Side>(part.number);
    const ExprId total = make_.field(population(side), "sum", Type::Real);
    sum(part.operands[0], side, make_.id(total), domain, out);
    return make_.over(population(side), total);
  })(expr);
}

void Synapses::change(const Domain& domain, Block body, Block& out) {
  if (body.empty()) return;
  SynapsePass pass{.domain = domain};
  // Nothing waits where `on post` runs at once.
  if (deferral_ && (domain.kind != Domain::Kind::OfNeuron || domain.side == Side::Pre)) pass.body = replay();
  if (mentions_lazy(body)) append(pass.body, catch_up(lazy_, make_.now()));
  model::expand_statements(body, [&](model::Statement statement, Block& expanded) {
    const auto* send = std::get_if<model::Send>(&statement.node);
    if (send == nullptr) return expanded.push_back(std::move(statement));
    const VariableId destination = network_.arriving(send->variable);
    auto scatter = std::ranges::find_if(
        pass.scatters, [&](const Scatter& each) { return each.destination == destination && each.side == send->side; });
    if (scatter == pass.scatters.end() || send->segment) {
      scatter = pass.scatters.insert(pass.scatters.end(), {make_.local("sent", Type::Real), send->side, destination});
      pass.body.push_back(make_.assign(scatter->value, make_.real(0)));
    }
    if (send->segment) {
      scatter->segment = make_.local("segment", Type::Int);
      pass.body.push_back(make_.assign(*scatter->segment, make_.integer(0)));
      expanded.push_back(make_.assign(*scatter->segment, *send->segment));
    }
    expanded.push_back(
        {statement.span, model::Assign{scatter->value, make_.apply(Op::Add, {scatter->value, send->value})}});
  });
  append(pass.body, std::move(body));
  emit(std::move(pass), out);
  if (deferral_ && domain.kind == Domain::Kind::All) note_all_settled(out);
}

Block Synapses::promote_locals(Block block) {
  std::set<VariableId> uniform;
  for (const VariableId variable : model::assigned_variables(model_, block))
    if (model_[variable].role == Role::Local) uniform.insert(variable);
  const std::set<VariableId> locals = uniform;
  const auto is_alike = [&](ExprId expr) {
    return depends_only_on_end(model_, expr, Side::Pre, uniform) &&
           depends_only_on_end(model_, expr, Side::Post, uniform);
  };
  const std::function<bool(const Block&, bool)> prune = [&](const Block& statements, bool alike) {
    bool leaves_alike = true;
    for (const model::Statement& statement : statements) {
      if (const auto* assign = std::get_if<model::Assign>(&statement.node)) {
        if (!alike || !is_alike(assign->value)) uniform.erase(model_[assign->target].variable());
      } else if (const auto* branch = std::get_if<model::If>(&statement.node)) {
        for (const Block* body : {&branch->if_true, &branch->if_false})
          leaves_alike &= prune(*body, alike && is_alike(branch->condition));
      } else if (const auto* loop = std::get_if<model::Loop>(&statement.node)) {
        const bool repeats_alike = alike && is_alike(loop->condition) && prune(loop->body, alike);
        for (const Block* body : {&loop->body, &loop->next}) prune(*body, repeats_alike);
      } else if (is_jump(statement)) {
        leaves_alike &= alike;
      }
    }
    return leaves_alike;
  };
  for (size_t before = SIZE_MAX; before != uniform.size(); prune(block, true)) before = uniform.size();

  std::map<ExprId, ExprId> promoted;
  for (const VariableId local : locals) {
    const model::Variable& old = model_[local];
    promoted.emplace(model_.value_of(local), uniform.contains(local)
                                                 ? make_.global(old.name, old.type)
                                                 : make_.field(id_, old.name, old.type, old.is_time));
  }
  for (const auto& [local, kept] : promoted)
    if (model_[kept].op == Op::Own) promoted_.insert(make_.id(kept));
  model::Rewriter rename(model_,
                         [&](ExprId id) { return promoted.contains(id) ? std::optional(promoted[id]) : std::nullopt; });
  model::for_each_expression(block, [&](ExprId& expr) { expr = rename(expr); });
  return block;
}

void Synapses::run_block(const Domain& domain, Block body, Block& out) {
  const bool has_sums = model::mentions(model_, body, {Op::SynapseSum});
  const auto is_of_local = [&](const model::Statement& statement) { return assigns_local(model_, statement); };
  if (has_sums) return lift(domain, promote_locals(std::move(body)), out);
  if (domain.kind != Domain::Kind::All || std::ranges::any_of(body, is_of_local))
    return change(domain, std::move(body), out);
  // A branch that all synapses take alike, such as that of `every`, is decided before any of them is visited.
  Block segment;
  for (model::Statement& statement : body) {
    auto* branch = std::get_if<model::If>(&statement.node);
    if (branch == nullptr || !is_uniform(branch->condition)) {
      segment.push_back(std::move(statement));
      continue;
    }
    change(domain, std::exchange(segment, {}), out);
    for (Block* inner : model::blocks_within(statement)) run_block(domain, std::exchange(*inner, {}), *inner);
    out.push_back(std::move(statement));
  }
  change(domain, std::move(segment), out);
}

void Synapses::lift(const Domain& domain, const Block& block, Block& out) {
  Block segment;
  const auto flush = [&] { change(domain, std::exchange(segment, {}), out); };
  for (model::Statement statement : block) {
    auto* branch = std::get_if<model::If>(&statement.node);
    auto* loop = std::get_if<model::Loop>(&statement.node);
    const bool has_sums = model::mentions(model_, Block{statement}, {Op::SynapseSum});
    const bool is_alike =
        (branch != nullptr && is_uniform(branch->condition)) || (loop != nullptr && is_uniform(loop->condition));
    if (loop != nullptr && (is_alike ? model::mentions(model_, loop->body, {Op::Draw}) : has_sums)) {
      network_.diagnostics.error(statement.span, "misplaced",
                                 "in a handler with sums over synapses, a loop must repeat alike for all of them, and "
                                 "cannot draw random numbers");
    } else if (is_alike || assigns_local(model_, statement) || is_jump(statement)) {
      flush();
      for (Block* inner : model::blocks_within(statement)) lift(domain, std::exchange(*inner, {}), *inner);
      out.push_back(std::move(statement));
    } else if (branch != nullptr && has_sums) {
      // Each synapse remembers its branch, so that the statements of both can run one by one.
      const ExprId taken = make_.field(id_, "taken", Type::Bool);
      Block flat{make_.assign(taken, branch->condition)};
      const std::function<void(ExprId, const Block&)> spread = [&](ExprId condition, const Block& body) {
        for (const model::Statement& inner : body) {
          if (const auto* assign = std::get_if<model::Assign>(&inner.node)) {
            flat.push_back({inner.span, model::Assign{assign->target, make_.apply(Op::Select, {condition, assign->value,
                                                                                               assign->target})}});
          } else if (const auto* send = std::get_if<model::Send>(&inner.node)) {
            flat.push_back({inner.span, model::Send{send->variable, send->side,
                                                    make_.apply(Op::Select, {condition, send->value, make_.real(0)}),
                                                    send->segment}});
          } else if (const auto* nested = std::get_if<model::If>(&inner.node)) {
            const ExprId also = make_.field(id_, "taken", Type::Bool);
            flat.push_back(make_.assign(also, make_.apply(Op::And, {condition, nested->condition})));
            spread(also, nested->if_true);
            spread(make_.apply(Op::And, {condition, make_.apply(Op::Not, {also})}), nested->if_false);
          } else {
            flat.push_back(model::mentions(model_, Block{inner}, {Op::SynapseSum}) ? inner
                                                                                   : make_.when(condition, {inner}));
          }
        }
      };
      spread(taken, branch->if_true);
      spread(make_.apply(Op::Not, {taken}), branch->if_false);
      flush();
      lift(domain, flat, out);
    } else {
      if (has_sums) flush();
      model::for_each_expression(statement, [&](ExprId& expr) { expr = compute_sums(expr, domain, out); });
      segment.push_back(std::move(statement));
    }
  }
  flush();
}

void Synapses::run_step_handlers(Block& before, Block& out) {
  make_.span = group_.span;
  Block body = group_.on_step;
  network_.snapshot(body, before, Copied::None);
  run_block({}, std::move(body), out);
}

}  // namespace nnm::plan
