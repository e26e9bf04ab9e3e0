// The approximate integrators. Each gives the values of a part's members at the end of the step, before any hold.
#pragma once
#include "compiler/solve/system.h"

namespace nnm::solve {

struct Part {
  StepBuilder& builder;
  System& system;
  const Members& members;
  /// For each member. Its noise is a forcing here, constant over the step and sized at the start, as Itô's rule needs.
  std::vector<Term> derivatives;
  /// The values of all states in mid-step and at the end, where they are already known, and otherwise at the start.
  const std::vector<Term>& middle;
  const std::vector<Term>& end;

  size_t size() const { return members.size(); }
  const State& state(size_t i) const { return system.states[members[i]]; }
};

std::vector<Term> euler(const Part& part);
std::vector<Term> exponential_euler(const Part& part);
/// Exponential Euler with the rates taken at a first estimate of mid-step, which makes it second order.
std::vector<Term> exponential_midpoint(const Part& part);
/// Takes an Euler step instead where a variable that decides a spike runs away within the step.
std::vector<Term> runge_kutta(const Part& part);
/// Gives the slope at the end of the step `weight`, and that at the start the rest: 1 for backward Euler, 1/2 for
/// Crank-Nicolson. The part must be the whole system.
std::vector<Term> implicit_step(const Part& part, double weight);

}  // namespace nnm::solve
