// The adjoints of passes over neurons and synapses.
//
// An element adds to the adjoints of its own variables in the pass. What it owes to anything that it shares with others
// is left in a field, and is added afterwards as an array, so that no two lanes write to one place.
#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/gradient/adjoints.h"
#include "compiler/plan/gradient/effect.h"

namespace nnm::plan {
namespace {

class ElementAdjoint {
 public:
  /// `is_single` for code that runs once, on the variables that all the elements share.
  ElementAdjoint(Adjoints& adjoints, GroupId group, const Invariants& invariants, bool is_single = false)
      : effect(adjoints.make, invariants),
        adjoints_(adjoints),
        make_(adjoints.make),
        model_(make_.model),
        group_(group),
        is_single_(is_single) {}

  /// Seeds the adjoints of what the code assigns.
  void run(const Block& code) {
    if (const auto obstacle = effect.run(code))
      return adjoints_.refuse(*obstacle, "this loop",
                              "in a neuron or a synapse, only one over a fixed range of up to 100 can be");
    for (const auto& [target, value] : effect.results()) {
      if (model_[target].op == Op::Read || !adjoints_.is_active(target)) continue;
      seed(value, adjoints_.of(target));
      overwritten_.insert(target);
    }
  }

  void seed(ExprId value, ExprId adjoint) {
    if (adjoints_.is_active(value)) add({value, adjoint});
  }

  /// Works out `body`, and with `rows` the `scatters` of a pass over synapses; then `after`.
  void finish(std::optional<Side> rows = std::nullopt) {
    Block updates;
    while (!pending_.empty()) {
      const Adjoints::Share own = pending_.extract(std::prev(pending_.end())).mapped();
      if (model::is_elementwise(model_[own.operand].op)) {
        for (const Adjoints::Share& share : adjoints_.shares(own.operand, own.amount, own.is_conditional)) add(share);
        continue;
      }
      // All is read before any adjoint changes.
      const ExprId amount = make_.local("adjoint", Type::Real);
      body.push_back(make_.assign(amount, own.amount));
      if (!is_own(own.operand)) {
        rows ? owe_from_synapse(own.operand, amount, *rows) : owe_from_neuron(own.operand, amount);
        continue;
      }
      const ExprId target = adjoints_.of(own.operand);
      const bool starts_afresh = overwritten_.erase(own.operand) > 0;
      updates.push_back(make_.assign(target, starts_afresh ? amount : make_.apply(Op::Add, {target, amount})));
    }
    for (const ExprId target : overwritten_) body.push_back(make_.assign(adjoints_.of(target), make_.real(0)));
    append(body, std::move(updates));
  }

  Effect effect;
  Block body, after;
  std::vector<Scatter> scatters;

 private:
  void add(const Adjoints::Share& share) {
    const auto [entry, is_new] = pending_.try_emplace(share.operand, share);
    if (is_new) return;
    entry->second.amount = make_.apply(Op::Add, {entry->second.amount, share.amount});
    entry->second.is_conditional &= share.is_conditional;
  }

  bool is_own(ExprId leaf) const {
    const model::Expr& expr = model_[leaf];
    if (expr.op == Op::At) return model_[group_].patch() == nullptr && model_[expr.operands[0]].op == Op::Own;
    if (expr.op != Op::Own) return false;
    const model::Variable& variable = model_[expr.variable()];
    return is_single_ || (variable.varies_by_element &&
                          (model_[group_].patch() == nullptr || model_[variable.group.value()].patch() != nullptr));
  }

  ExprId kept_in_field(ExprId amount) {
    const ExprId field = make_.field(group_, "adjoint", Type::Real);
    model_[make_.id(field)].varies_by_element = !is_single_;
    body.push_back(make_.assign(field, amount));
    return field;
  }

  /// `a[i][j]` as `a[i, j]`, with the first the same for all elements. Gives nothing for any other form.
  std::optional<std::vector<ExprId>> indexing(ExprId leaf) {
    std::vector<ExprId> parts{leaf};
    while (model::varies_by_element(model_, parts.front())) {
      const model::Expr& expr = model_[parts.front()];
      const auto is_plain = [&](ExprId index) { return model_[index].rank == 0 && model_[index].op != Op::Slice; };
      if (expr.op != Op::Subscript || !std::all_of(expr.operands.begin() + 1, expr.operands.end(), is_plain)) {
        const bool has_site = expr.op == Op::Subscript || expr.op == Op::Reduce;
        adjoints_.refuse(has_site ? model_[expr.site()].span : make_.span,
                         "this use of an array in the code of one element");
        return std::nullopt;
      }
      parts.erase(parts.begin());
      parts.insert(parts.begin(), expr.operands.begin(), expr.operands.end());
    }
    return parts;
  }

  /// The elements that `parts` pick for all of the group, once `as_array` has made an array of each index.
  ExprId gathered(model::SiteId site, std::vector<ExprId> parts, const std::function<ExprId(ExprId)>& as_array) {
    model::Expr all{.op = Op::Subscript, .id = static_cast<int64_t>(site), .operands = {parts.front()}};
    for (const ExprId index : std::span(parts).subspan(1))
      all.rank = model_[all.operands.emplace_back(as_array(index))].rank;
    return model_.expressions.intern(std::move(all));
  }

  void owe_from_neuron(ExprId leaf, ExprId amount) {
    const ExprId field = kept_in_field(amount);
    const auto all = [&](ExprId expr) { return make_.over(group_, expr); };
    const model::Expr& expr = model_[leaf];
    if (is_single_) return adjoints_.propagate(leaf, field, after);
    if (!model::varies_by_element(model_, leaf)) return adjoints_.propagate(leaf, all(field), after);
    if (expr.op == Op::Own) {
      const model::SiteId site = model_.add(model::Site{make_.span});
      const ExprId by_cell = model_.expressions.intern(
          {.op = Op::Reduce, .rank = 1, .id = static_cast<int64_t>(site), .number = 1, .operands = {all(field)}});
      return adjoints_.propagate(make_.over(model_.owner_of(group_), leaf), by_cell, after);
    }
    if (expr.op == Op::At) {
      return adjoints_.propagate(
          gathered(model_.add(model::Site{make_.span}),
                   {make_.over(expr.group(), expr.operands[0]), make_.leaf(Op::Index), expr.operands[1]}, all),
          all(field), after);
    }
    if (auto parts = indexing(leaf))
      adjoints_.propagate(gathered(expr.site(), std::move(*parts), all), all(field), after);
  }

  void owe_from_synapse(ExprId leaf, ExprId amount, Side rows) {
    const auto sum_for = [&](Side side) {
      const GroupId population = end_of(*model_[group_].connection(), side).population;
      const ExprId sums = make_.field(population, "adjoint", Type::Real);
      scatters.push_back({amount, side, make_.id(sums), true});
      return make_.over(population, sums);
    };
    const auto parts = indexing(leaf);
    if (!parts) return;
    if (parts->size() == 1) return adjoints_.propagate(leaf, sum_for(rows), after);

    const Op last = model_[parts->back()].op;
    const auto varies = [&](ExprId index) { return model::varies_by_element(model_, index); };
    if ((last == Op::Pre || last == Op::Post) && model_[model_[leaf].site()].subject.empty() &&
        std::none_of(parts->begin() + 1, parts->end() - 1, varies)) {
      ExprId row = parts->front();
      for (const ExprId index : std::span(*parts).subspan(1, parts->size() - 2)) row = make_.element(row, {index});
      return adjoints_.propagate(row, sum_for(last == Op::Pre ? Side::Pre : Side::Post), after);
    }
    const auto listed = [&](ExprId value) {
      const ExprId array = make_.global("synapses", model_[value].type, 1);
      after.push_back(
          make_.assign(array, make_.fill(make_.zero(model_[value].type), std::array{make_.size_of(group_)})));
      after.push_back(
          make_.perform(SynapsePass{.group = group_, .exported = {{value, make_.leaf(Op::Index), make_.id(array)}}}));
      return array;
    };
    const ExprId amounts = listed(kept_in_field(amount));
    adjoints_.propagate(gathered(model_[leaf].site(), *parts, listed), amounts, after);
  }

  Adjoints& adjoints_;
  Composer& make_;
  model::Model& model_;
  GroupId group_;
  bool is_single_;
  std::map<ExprId, Adjoints::Share> pending_;
  std::set<ExprId> overwritten_;
};

bool assigns_active(Adjoints& adjoints, const Block& code) {
  const model::Model& model = adjoints.make.model;
  return std::ranges::any_of(model::assigned_variables(model, code), [&](VariableId variable) {
    return model[variable].group && adjoints.is_active(variable);
  });
}

void emit(Composer& make, ElementAdjoint& adjoint, NeuronPass pass, Block& out) {
  pass.body = std::move(adjoint.body);
  pass.invariants.clear();
  if (!pass.neuron) make.hoist_invariants(pass.body, {}, std::nullopt, pass.invariants);
  out.push_back(make.perform(std::move(pass)));
  append(out, std::move(adjoint.after));
}

}  // namespace

void Adjoints::reverse(const NeuronPass& pass, Block& out) {
  if (!assigns_active(*this, pass.body)) return;
  const auto is_field = [&](VariableId variable) {
    return make.model[variable].group && make.model[variable].varies_by_element;
  };
  if (pass.neuron && std::ranges::any_of(model::assigned_variables(make.model, pass.body), is_field))
    return refuse(pass.body.front().span, "code that runs for one neuron at a time");
  ElementAdjoint adjoint(*this, pass.group, pass.invariants, pass.neuron.has_value());
  adjoint.run(pass.body);
  adjoint.finish();
  emit(make, adjoint, pass, out);
}

void Adjoints::reverse_over(GroupId group, ExprId expr, ExprId seed, Block& out) {
  ElementAdjoint adjoint(*this, group, {});
  adjoint.seed(adjoint.effect.value(expr), seed);
  adjoint.finish();
  for (const ExprId root : model::expressions_of(adjoint.body)) require_repeatable(root);
  emit(make, adjoint, {group}, out);
}

void Adjoints::reverse(const SynapsePass& pass, Block& out) {
  const auto is_summed_actively = [&](const Scatter& scatter) { return is_active(scatter.destination); };
  const bool exports = pass.exported && is_active(pass.exported->array);
  if (!exports && !assigns_active(*this, pass.body) && std::ranges::none_of(pass.scatters, is_summed_actively)) return;
  if (pass.domain.kind != Domain::Kind::All)
    return refuse(make.model[pass.group].span, "code that runs for the synapses of one neuron at a time");
  ElementAdjoint adjoint(*this, pass.group, pass.invariants);
  adjoint.run(pass.body);
  Block consumed;
  for (const Scatter& scatter : pass.scatters) {
    if (!is_summed_actively(scatter)) continue;
    const ExprId sums =
        make.over(make.model[scatter.destination].group.value(), of(make.model.value_of(scatter.destination)));
    const ExprId neuron = make.leaf(leaf_of(scatter.side));
    adjoint.seed(adjoint.effect.value(scatter.value),
                 scatter.segment ? make.element(sums, {neuron, adjoint.effect.value(*scatter.segment)})
                                 : make.element(sums, {neuron}));
    if (scatter.replaces) consumed.push_back(make.assign(sums, make.real(0)));
  }
  if (exports) {
    const ExprId array = of(make.model.value_of(pass.exported->array));
    adjoint.seed(adjoint.effect.value(pass.exported->value), make.flat_element(array, pass.exported->place));
  }
  const Side rows = make.plan.layouts.at(pass.group).rows;
  adjoint.finish(rows);
  SynapsePass reversed{.group = pass.group,
                       .body = std::move(adjoint.body),
                       .scatters = std::move(adjoint.scatters),
                       .is_exact = pass.is_exact,
                       .is_for_each_copy = pass.is_for_each_copy};
  make.hoist_invariants(reversed.body, {}, rows, reversed.invariants);
  if (!reversed.body.empty()) out.push_back(make.perform(std::move(reversed)));
  append(out, std::move(consumed));
  append(out, std::move(adjoint.after));
}

void Adjoints::reverse(const Product& product, Block& out) {
  using runtime::Factor;
  const auto adjoint_of = [&](VariableId variable) { return make.id(of(make.model.value_of(variable))); };
  if (!is_active(product[product.result])) return;
  const VariableId seed = adjoint_of(product[product.result]);
  const bool goes_forward = product.result == Factor::Targets;
  Product for_matrix = product;
  (goes_forward ? for_matrix.at_targets : for_matrix.at_sources) = seed;
  for_matrix.replaces = false;
  Product for_senders = for_matrix;
  for_matrix.result = Factor::Matrix;
  for_senders.result = goes_forward ? Factor::Sources : Factor::Targets;
  for (Product* each : {&for_matrix, &for_senders}) {
    VariableId& result = each == &for_matrix ? each->matrix : goes_forward ? each->at_sources : each->at_targets;
    if (!is_active(result)) continue;
    result = adjoint_of(result);
    out.push_back(make.perform(*each));
  }
  if (product.replaces)
    make.pass(make.model[seed].group.value(), {make.assign(make.model.value_of(seed), make.real(0))}, out);
}

}  // namespace nnm::plan
