#pragma once
#include <array>

#include "compiler/model/rewrite.h"

namespace nnm::plan {

/// Takes work out of code that runs for many elements, into statements that run before it. What only a branch needs is
/// done only if that will be taken, wherever its condition can be known by then. Elsewhere, a function of arrays fails
/// only if the code comes to use its value.
class Hoister {
 public:
  explicit Hoister(model::Model& model) : model_(model) {}
  virtual ~Hoister() = default;

  void hoist(model::Block& code, model::Block& before);
  model::ExprId hoist(model::ExprId expr, model::Block& before);

 protected:
  /// Whether this takes one number out of the result of an `ArrayFunction`, as `median` does. Such an index is not
  /// checked, so it must move with its array, which a branch that is not taken leaves empty.
  bool picks_computed_number(const model::Expr& expr) const;

  model::Model& model_;

 private:
  using Preparations = std::array<model::Block, 2>;  ///< For when a condition holds, and when it fails.

  virtual bool should_hoist(model::ExprId expr) const = 0;
  /// Whether it could fail although the code never comes to use it.
  virtual bool may_fail_needlessly(model::ExprId value) const;
  /// Gives a new global that `before` sets to the value.
  virtual model::ExprId keep(model::ExprId value, model::Block& before, bool is_guarded) = 0;
  /// Whether a part of a condition has the same value in `before` as in the code.
  virtual bool is_settled(const model::Expr& part) const = 0;
  /// Appends whatever else the code needs, less its decided branches.
  virtual void complete(const model::Block& /*code*/, model::Block& /*before*/) {}

  void take_from(model::Block& code, model::Block& before, bool is_guarded);
  model::ExprId take_from(model::ExprId expr, model::Block& before, bool is_guarded);
  model::ExprId keep_if_defined(model::ExprId value, model::Block& before, bool is_guarded);
  /// Makes each use of a global that may have been left without its value fail then.
  model::ExprId check_uses(model::ExprId root);
  model::Rewriter rewriter(model::Block& before, bool is_guarded);
  model::ExprId hoist_from_choice(model::ExprId choice, model::Block& before, bool is_guarded);
  bool is_decided_ahead(model::ExprId condition) const;
  model::ExprId decide(model::ExprId condition, Preparations preparations, model::Block& before);

  /// For each such global: whether it has its value, and what to say if not.
  std::map<model::VariableId, std::pair<model::ExprId, model::SiteId>> doubts_;
};

}  // namespace nnm::plan
