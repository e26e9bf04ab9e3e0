#pragma once
#include <array>

#include "compiler/model/rewrite.h"

namespace nnm::plan {

/// Takes work out of code that runs for many elements, into statements that run before it. What only a branch needs is
/// done only if that will be taken, wherever its condition can be known by then.
class Hoister {
 public:
  explicit Hoister(model::Model& model) : model_(model) {}
  virtual ~Hoister() = default;

  void hoist(model::Block& code, model::Block& before, bool is_guarded = false);
  model::ExprId hoist(model::ExprId expr, model::Block& before, bool is_guarded = false);

 protected:
  /// Whether this takes one number out of the result of an `ArrayFunction`, as `median` does. Such an index is not
  /// checked, so it must move with its array, which a branch that is not taken leaves empty.
  bool picks_computed_number(const model::Expr& expr) const;

  model::Model& model_;

 private:
  using Preparations = std::array<model::Block, 2>;  ///< For when a condition holds, and when it fails.

  virtual bool should_hoist(model::ExprId expr) const = 0;
  /// Gives a new global that `before` sets to the value.
  virtual model::ExprId keep(model::ExprId value, model::Block& before, bool is_guarded) = 0;
  /// Whether a part of a condition has the same value in `before` as in the code.
  virtual bool is_settled(const model::Expr& part) const = 0;
  /// Appends whatever else the code needs, less its decided branches.
  virtual void complete(const model::Block& /*code*/, model::Block& /*before*/) {}

  model::Rewriter rewriter(model::Block& before, bool is_guarded);
  model::ExprId hoist_from_choice(model::ExprId choice, model::Block& before, bool is_guarded);
  bool is_decided_ahead(model::ExprId condition) const;
  model::ExprId decide(model::ExprId condition, Preparations preparations, model::Block& before);
};

}  // namespace nnm::plan
