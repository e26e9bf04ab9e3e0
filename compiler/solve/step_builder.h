#pragma once
#include <string>

#include "compiler/solve/solve.h"
#include "compiler/solve/variation.h"

namespace nnm::solve {

/// The blocks of an `Integration`, from the least often run to the most.
enum class Phase : uint8_t { PrepareShared, PrepareEach, Advance };

/// Adds the variables and statements of one group's integration.
class StepBuilder {
 public:
  StepBuilder(model::Model& model, model::GroupId group) : model_(model), group_(group), variations_(model) {}

  model::Model& model() { return model_; }
  Integration& result() { return result_; }
  model::Block& block(Phase phase);
  Term dt();
  const Variation& variation(Term term) { return variations_(term); }
  /// The earliest phase that can compute `term`.
  Phase phase(Term term);

  /// A new local for use in `phase`, with no value yet. A wide one keeps 64 bits.
  Term declare(Phase phase, const std::string& name, model::Type type = model::Type::Real, bool wide = false);
  void assign(model::Block& block, Term target, Term value);
  /// Computes `value` into a new local, at the end of `block`, which is part of `advance`.
  Term let(model::Block& block, const std::string& name, Term value);
  Term let(const std::string& name, Term value) { return let(result_.advance, name, value); }
  /// Computes `value` at the end of a prepare block, into a new variable of the group.
  Term store(Phase phase, Term value);
  /// Appends a loop that runs `body` at most `limit` times, and only while `condition` holds.
  void repeat(Phase phase, int limit, std::optional<Term> condition, model::Block body);
  model::Statement statement(decltype(model::Statement::node) node) const;

 private:
  Term add(model::Variable variable);

  model::Model& model_;
  model::GroupId group_;
  Variations variations_;
  Integration result_;
  size_t stored_count_ = 0;
};

}  // namespace nnm::solve
