// `learn` blocks, their optimisers, and the form that a network takes when gradients pass through its steps.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

struct LearningFacts {
  struct Gradient {
    Quantity own;  ///< Written for one element.
    Span first_use;
    bool is_learned = false;
  };
  /// A variable has a gradient for each unit that its losses have.
  struct Gradients {
    std::deque<Gradient> by_unit;
    size_t present = 0;      ///< That of the nearest block above.
    model::ExprId latest{};  ///< An int: that of the block that ran last, from 1; 0 before any has.
  };
  struct Optimiser {
    model::VariableId learned{};
    std::vector<model::VariableId> states;  ///< The first counts its updates.
  };
  std::map<model::VariableId, Gradients> gradients;
  std::vector<Optimiser> optimisers;
  std::optional<Quantity> loss;  ///< Of the block that is being checked.
  bool has_minimised = false;
  std::vector<model::VariableId> optimiser_states;  ///< Those that a checkpoint keeps.
};

// learn.cpp
/// Gives false for an item that is neither `learn` nor `minimize`.
bool check_learning(Scope& scope, const ast::Item& item);
Builtin gradient_builtin();
model::ExprId is_finite(Context& context, model::ExprId value);
/// Once all the statements are checked: puts the procedures that the blocks call in place of the calls.
void finish_learning(Context& context);

// optimiser.cpp
/// Adds the statements that apply `use` once to `variable`, whose gradient is known.
void apply_optimiser(Scope& scope, const ast::Expr& use, const Operand& variable, const Quantity& gradient,
                     const Measure& loss);
/// Once all the statements are checked: has the optimiser of a `var` begin and end with it.
void scope_optimisers(Context& context);
/// The size, in SI units, of the unit that a value is shown in.
double size_of_unit(const model::Unit& unit);

// count_slopes.cpp
/// `sums` has, for each population's count of spikes, a real variable with its slope.
void give_counts_slopes(model::Model& model, std::map<model::ExprId, model::ExprId> sums);

// stepwise.cpp
/// Makes each neuron's spikes a number in each step, and what they do at synapses a product with that number.
void make_spikes_stepwise(Context& context);

// surrogates.cpp
/// Gives spikes a slope, from the function `surrogate` as the file sees it. Needs the variables' units.
void add_surrogates(Scope& file);

}  // namespace nnm::sema
