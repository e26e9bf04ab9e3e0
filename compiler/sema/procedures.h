// Procedures: the file's, which are compiled once for each combination of kinds of argument, and a neuron's, which
// are expanded where they are called.
#pragma once
#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// A procedure whose body is being checked, or has been.
struct ProcedureBody {
  const ast::Procedure* node = nullptr;
  Span call;                       ///< Its first.
  std::optional<uint32_t> number;  ///< Among the model's, unless it is a neuron's.
  std::vector<Value> parameters;   ///< What each stands for inside.
  std::optional<Quantity> result;  ///< The variable that `return` assigns.
  std::optional<model::ExprId> has_returned;
  std::optional<Span> bare_return;
  bool returns_value = false;  ///< Even if an error left it with no `result`.
};

struct ProcedureFacts {
  std::map<const ast::Procedure*, std::deque<ProcedureBody>> checked;
  std::vector<ProcedureBody*> open;  ///< From the outermost call inwards.
};

ProcedureFacts& procedure_facts(Context& context);

/// Adds the statements that call a procedure to the scope's block. Gives its result if `is_value_needed`.
std::optional<Quantity> call_procedure(Scope& scope, const Procedure& procedure, const ast::Call& call, Span span,
                                       bool is_value_needed);
void check_return(Scope& scope, const ast::Command& command, Span span);
/// Finds the mistakes that need no arguments to show, in the procedures of a file and its neurons that nothing calls.
void check_unused_procedures(Scope& file);

/// Runs `evaluate` in a scope that puts the calls that it meets into the block returned.
model::Block collect_calls(Scope& scope, const std::function<void(Scope&)>& evaluate);

/// Makes a block skip all that follows an assignment of true to `has_returned`.
void skip_after_returns(model::Block& block, model::ExprId has_returned);

}  // namespace nnm::sema
