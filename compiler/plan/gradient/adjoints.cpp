#include "compiler/plan/gradient/adjoints.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/solve/derivative.h"

namespace nnm::plan {

using model::Distribution;
using Graph = std::map<VariableId, std::set<VariableId>>;

namespace {

std::set<VariableId> reached(Graph& graph, VariableId first) {
  std::set<VariableId> found{first};
  for (std::vector pending{first}; !pending.empty();) {
    const VariableId variable = pending.back();
    pending.pop_back();
    for (const VariableId next : graph[variable])
      if (found.insert(next).second) pending.push_back(next);
  }
  return found;
}

}  // namespace

Adjoints::Adjoints(Composer& make, Diagnostics& diagnostics) : make(make), diagnostics_(diagnostics) {
  for (const Operation& operation : make.plan.operations)
    if (const auto* alias = std::get_if<Alias>(&operation)) views_.emplace(alias->array, *alias);
}

VariableId Adjoints::canonical(VariableId variable) const {
  const auto view = views_.find(variable);
  return view != views_.end() ? view->second.field : variable;
}

std::span<const ExprId> Adjoints::smooth_operands(ExprId id) const {
  const model::Expr& expr = make.model[id];
  const std::span<const ExprId> all(expr.operands.data(), expr.operands.size());
  if (expr.type != Type::Real) return {};
  switch (expr.op) {
    case Op::Sign:
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::FloorDivide: return {};
    case Op::Surrogate: return all.subspan(1);
    default: return all;
  }
}

void Adjoints::note_flow(VariableId variable, ExprId value) {
  std::set<VariableId>& sources = sources_[canonical(variable)];
  std::unordered_set<ExprId> seen;
  for (std::vector pending{value}; !pending.empty();) {
    const ExprId id = pending.back();
    pending.pop_back();
    const model::Expr& expr = make.model[id];
    if (!seen.insert(id).second || expr.type != Type::Real) continue;
    if (expr.op == Op::Own || expr.op == Op::Read) sources.insert(canonical(expr.variable()));
    std::ranges::copy(smooth_operands(id), std::back_inserter(pending));
  }
}

void Adjoints::choose_active(const model::Learn& learn) {
  learn_ = learn.span;
  Graph users;
  for (const auto& [variable, sources] : sources_)
    for (const VariableId source : sources) users[source].insert(variable);
  const std::set<VariableId> useful = reached(sources_, learn.loss);
  for (const auto& [variable, gradient, span] : learn.variables) {
    adjoints_[variable] = gradient;
    if (!useful.contains(variable))
      diagnostics_
          .error(span, "no-gradient",
                 fmt::format("what is minimised does not depend smoothly on `{}`", make.model[variable].name))
          .help(
              "a gradient passes through what the block itself does, but not through whole numbers, comparisons or "
              "rounding");
  }
  for (const auto& learned : learn.variables)
    for (const VariableId variable : reached(users, learned.variable))
      if (useful.contains(variable) && !adjoints_.contains(variable)) adjoints_[variable] = add_adjoint(variable);
}

VariableId Adjoints::add_adjoint(VariableId variable) {
  model::Variable adjoint = make.model[variable];
  if (adjoint.role == model::Variable::Role::Local) return variable;
  adjoint.name = "adjoint of " + adjoint.name;
  adjoint.role = model::Variable::Role::Internal;
  adjoint.held_until.reset();
  adjoint.changes_while_running = true;
  return make.model.add(std::move(adjoint));
}

bool Adjoints::is_active(ExprId id) {
  if (const auto known = active_.find(id); known != active_.end()) return known->second;
  const model::Expr& expr = make.model[id];
  const bool is_variable = expr.op == Op::Own || expr.op == Op::Read;
  return active_[id] = is_variable
                           ? is_active(expr.variable())
                           : std::ranges::any_of(smooth_operands(id), [&](ExprId part) { return is_active(part); });
}

ExprId Adjoints::of(ExprId target) {
  const VariableId variable = model::assigned_variable(make.model, target);
  if (!adjoints_.contains(variable)) adjoints_[variable] = add_adjoint(variable);
  return model::retarget(make.model, target, make.model.value_of(adjoints_[variable]));
}

void Adjoints::clear(Block& out) {
  std::map<GroupId, Block> fields;
  for (const auto& [variable, adjoint] : adjoints_) {
    const model::Variable& primal = make.model[variable];
    const ExprId leaf = make.model.value_of(adjoint);
    if (const auto view = views_.find(variable); view != views_.end())
      out.push_back(make.perform(Alias{adjoint, adjoints_.at(view->second.field), view->second.extents}));
    else if (primal.group && primal.varies_by_element)
      fields[*primal.group].push_back(make.assign(leaf, make.real(0)));
    else if (primal.role != model::Variable::Role::Local)
      out.push_back(make.assign(leaf, zeros_like(make.model.value_of(variable))));
  }
  for (auto& [group, body] : fields)
    if (make.model[group].population() != nullptr)
      make.pass(group, std::move(body), out);
    else
      out.push_back(make.perform(SynapsePass{.group = group, .body = std::move(body)}));
}

ExprId Adjoints::slope(ExprId operation, ExprId operand) {
  model::Model& model = make.model;
  const model::Expr& expr = model[operation];
  const solve::Term result(model.expressions, operation), with_respect_to(model.expressions, operand);
  if (expr.op != Op::Draw)
    return solve::Derivative(with_respect_to,
                             [&](solve::Term term) { return term == result || term == with_respect_to; })(result)
        .id();

  // A draw is a fixed random number, shifted and scaled by its parameters.
  const model::Site& site = model[expr.site()];
  const size_t parameters = expr.operands.size() - static_cast<size_t>(expr.number);
  const solve::Term a = result.operand(0), b = result.operand(parameters - 1);
  const auto total = [&](solve::Term for_a, solve::Term for_b) {
    return ((a == with_respect_to ? for_a : a.real(0)) + (b == with_respect_to ? for_b : a.real(0))).id();
  };
  if (!site.bounded && site.distribution == Distribution::Normal) return total(a.real(1), (result - a) / b);
  if (!site.bounded && site.distribution == Distribution::Uniform)
    return total((b - result) / (b - a), (result - a) / (b - a));
  if (!site.bounded && site.distribution == Distribution::Exponential) return (result / a).id();
  refuse(site.span, "this draw, whose parameters are learned,",
         "only `normal`, `uniform` and `exponential` can be, without `low` and `high`");
  return make.real(0);
}

std::vector<Adjoints::Share> Adjoints::shares(ExprId operation, ExprId adjoint, bool is_conditional) {
  model::Model& model = make.model;
  const model::Expr& expr = model[operation];
  const ExprId zero = make.real(0);
  std::vector<Share> result;
  if (expr.op == Op::Select) {
    result = {{expr.operands[1], make.apply(Op::Select, {expr.operands[0], adjoint, zero}), true},
              {expr.operands[2], make.apply(Op::Select, {expr.operands[0], zero, adjoint}), true}};
    if (is_conditional)
      for (Share& share : result)
        share.amount = make.apply(Op::Select, {make.apply(Op::Equal, {adjoint, zero}), zero, share.amount});
  } else if (expr.op == Op::Surrogate) {
    result = {{expr.operands[1], adjoint, is_conditional}};
  } else {
    for (const ExprId operand : smooth_operands(operation)) {
      if (!is_active(operand) || std::ranges::count(result, operand, &Share::operand) > 0) continue;
      const ExprId factor = slope(operation, operand);
      if (factor == zero) continue;
      ExprId amount = make.apply(Op::Multiply, {adjoint, factor});
      // In a branch that was not taken, the slope may be infinite, or not exist. So is that of an exponential that
      // has overflowed below a fraction bar, as in a saturated logistic.
      if ((is_conditional || expr.op == Op::Exp || expr.op == Op::Expm1) && !model.expressions.constant(factor))
        amount = make.apply(Op::Select, {make.apply(Op::Equal, {adjoint, zero}), zero, amount});
      // The exponential of minus infinity, as of the time since a spike that never was, is such a branch too.
      result.push_back({operand, amount, is_conditional || expr.op == Op::Exp});
    }
  }
  std::erase_if(result, [&](const Share& share) { return !is_active(share.operand); });
  return result;
}

void Adjoints::require_repeatable(ExprId value) {
  model::Rewriter(make.model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& expr = make.model[id];
    if (expr.op == Op::Draw && make.model[expr.site()].renewal == model::Site::Renewal::EachExecution)
      refuse(make.model[expr.site()].span, "an expression with this draw in it",
             "give the random numbers to a `let` first");
    return expr.op == Op::Extent ? std::optional(id) : std::nullopt;
  })(value);
}

void Adjoints::refuse(Span span, const std::string& what, std::string advice) {
  if (refused_.insert(span).second)
    diagnostics_.error(span, "not-differentiable", what + " cannot be differentiated")
        .note(learn_, "the gradient of this block passes through it")
        .help(std::move(advice));
}

}  // namespace nnm::plan
