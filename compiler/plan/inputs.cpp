// Inputs as sums over synapses.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/placement.h"
#include "compiler/plan/safeguards.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {
namespace {

/// A product of what depends only on the receiving neuron, and the rest.
struct Factors {
  ExprId of_receiver, of_synapse;
};

/// Writes what a synapse sends as a sum of products. The receiver's factors then stand outside the sum over synapses,
/// in its own equations, where the integrator sees how they depend on its state.
class Factoriser {
 public:
  Factoriser(Composer& make, Side side) : make_(make), model_(make.model), side_(side), one_(make.real(1)) {}

  std::vector<Factors> split(ExprId id, int depth = 0) {
    constexpr int deepest = 8;
    const model::Expr& expr = model_[id];
    if (!reads_receiver(id)) return {{one_, id}};
    if (depends_only_on_end(model_, id, side_)) return {{id, one_}};
    const bool is_arithmetic = expr.op >= Op::Add && expr.op <= Op::Negate;
    if (!is_arithmetic || depth == deepest) return {{one_, id}};
    std::vector<Factors> left = split(expr.operands[0], depth + 1);
    std::vector<Factors> right = expr.op == Op::Negate ? std::exchange(left, {}) : split(expr.operands[1], depth + 1);
    if (expr.op == Op::Multiply && right.size() > 1) std::swap(left, right);
    if (expr.op == Op::Multiply || expr.op == Op::Divide) {
      if (right.size() > 1) return {{one_, id}};
      for (Factors& term : left)
        term = {make_.apply(expr.op, {term.of_receiver, right[0].of_receiver}),
                make_.apply(expr.op, {term.of_synapse, right[0].of_synapse})};
      return left;
    }
    for (Factors term : right) {
      if (expr.op != Op::Add) term.of_synapse = make_.apply(Op::Negate, {term.of_synapse});
      const auto like = std::ranges::find(left, term.of_receiver, &Factors::of_receiver);
      if (like == left.end())
        left.push_back(term);
      else
        like->of_synapse = make_.apply(Op::Add, {like->of_synapse, term.of_synapse});
    }
    return left;
  }

 private:
  bool reads_receiver(ExprId id) const {
    return model::any_own_part(model_, id, [&](const model::Expr& part) {
      return part.op == Op::Subscript && model_[part.operands[1]].op == leaf_of(side_) &&
             model_[part.operands[0]].op == Op::Over && model::changes_while_running(model_, part.operands[0]);
    });
  }

  Composer& make_;
  const model::Model& model_;
  Side side_;
  ExprId one_;
};

}  // namespace

void Network::replace_inputs() {
  model::Model& model = make.model;
  without_inputs_ = std::make_unique<model::Rewriter>(model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& expr = model[id];
    if (expr.op == Op::Past) return past_value(expr);
    if (expr.op == Op::Own && model[expr.variable()].role == model::Variable::Role::Input)
      return input_value(expr.variable());
    return std::nullopt;
  });
  model::Rewriter& replace = *without_inputs_;
  for (size_t index = 0, count = model.variables.size(); index < count; ++index)
    if (model.variables[index].role == model::Variable::Role::Input) input_value(static_cast<VariableId>(index));
  refuse_tight_couplings(*this, couplings_, before_handlers_);
  for (model::Group& group : model.groups) {
    if (group.population() == nullptr) continue;
    // A handler sees an input as it was when the phase began, even one that depends on the neuron's own state.
    const std::vector<VariableId> changed = model::assigned_variables(model, group.on_step);
    const auto is_changed = [&](VariableId read) { return std::ranges::binary_search(changed, read); };
    std::map<ExprId, ExprId> kept;
    model::Rewriter keep(model, [&](ExprId id) -> std::optional<ExprId> {
      if (model[id].op == Op::Over) return id;
      if (model[id].op != Op::Own || model[model[id].variable()].role != model::Variable::Role::Input)
        return std::nullopt;
      if (std::ranges::none_of(model::mentioned_variables(model, replace(id)), is_changed)) return id;
      return kept[id] = make.local(model[model[id].variable()].name, model[id].type);
    });
    keep(group.on_step);
    for (const auto& [input, local] : kept)
      group.on_step.insert(group.on_step.begin(), {group.span, model::Assign{local, input}});
  }
  model::for_each_expression(model, [&](ExprId& expr) { expr = replace(expr); });
  for (const auto& [id, synapses] : synapses_)
    synapses->for_each_moved_equation(
        [&](model::Equation& equation) { equation.derivative = replace(equation.derivative); });
  // Replacing the values of one history may add another.
  for (size_t done = 0; done < histories_.size();) {
    History& history = histories_[done++];
    history.values = replace(history.values);
  }
  for (const auto& [input, value] : inputs_) std::erase(model[model[input].group.value()].variables, input);
}

ExprId Network::input_value(VariableId input) {
  model::Model& model = make.model;
  if (const auto known = inputs_.find(input); known != inputs_.end()) return known->second;
  if (const auto first = std::ranges::find(open_inputs_, input); first != open_inputs_.end()) {
    std::string loop;
    for (const VariableId each : std::span(first, open_inputs_.end()))
      loop += fmt::format("`{}.{}` reads ", model[model[each].group.value()].name, model[each].name);
    diagnostics
        .error(model[input].span, "algebraic-loop",
               fmt::format("{}`{}.{}`, with no state or delay in between", loop, model[model[input].group.value()].name,
                           model[input].name))
        .help("give one of the connections a `delay`, or send a `state` rather than a `let` of an input");
    return make.real(0);
  }
  open_inputs_.push_back(input);
  ExprId total = make.real(0);
  for (const auto& [id, synapses] : synapses_)
    for (const model::Flow& flow : model[id].connection()->flows) {
      if (flow.input != input) continue;
      const ExprId value = (*without_inputs_)(flow.value);
      const std::vector<Factors> terms = Factoriser(make, flow.side).split(value);
      const bool follows_other = std::ranges::any_of(
          terms, [&](const Factors& term) { return model::changes_while_running(model, term.of_synapse); });
      for (const auto& [factor, rest] : terms) {
        const ExprId sum = add_sum(id, flow, rest);
        if (follows_other && !model::changes_while_running(model, rest))
          couplings_.push_back({id, input, at_neuron(make, factor, flow.side), sum});
        ExprId term = make.apply(Op::Multiply, {at_neuron(make, factor, flow.side), sum});
        // A neuron with no synapses gets nothing, even where its factor has no value.
        if (model::mentions(make.model, factor,
                            {Op::Divide, Op::Power, Op::Sqrt, Op::Log, Op::Log1p, Op::Log2, Op::Log10}))
          term = make.apply(Op::Select, {make.apply(Op::Equal, {sum, make.real(0)}), make.real(0), term});
        total = make.apply(Op::Add, {total, term});
      }
    }
  open_inputs_.pop_back();
  return inputs_[input] = total;
}

ExprId Network::add_sum(GroupId connection, const model::Flow& flow, ExprId value) {
  const model::Variable& input = make.model[flow.input];
  make.span = input.span;
  const ExprId sum = make.field(input.group.value(), input.name, Type::Real, input.is_time);
  make.model[make.id(sum)].varies_by_copy = input.varies_by_copy;
  make.span = flow.span;
  sums_.emplace(make.id(sum), Sum{connection, flow.side, value,
                                  fresh.add(fmt::format("{} from {}", input.name, make.model[connection].name),
                                            std::array{make.id(sum)}, Routine::Use::EachStep),
                                  flow.span});
  return sum;
}

void Network::define_sums() {
  for (const auto& [variable, sum] : sums_) {
    make.span = sum.span;
    const model::Connection& connection = *make.model[sum.connection].connection();
    const ExprId own = make.model.value_of(variable);
    const Block reads{make.when(sum.value, {})};
    Block body;
    if (connection.is_matrix && !options.plain && depends_only_on_end(make.model, sum.value, opposite(sum.side))) {
      const auto selected = [&](Side side, ExprId expr) {
        const model::Selection& end = end_of(connection, side);
        const ExprId beyond = make.apply(Op::Add, {end.start, make.apply(Op::Multiply, {end.count, end.stride})});
        const ExprId stop = make.apply(Op::Min, {beyond, make.size_of(end.population)});
        return make.element(make.over(end.population, expr),
                            {make.slice(end.start, stop, end.is_contiguous ? make.integer(1) : end.stride)});
      };
      const ExprId total = make.reduce(model::Reduction::Sum,
                                       selected(opposite(sum.side), at_neuron(make, sum.value, opposite(sum.side))));
      fresh.ensure(reads, body);
      body.push_back(make.assign(selected(sum.side, own), total));
      make.plan.layouts[sum.connection].choices.push_back(
          {"shared sum",
           fmt::format("what it adds to {} is summed once for all its targets", make.model[variable].name)});
    } else {
      const ExprId value = snapshot(sum.value, body, Copied::None);
      synapses_.at(sum.connection)->sum(value, sum.side, variable, {}, body);
    }
    fresh.define(sum.derived, reads, std::move(body));
  }
}

void Network::forget_derived(Block& out) {
  // The first values in a loop through a delay are worked out from sums of zero.
  for (const auto& [variable, sum] : sums_)
    if (fresh.depends_on_itself(sum.derived))
      make.pass(make.model[variable].group.value(), {make.assign(make.model.value_of(variable), make.real(0))}, out);
  fresh.expire_all(out);
}

}  // namespace nnm::plan
