// The blocks that `SOLVE` names: differential equations, reactions and linear systems.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/syntax/nmodl/execution.h"

namespace nnm::nmodl {
namespace {

constexpr size_t most_unknowns = 64;
/// In ms. NEURON finds a steady state by an implicit step of this length.
constexpr double endless_step = 1e9;

}  // namespace

bool Execution::is_state(const std::string& key) const {
  return variables_.places.contains(key) && variables_[key].role == Variable::Role::State;
}

const Routine& Execution::solved_routine(const Solve& solve) const {
  const Routine* routine = mechanism_.find(solve.routine.text);
  if (routine == nullptr) reject(solve.routine.span, fmt::format("there is no block `{}`", solve.routine.text));
  if (!routine->parameters.empty()) reject(solve.routine.span, "`SOLVE` gives no arguments");
  if (std::ranges::count(calls_, routine) > 0) reject(solve.routine.span, "this block solves itself");
  return *routine;
}

Execution::System Execution::run_system(const Routine& routine) {
  System system{&routine};
  System* const outer = std::exchange(system_, &system);
  calls_.push_back(&routine);
  in_scope(true, [&] {
    for (const char* flux : {"f_flux", "b_flux"}) declare(flux, formulas_.number(0));
    run(routine.body);
  });
  calls_.pop_back();
  system_ = outer;
  for (const auto& [key, volume] : system.volumes)
    if (const auto rate = values_.find(key + "'"); rate != values_.end())
      rate->second = formulas_.divide(rate->second, volume);
  return system;
}

Execution::System& Execution::open_system(Span span, std::string_view kind, const char* what) {
  if (system_ == nullptr || system_->routine->kind != kind)
    reject(span, fmt::format("{} belongs in a `{}` block", what, kind));
  return *system_;
}

Kinetics Execution::solve(Values& values) {
  Kinetics kinetics;
  const Routine* breakpoint = mechanism_.find("BREAKPOINT");
  if (breakpoint == nullptr) return kinetics;
  for (const Statement& statement : breakpoint->body) {
    const auto* solve = std::get_if<Solve>(&statement.node);
    if (solve == nullptr) continue;
    const Routine& routine = solved_routine(*solve);
    run_on(values, [&] {
      if (routine.kind == "LINEAR" || solve->is_steady_state) return solve_at_once(*solve);
      kinetics.conserved.merge(run_system(routine).tied);
      kinetics.is_implicit |=
          routine.kind == "KINETIC" || solve->method == "derivimplicit" || solve->method == "sparse";
    });
  }
  return kinetics;
}

void Execution::add_reaction(const Reaction& reaction, Span span) {
  open_system(span, "KINETIC", "a reaction");
  std::array fluxes{number(reaction.rates[0]),
                    reaction.rates.size() > 1 ? number(reaction.rates[1]) : formulas_.number(0)};
  const std::array sides{&reaction.left, &reaction.right};
  std::vector<std::string> names;
  for (size_t side = 0; side < 2; ++side)
    for (const auto& [count, variable] : *sides[side]) {
      names.push_back(key_of(variable));
      if (!reaction.is_flux)
        fluxes[side] =
            formulas_.multiply(fluxes[side], formulas_.apply("^", {number(variable), formulas_.number(count)}));
    }
  const Formula net = formulas_.subtract(fluxes[0], fluxes[1]);
  suggest_name(net, fmt::format("{}_{}", reaction.is_flux ? "into" : "flux", fmt::join(names, "_")), true);
  for (size_t side = 0; side < 2; ++side) {
    values_[key_of({Expr::Kind::Variable, span, side == 0 ? "f_flux" : "b_flux"})] = fluxes[side];
    for (const auto& [count, variable] : *sides[side]) {
      const std::string key = key_of(variable);
      if (!is_state(key)) continue;
      Formula& rate = values_.try_emplace(key + "'", formulas_.number(0)).first->second;
      rate = formulas_.apply(side == 0 && !reaction.is_flux ? "-" : "+",
                             {rate, formulas_.multiply(formulas_.number(count), net)});
      require_shallow(rate, span);
    }
  }
}

void Execution::add_compartment(const Compartment& compartment, Span span) {
  System& system = open_system(span, "KINETIC", "`COMPARTMENT`");
  for (const Name& state : compartment.states) {
    const auto length = variables_.lengths.find(state.text);
    if (length == variables_.lengths.end()) {
      system.volumes[state.text] = number(compartment.volume);
      continue;
    }
    for (int index = 0; index < length->second; ++index)
      in_scope(false, [&] {
        if (compartment.counter) declare(compartment.counter->text, formulas_.number(index));
        system.volumes[element_name(state.text, index)] = number(compartment.volume);
      });
  }
}

void Execution::add_equation(const Equation& equation, Span span) {
  if (open_choices_ > 0) refuse(span, "an equation that holds only under a condition");
  open_system(span, "LINEAR", "an equation after `~`")
      .residuals.push_back(formulas_.subtract(number(equation.left), number(equation.right)));
}

/// As in NEURON, each state counts with its volume, and the last that is still free takes up the difference.
void Execution::conserve(const Conservation& conservation, Span span) {
  System& system = open_system(span, "KINETIC", "`CONSERVE`");
  if (open_choices_ > 0) refuse(span, "a `CONSERVE` that holds only under a condition");
  std::vector<std::string> keys;
  for (const auto& [count, state] : conservation.states)
    if (!is_state(keys.emplace_back(key_of(state))))
      reject(state.span, fmt::format("`{}` is not a `STATE`", state.text));
  const auto last = std::find_if(keys.rbegin(), keys.rend(), [&](const std::string& key) {
    return variables_[key].path.empty() && !system.summed.contains(key);
  });
  if (last == keys.rend())
    refuse(span, "this `CONSERVE`", "it needs a state of its own that is no ion's concentration");
  Formula rest = number(conservation.total), share = formulas_.number(0);
  for (size_t k = 0; k < keys.size(); ++k) {
    Formula weight = formulas_.number(conservation.states[k].count);
    if (system.volumes.contains(keys[k])) weight = formulas_.multiply(weight, system.volumes[keys[k]]);
    system.summed.insert(keys[k]);
    if (keys[k] == *last)
      share = formulas_.add(share, weight);
    else
      rest = formulas_.subtract(rest, formulas_.multiply(weight, variables_[keys[k]].stored));
    require_shallow(rest, span);
  }
  system.tied[*last] = formulas_.divide(rest, share);
}

std::vector<Formula> Execution::find_roots(std::span<const Formula> residuals, std::span<const Formula> unknowns,
                                           const std::vector<Formula>& guess, const Name& block) {
  std::vector<LinearForm> rows;
  for (const Formula residual : residuals) {
    if (const auto row = linear_form(formulas_, residual, unknowns)) rows.push_back(*row);
    count_work(block.span, 1);
  }
  const bool is_linear = rows.size() == residuals.size();
  const auto solution =
      is_linear ? solve_linear(formulas_, std::move(rows)) : solve_by_newton(formulas_, residuals, unknowns, guess);
  if (solution) return *solution;
  if (is_linear) reject(block.span, fmt::format("`{}` has no single solution", block.text));
  refuse(block.span, fmt::format("this `SOLVE`, as Newton's method does not soon settle on `{}`", block.text),
         "assign the states' first values in `INITIAL`");
}

/// `SOLVE` of a `LINEAR` block, or for a steady state.
void Execution::solve_at_once(const Solve& solve) {
  const Routine& routine = solved_routine(solve);
  const Span span = solve.routine.span;
  if (routine.kind == "PROCEDURE") {
    expand(routine, {}, span);
    return;
  }
  if (routine.kind != "LINEAR" && !solve.is_steady_state)
    refuse(span, "a step of differential equations here", "`SOLVE` them at the top level of `BREAKPOINT`");
  const Values before = values_;
  for (const Variable& variable : variables_.all)
    if (is_state(variable.name)) {
      values_[variable.name] = variable.stored;
      values_.erase(variable.name + "'");
    }
  const System system = run_system(routine);

  std::vector<Formula> residuals = system.residuals;
  const std::vector<Formula> mentioned = reachable(residuals);
  std::vector<const Variable*> states;
  std::vector<Formula> unknowns;
  for (const Variable& state : variables_.all) {
    if (!is_state(state.name)) continue;
    const auto rate = values_.extract(state.name + "'");
    if (routine.kind == "LINEAR" ? std::ranges::count(mentioned, state.stored) == 0 : rate.empty()) continue;
    if (!routine.unknowns.empty() &&
        std::ranges::count(routine.unknowns, state.name.substr(0, state.name.find('[')), &Name::text) == 0)
      continue;
    states.push_back(&state);
    unknowns.push_back(state.stored);
    if (routine.kind == "LINEAR") continue;
    const Formula change = formulas_.subtract(state.stored, before.at(state.name));
    residuals.push_back(
        system.tied.contains(state.name) ? formulas_.subtract(state.stored, system.tied.at(state.name))
        : system.summed.contains(state.name)
            ? rate.mapped()
            : formulas_.subtract(rate.mapped(), formulas_.divide(change, formulas_.number(endless_step))));
  }
  if (residuals.size() != unknowns.size())
    reject(span,
           fmt::format("`{}` has {} equations for {} states", routine.name.text, residuals.size(), states.size()));
  if (unknowns.size() > most_unknowns) exceed(span, fmt::format("at most {} states can be solved for", most_unknowns));

  std::map<Formula, Formula> known, others;
  for (const Variable& state : variables_.all)
    if (is_state(state.name)) known[state.stored] = before.at(state.name);
  others = known;
  std::vector<Formula> guess;
  guess.reserve(unknowns.size());
  for (const Formula unknown : unknowns) guess.push_back(others.extract(unknown).mapped());
  for (Formula& residual : residuals) residual = formulas_.substitute(residual, others);
  const std::vector<Formula> solution = find_roots(residuals, unknowns, guess, solve.routine);

  // Whatever else the block assigns follows from the solution.
  for (size_t k = 0; k < states.size(); ++k) {
    require_shallow(known[unknowns[k]] = solution[k], span);
    suggest_name(solution[k], states[k]->name + "_solved", true);
  }
  for (auto& [key, value] : values_) {
    if (const auto earlier = before.find(key); is_state(key) || earlier == before.end() || earlier->second != value)
      require_shallow(value = formulas_.substitute(value, known), span);
  }
  values_.insert(before.begin(), before.end());
}

}  // namespace nnm::nmodl
