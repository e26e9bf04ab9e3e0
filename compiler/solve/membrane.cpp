#include "compiler/solve/membrane.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/solve/linear_form.h"
#include "compiler/solve/rearrange.h"
#include "compiler/solve/stage_time.h"

namespace nnm::solve {
namespace {

using model::VariableId;

/// A regenerative current may take at most this share of the capacitance off the diagonal, which must stay positive.
constexpr double most_negative_slope = 0.25;

class Membrane {
 public:
  Membrane(model::Model& model, model::GroupId group)
      : model_(model),
        group_(group),
        cable_(*model[model.owner_of(group)].cable()),
        builder_(model, group),
        zero_(builder_.dt().real(0)),
        per_time_((cable_.is_second_order ? 2 : 1) / builder_.dt()) {}

  Integration run(const Options& options) {
    const std::vector<model::Current>& currents = model_[group_].population()->currents;
    std::vector<Term> values;
    for (const model::Current& current : currents) values.push_back(term(current.value));
    fix_time_in_jumps(values);
    Rewriter in_mid_step = substitution(values_in_mid_step());
    std::map<std::optional<ExprId>, std::vector<model::Current>> by_node;
    if (group_ == cable_.patches.front()) by_node.try_emplace(std::nullopt);
    for (size_t index = 0; index < currents.size(); ++index)
      by_node[currents[index].node].emplace_back(currents[index]).value = in_mid_step(values[index]).id();
    for (auto& [node, flowing] : by_node) add_at(node, flowing);
    rearrange(builder_, options);
    return std::move(builder_.result());
  }

 private:
  /// A current as `slope * v - drive`.
  struct Line {
    Term slope, drive;
  };

  Term term(ExprId id) { return {model_.expressions, id}; }
  Term of_node(VariableId variable, std::optional<ExprId> node) {
    const ExprId own = model_.value_of(variable);
    return term(node ? model_.at(cable_.patches.front(), own, *node) : own);
  }

  /// States that follow the voltage are kept half a step ahead of it, which is what makes the scheme second order. The
  /// others keep time with it, so that a spike can add to them, and are taken half a step on here.
  std::unordered_map<ExprId, Term> values_in_mid_step() {
    std::unordered_map<ExprId, Term> values{{time_at(model_.expressions, 1).id(), time_at(model_.expressions, 0.5)}};
    if (!cable_.is_second_order) return values;
    const std::vector<model::Equation>& equations = model_[group_].equations;
    std::set<VariableId> staggered{cable_.voltage};
    const auto is_staggered = [&](const model::Expr& part) {
      return part.op == Op::Noise || (part.op == Op::Own && staggered.contains(part.variable()));
    };
    staggered.insert(cable_.ion_currents.begin(), cable_.ion_currents.end());
    for (size_t before = 0; std::exchange(before, staggered.size()) != staggered.size();)
      for (const model::Equation& equation : equations)
        if (model_.expressions.contains(equation.derivative, is_staggered)) staggered.insert(equation.variable);
    Rewriter at_start = substitution({{time_at(model_.expressions, 1).id(), time_at(model_.expressions, 0)}});
    for (const model::Equation& equation : equations) {
      if (staggered.contains(equation.variable)) continue;
      const Term state = term(model_.value_of(equation.variable));
      const Term rate = at_start(term(equation.derivative));
      const Term half = 0.5 * builder_.dt();
      values.emplace(state.id(), state + half * call(Op::Exprel, half * LinearForms({state}).slope(rate, 0)) * rate);
    }
    return values;
  }

  void add_at(std::optional<ExprId> node, std::span<model::Current> currents) {
    Term v = of_node(cable_.voltage, node);
    if (node) {
      const Term local = builder_.let("v", v);
      model::Rewriter as_local(model_,
                               [&](ExprId id) { return id == v.id() ? std::optional(local.id()) : std::nullopt; });
      for (model::Current& current : currents) current.value = as_local(current.value);
      v = local;
    }
    const Term area = of_node(cable_.area, node);
    const Term capacitive = per_time_ * of_node(cable_.capacitance, node);
    Line total{zero_, zero_};
    for (const bool are_densities : {true, false}) {
      Term sum = zero_;
      for (const model::Current& current : currents)
        if (current.is_density == are_densities) sum = sum + term(current.value);
      Line line = linearise(sum, v, are_densities ? area : zero_.real(1), capacitive);
      if (!are_densities && cable_.is_second_order) line = damped(line, v, capacitive);
      total = {total.slope + line.slope, total.drive + line.drive};
    }

    // All is read before anything is assigned.
    const bool starts_sums = group_ == cable_.patches.front();
    std::vector<std::pair<Term, Term>> sums;
    const auto add = [&](VariableId variable, Term first, Term amount) {
      const Term sum = of_node(variable, node);
      if (starts_sums || !amount.is(0))
        sums.emplace_back(sum, builder_.let(model_[variable].name, (starts_sums ? first : sum) + amount));
    };
    add(cable_.diagonal, capacitive, total.slope);
    add(cable_.right, capacitive * v, total.drive);
    for (const VariableId ion : cable_.ion_currents) {
      Term density = zero_;
      for (const model::Current& current : currents)
        if (current.ion == ion)
          density = density + (current.is_density ? term(current.value) : term(current.value) / area);
      add(ion, zero_, density);
    }
    for (const auto& [sum, value] : sums) builder_.assign(builder_.block(Phase::Advance), sum, value);
  }

  static Line linearise(Term current, Term v, Term scale, Term capacitive) {
    LinearForms forms({v});
    const Term slope = scale * forms.slope(current, 0);
    if (forms.shape(current).linear) return {slope, -(scale * forms.intercept(current))};
    const Term bounded = call(Op::Max, slope, -most_negative_slope * capacitive);
    return {bounded, bounded * v - scale * current};
  }

  /// Crank-Nicolson would make a clamp ring, and a strong gap junction diverge. This moves the voltage that a point's
  /// current sees towards the end of the step as its conductance grows, by an amount that keeps the second order.
  static Line damped(const Line& line, Term v, Term capacitive) {
    if (line.slope.is(0)) return line;
    const Term conductance = call(Op::Max, line.slope, v.real(0));
    const Term more = conductance * conductance / (conductance + 0.5 * capacitive);
    return {line.slope + more, line.drive + more * v};
  }

  model::Model& model_;
  model::GroupId group_;
  const model::Cable& cable_;
  StepBuilder builder_;
  Term zero_, per_time_;
};

}  // namespace

Integration add_currents(model::Model& model, model::GroupId group, const Options& options) {
  return Membrane(model, group).run(options);
}

}  // namespace nnm::solve
