// A group's equations, taken apart for the integrators.
#pragma once
#include <memory>

#include "compiler/solve/linear_form.h"
#include "compiler/solve/step_builder.h"

namespace nnm::solve {

/// Positions in `System::states`, in ascending order.
using Members = std::vector<size_t>;

/// A variable and its equation: value' = drift + the sum of amplitude * noise.
struct State {
  struct Noise {
    model::SiteId site;
    Term amplitude;
  };

  std::string name;
  Span span;
  Term value;
  Term drift;
  std::vector<Noise> noises;
  std::optional<Term> held;  ///< Whether it keeps its value in this step.
  bool decides_spike = false;
  Members reads;  ///< The other states in its equation.
  Members readers;

  /// `next`, unless the variable is held.
  Term unless_held(Term next) const { return held ? select(*held, value, next) : next; }
};

struct System {
  std::vector<State> states;
  std::unique_ptr<LinearForms> forms;  ///< In the states.

  /// Gives nothing, after reporting why, if noise does not enter linearly.
  static std::optional<System> analyse(StepBuilder& builder, model::GroupId group, Diagnostics& diagnostics);

  std::vector<Term> values() const;
  bool is_noisy(const Members& members) const;
  /// Rewrites expressions for when `fraction` of the step has passed and the states have `values`.
  Rewriter stage(double fraction, const std::vector<Term>& values) const;
  /// The same with the states as the step began.
  Rewriter stage(double fraction) const { return stage(fraction, {}); }
  /// `members` and all that they reach through `links`, which is `&State::reads` or `&State::readers`.
  Members closure(const Members& members, Members State::* links) const;
};

/// A standard normal number from a site of noise, the same throughout a step.
Term normal_draw(model::Model& model, model::SiteId site);

}  // namespace nnm::solve
