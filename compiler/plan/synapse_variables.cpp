// Where each variable of a synapse lives, and when it is brought up to date.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/placement.h"
#include "compiler/plan/products.h"
#include "compiler/plan/synapses.h"
#include "compiler/solve/closed_form.h"

namespace nnm::plan {

Synapses::Synapses(Network& network, GroupId id)
    : network_(network),
      make_(network.make),
      model_(make_.model),
      id_(id),
      group_(model_[id]),
      layout_(make_.plan.layouts[id]) {
  const auto& handlers = connection().handlers;
  const bool has_arrivals = std::ranges::find(handlers, Side::Pre, &model::Handler::event) != handlers.end();
  layout_.rows = has_arrivals && connection().flows.empty() && !network.is_plain() ? Side::Pre : Side::Post;
  if (suits_products(model_, connection())) layout_.rows = Side::Pre;
  make_.span = group_.span;
  choose_share();
  if (connection().repeats || connection().rule == model::Rule::Pairs) layout_.key = place();
}

void Synapses::note(std::string topic, std::string text, std::optional<Span> cause) {
  layout_.choices.push_back({std::move(topic), std::move(text), cause});
}

std::string Synapses::names(const std::vector<model::Equation>& equations) const {
  std::vector<std::string_view> names;
  names.reserve(equations.size());
  for (const model::Equation& equation : equations) names.push_back(model_[equation.variable].name);
  return fmt::to_string(fmt::join(names, ", "));
}

void Synapses::place_variables() {
  make_.span = group_.span;
  if (!network_.is_plain()) {
    std::set<VariableId> excluded = network_.assigned_in_part;
    // A sum in a handler must see which synapses the handler has changed so far.
    Block handlers;
    for (const model::Handler& handler : connection().handlers) append(handlers, handler.body);
    if (model::mentions(model_, handlers, {Op::SynapseSum}))
      std::ranges::copy(model::assigned_variables(model_, handlers), std::inserter(excluded, excluded.end()));
    const std::set<VariableId> at_sources = variables_of_one_end(model_, id_, Side::Pre, excluded);
    excluded.insert(at_sources.begin(), at_sources.end());
    const std::set<VariableId> at_targets = variables_of_one_end(model_, id_, Side::Post, excluded);
    move_to_end(Side::Pre, at_sources);
    move_to_end(Side::Post, at_targets);

    std::vector<VariableId> stepped;
    for (const model::Equation& equation : group_.equations) stepped.push_back(equation.variable);
    const std::string list = names(group_.equations);
    if (const auto cause = choose_lazy(group_.equations, lazy_, id_, stepped))
      note("slow", list + ": integrated for every synapse at every step, because of", cause);
    else if (!list.empty())
      note("at events", list);
    End& sources = end(Side::Pre);
    choose_lazy(sources.stepped, sources.lazy, population(Side::Pre), {at_sources.begin(), at_sources.end()});
    if (!sources.lazy.equations.empty()) note("at events", names(sources.lazy.equations));
  }
  if (model_.is_stepwise && !model_.copies && !connection().handlers.empty())
    note("slow", "every synapse is visited at every step, as a `learn` block passes gradients through spikes");
  const ExprId now = make_.now();
  for (model::Equation& equation : group_.equations) equation.derivative = from_ends(equation.derivative, now);
  for (model::Flow& flow : connection().flows) flow.value = from_ends(flow.value, now);
  model::for_each_expression(group_.on_step, [&](ExprId& expr) { expr = from_ends(expr, now); });
}

void Synapses::move_to_end(Side side, const std::set<VariableId>& variables) {
  if (variables.empty()) return;
  End& home = end(side);
  std::vector<std::string> names;
  for (const VariableId variable : variables) {
    model::Variable& old = model_[variable];
    names.push_back(old.name);
    const ExprId field = make_.field(population(side), old.name, old.type, old.is_time);
    model_[make_.id(field)].role = model::Variable::Role::State;
    model_[make_.id(field)].span = old.span;
    home.fields.emplace(variable, field);
  }
  note(side == Side::Pre ? "per source" : "per target", fmt::to_string(fmt::join(names, ", ")));
  model::Rewriter rename(model_, [&](ExprId id) -> std::optional<ExprId> {
    const auto field = model_[id].op == Op::Own ? home.fields.find(model_[id].variable()) : home.fields.end();
    return field == home.fields.end() ? std::nullopt : std::optional(field->second);
  });
  std::erase_if(group_.equations, [&](const model::Equation& equation) {
    if (!variables.contains(equation.variable)) return false;
    home.stepped.push_back(
        {make_.id(home.fields[equation.variable]), rename(at_neuron(make_, equation.derivative, side)), equation.span});
    return true;
  });
  std::erase_if(group_.variables, [&](VariableId variable) { return variables.contains(variable); });
}

std::optional<Span> Synapses::needed_at_every_step(const std::vector<VariableId>& variables, bool by_own_equations) {
  const auto reads = [&](const auto& code) {
    return std::ranges::any_of(model::mentioned_variables(model_, code),
                               [&](VariableId read) { return std::ranges::find(variables, read) != variables.end(); });
  };
  for (const model::Flow& flow : connection().flows)
    if (reads(flow.value)) return flow.span;
  for (const model::Statement& statement : group_.on_step)
    if (!is_occasional(statement) && reads(Block{statement})) return statement.span;
  for (const model::Equation& equation : group_.equations)
    if (by_own_equations && reads(equation.derivative)) return equation.span;
  return std::nullopt;
}

/// Gives what stands in the way, if anything does.
std::optional<Span> Synapses::choose_lazy(std::vector<model::Equation>& equations, Lazy& lazy, GroupId owner,
                                          const std::vector<VariableId>& variables) {
  if (equations.empty()) return std::nullopt;
  if (group_.method != model::Method::Automatic && group_.method != model::Method::Exact) return group_.method_span;
  if (const auto cause = needed_at_every_step(variables, owner != id_)) return cause;
  // Blame the first equation that has no closed form together with those before it.
  if (!solve::closed_form(model_, equations, make_.now())) {
    const auto is_unsolved = [&](const model::Equation& equation) {
      return !solve::closed_form(model_, {&equation, 1}, make_.now());
    };
    const auto alone = std::ranges::find_if(equations, is_unsolved);
    return (alone != equations.end() ? *alone : equations.back()).span;
  }
  lazy = {std::exchange(equations, {}), make_.field(owner, "step of last update", Type::Real, true)};
  return std::nullopt;
}

std::vector<ExprId> Synapses::lazy_values(const Lazy& lazy, ExprId step) {
  if (lazy.equations.empty()) return {};
  const ExprId elapsed =
      make_.apply(Op::Multiply, {make_.apply(Op::Subtract, {step, lazy.updated}), make_.leaf(Op::Dt)});
  return solve::closed_form(model_, lazy.equations, elapsed).value();
}

Block Synapses::catch_up(const Lazy& lazy, ExprId step) {
  Block computed;
  Block stored;
  const std::vector<ExprId> values = lazy_values(lazy, step);
  for (size_t index = 0; index < values.size(); ++index) {
    const ExprId next = make_.local("next", Type::Real);
    computed.push_back(make_.assign(next, values[index]));
    stored.push_back(make_.assign(model_.value_of(lazy.equations[index].variable), next));
  }
  if (!values.empty()) stored.push_back(make_.assign(lazy.updated, step));
  append(computed, std::move(stored));
  return computed;
}

void Synapses::catch_up_all(Block& out) {
  if (!lazy_.equations.empty()) emit({.body = catch_up(lazy_, make_.now())}, out);
  make_.pass(population(Side::Pre), catch_up(end(Side::Pre).lazy, make_.now()), out);
}

ExprId Synapses::value_at_end(Side side, VariableId variable, ExprId step) {
  End& home = end(side);
  const auto at_end = [&](ExprId expr) { return make_.at(population(side), expr, make_.leaf(leaf_of(side))); };
  const ExprId field = home.fields.at(variable);
  const auto lazy = std::ranges::find(home.lazy.equations, make_.id(field), &model::Equation::variable);
  if (lazy == home.lazy.equations.end()) return at_end(field);
  // The step may belong to the synapse, so only the stored values are read at the neuron.
  return model::Rewriter(model_, [&](ExprId id) -> std::optional<ExprId> {
    if (id == step || model_[id].op == Op::Over) return id;
    const bool is_neurons = model_[id].op == Op::Index ||
                            (model_[id].op == Op::Own && model_[model_[id].variable()].group == population(side));
    return is_neurons ? std::optional(at_end(id)) : std::nullopt;
  })(lazy_values(home.lazy, step)[lazy - home.lazy.equations.begin()]);
}

ExprId Synapses::from_ends(ExprId expr, ExprId step) {
  if (ends_[0].fields.empty() && ends_[1].fields.empty()) return expr;
  return model::Rewriter(model_, [&](ExprId id) -> std::optional<ExprId> {
    if (model_[id].op == Op::Over) return id;
    for (const Side side : {Side::Pre, Side::Post})
      if (model_[id].op == Op::Own && end(side).fields.contains(model_[id].variable()))
        return value_at_end(side, model_[id].variable(), step);
    return std::nullopt;
  })(expr);
}

ExprId Synapses::present_value(ExprId expr) {
  const std::vector<ExprId> values = lazy_values(lazy_, make_.now());
  return model::Rewriter(model_, [&](ExprId id) -> std::optional<ExprId> {
    if (model_[id].op == Op::Over || model_[id].op == Op::SynapseSum) return id;
    if (model_[id].op != Op::Own) return std::nullopt;
    const auto lazy = std::ranges::find(lazy_.equations, model_[id].variable(), &model::Equation::variable);
    return lazy == lazy_.equations.end() ? id : values[lazy - lazy_.equations.begin()];
  })(from_ends(expr, make_.now()));
}

void Synapses::integrate(Block& before, Block& out) {
  make_.span = group_.span;
  std::string method;
  if (!group_.equations.empty()) {
    network_.snapshot_equations(group_.equations, before);
    for (model::Equation& equation : group_.equations)
      equation.derivative = compute_sums(equation.derivative, {}, before);
    change({}, network_.integrate(id_, group_.equations, group_.method, before, method), out);
    note("integrator", method);
  }
  for (const Side side : {Side::Pre, Side::Post}) {
    std::vector<model::Equation>& equations = end(side).stepped;
    if (equations.empty()) continue;
    network_.snapshot_equations(equations, before);
    make_.pass(population(side),
               within_selection(side, network_.integrate(population(side), equations, group_.method, before, method)),
               out);
  }
}

std::vector<VariableId> Synapses::read_by_waiting_updates() {
  Block code = deferral_ ? deferral_->effect : Block{};
  for (const Lazy* lazy : {&lazy_, &end(Side::Pre).lazy})
    for (const model::Equation& equation : lazy->equations)
      code.push_back(make_.assign(model_.value_of(equation.variable), equation.derivative));
  std::vector<VariableId> read = model::mentioned_variables(model_, code);
  for (const auto& [variable, field] : end(Side::Pre).fields) {
    std::erase(read, variable);
    if (std::ranges::count(read, make_.id(field)) > 0) read.push_back(variable);
  }
  return read;
}

void Synapses::prepare_for_change(Block& out) {
  if (!flush_) {
    flushed_at_ = make_.global("caught up at", Type::Int);
    Block body{make_.assign(flushed_at_, make_.leaf(Op::Step))};
    settle(body);
    catch_up_all(body);
    flush_ = make_.add_routine("catch up " + group_.name, std::move(body), Routine::Use::Occasional);
  }
  out.push_back(make_.when(make_.apply(Op::Less, {flushed_at_, make_.leaf(Op::Step)}), {make_.invoke(*flush_)}));
}

Block Synapses::within_selection(Side side, Block code) {
  const auto is_neurons = [&](VariableId read) {
    return model_[read].group && model_[read].varies_by_element && !keeps(read);
  };
  if (std::ranges::none_of(model::mentioned_variables(model_, code), is_neurons) &&
      !model::mentions(model_, code, {Op::Index}))
    return code;
  return {make_.when(is_selected(model_, end_of(connection(), side)), std::move(code))};
}

bool Synapses::keeps(VariableId field) const {
  return std::ranges::any_of(ends_, [&](const End& home) {
    return std::ranges::any_of(home.fields, [&](const auto& entry) { return make_.id(entry.second) == field; });
  });
}

void Synapses::for_each_moved_equation(const std::function<void(model::Equation&)>& visit) {
  for (End& home : ends_) std::ranges::for_each(home.stepped, visit);
}

}  // namespace nnm::plan
