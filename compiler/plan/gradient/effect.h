#pragma once
#include "compiler/plan/composer.h"

namespace nnm::plan {

/// What code for one element does, as an expression for each variable that it assigns, in the values from before it.
class Effect {
 public:
  Effect(Composer& make, const Invariants& invariants);

  /// Gives the place of a loop that has no fixed limit, if there is one. The effect is then unknown.
  std::optional<Span> run(const Block& block);
  /// The value of an expression after the code. Each `At` in it holds one variable.
  ExprId value(ExprId expr);
  /// By the target of the assignment, locals included.
  const std::map<ExprId, ExprId>& results() const { return values_; }

 private:
  using Values = std::map<ExprId, ExprId>;

  std::optional<Span> run(const model::Loop& loop, Span span);
  /// Keeps the present values where `condition` holds.
  void merge(ExprId condition, const Values& otherwise);
  /// An `At` with its segment's number worked out.
  ExprId placed(ExprId id);
  ExprId distribute(const model::Expr& at);

  Composer& make_;
  Values values_;
};

}  // namespace nnm::plan
