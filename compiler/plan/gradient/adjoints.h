// The chain rule for expressions. A variable's adjoint is another like it, which holds the derivative of the loss with
// respect to its present value.
#pragma once
#include <unordered_map>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/plan/composer.h"

namespace nnm::plan {

class Adjoints {
 public:
  Adjoints(Composer& make, Diagnostics& diagnostics);

  /// Says that a value of `variable` is made from `value`. All come before `choose_active`.
  void note_flow(VariableId variable, ExprId value);
  /// A variable is active if it lies on a smooth path from a learned one to the loss. Reports those that have none.
  void choose_active(const model::Learn& learn);
  bool is_active(VariableId variable) const { return adjoints_.contains(canonical(variable)); }
  bool is_active(ExprId expr);
  /// By the variable that each is the adjoint of.
  const std::map<VariableId, VariableId>& all() const { return adjoints_; }
  /// The field that an array is a view of; any other variable itself.
  VariableId canonical(VariableId variable) const;

  /// An assignment's target, but in the adjoint of its variable.
  ExprId of(ExprId target);
  /// Appends what sets all the adjoints to 0.
  void clear(Block& out);

  /// What one operation, element by element, adds to the adjoint of an operand.
  struct Share {
    ExprId operand{}, amount{};
    bool is_conditional = false;  ///< Whether the operand may not have been evaluated where the amount is 0.
  };
  std::vector<Share> shares(ExprId operation, ExprId adjoint, bool is_conditional);

  // arrays.cpp
  /// Appends what adds `seed`, the adjoint of a statement's expression, to those of its variables. The seed has the
  /// expression's shape, or one that this was broadcast to.
  void propagate(ExprId expr, ExprId seed, Block& out);
  ExprId zeros_like(ExprId array);

  // elements.cpp. Each appends the adjoint of a pass, for when its variables are as they were before it.
  void reverse(const NeuronPass& pass, Block& out);
  void reverse(const SynapsePass& pass, Block& out);
  void reverse(const Product& product, Block& out);
  /// Likewise for `Over`, whose seed is a field.
  void reverse_over(GroupId group, ExprId expr, ExprId seed, Block& out);

  /// Reports a value that the adjoint of a statement needs, but that would be drawn afresh.
  void require_repeatable(ExprId value);
  /// `what` is the subject of "cannot be differentiated".
  void refuse(Span span, const std::string& what, std::string advice = {});

  Composer& make;

 private:
  std::span<const ExprId> smooth_operands(ExprId expr) const;
  ExprId slope(ExprId operation, ExprId operand);
  VariableId add_adjoint(VariableId variable);

  Diagnostics& diagnostics_;
  std::map<VariableId, Alias> views_;
  std::map<VariableId, std::set<VariableId>> sources_;
  std::map<VariableId, VariableId> adjoints_;
  std::unordered_map<ExprId, bool> active_;
  Span learn_;
  std::set<Span> refused_;
};

}  // namespace nnm::plan
