#pragma once
#include <set>
#include <utility>

#include "compiler/plan/routines.h"

namespace nnm::plan {

using model::Block;
using model::ExprId;
using model::GroupId;
using model::Op;
using model::Side;
using model::Type;
using model::VariableId;

constexpr Side opposite(Side side) { return side == Side::Pre ? Side::Post : Side::Pre; }
constexpr Op leaf_of(Side side) { return side == Side::Pre ? Op::Pre : Op::Post; }
inline const model::Selection& end_of(const model::Connection& connection, Side side) {
  return side == Side::Pre ? connection.source : connection.target;
}
/// Whether the current neuron is among those of a selection.
ExprId is_selected(model::Model& model, const model::Selection& selection);
ExprId extent_of(model::Model& model, ExprId array, int axis = 0);
void append(Block& block, Block more);

/// Shorthand for the expressions, variables and statements that a plan adds to a model.
class Composer {
 public:
  Composer(model::Model& model, NetworkPlan& plan);

  ExprId apply(Op op, std::initializer_list<ExprId> operands) { return model.expressions.apply(op, operands); }
  ExprId integer(int64_t value) { return model.expressions.integer(value); }
  ExprId real(double value) { return model.expressions.real(value); }
  ExprId boolean(bool value) { return model.expressions.boolean(value); }
  ExprId zero(Type type);
  ExprId as_real(ExprId value) { return model.expressions.convert(value, Type::Real); }
  ExprId leaf(Op op) { return model.expressions.intern({.op = op, .type = op == Op::Dt ? Type::Real : Type::Int}); }
  /// The count of steps, as a real.
  ExprId now() { return as_real(leaf(Op::Step)); }
  ExprId with_operand(ExprId expr, size_t place, ExprId operand);
  ExprId over(GroupId group, ExprId expr);
  /// `expr`, written for one neuron, at the neuron `index`.
  ExprId at(GroupId population, ExprId expr, ExprId index) { return element(over(population, expr), {index}); }
  /// A subscript that is known to be in bounds. At most one of its indices may be an array.
  ExprId element(ExprId array, std::initializer_list<ExprId> subscripts);
  /// The element at a place in an array of up to three axes, which is read as one long first row.
  ExprId flat_element(ExprId array, ExprId place);
  ExprId slice(ExprId start, ExprId stop, ExprId step);
  ExprId everything() { return slice(integer(model::open_end), integer(model::open_end), integer(1)); }
  ExprId fill(ExprId value, std::span<const ExprId> extents);
  ExprId reduce(model::Reduction reduction, ExprId array);
  ExprId size_of(GroupId group);
  /// A real as an int, and a duration as a count of steps. `subject` is what a failure calls it.
  ExprId whole(ExprId value, std::string subject);
  ExprId steps(ExprId duration, std::string subject);

  /// A variable of no group, that changes while running.
  ExprId global(std::string name, Type type, int rank = 0);
  /// A variable with a value for each element of a group.
  ExprId field(GroupId group, std::string name, Type type, bool is_wide = false);
  ExprId local(std::string name, Type type, bool is_wide = false);
  VariableId id(ExprId variable) const { return model[variable].variable(); }

  model::Statement assign(ExprId target, ExprId value) const { return {span, model::Assign{target, value}}; }
  model::Statement when(ExprId condition, Block body, Block otherwise = {}) const;
  model::Statement refuse_unless(ExprId condition, Span where, std::string kind, std::string message) const;
  /// A loop in which the int `counter` runs from 0 up to `end`.
  Block count(ExprId counter, ExprId end, Block body);
  model::Statement perform(Operation operation);
  uint32_t add_routine(std::string name, Block body = {}, Routine::Use use = Routine::Use::EachStep);
  model::Statement invoke(uint32_t routine) const { return {span, model::Invoke{routine}}; }

  /// A pass over neurons, or nothing if the block is empty.
  void pass(GroupId population, Block body, Block& out, std::optional<ExprId> neuron = std::nullopt,
            bool is_exact = false);
  /// Replaces the parts of some code that `is_invariant` by locals, and lists them.
  void hoist_invariants(Block& body, std::span<ExprId*> others, std::optional<Side> row, Invariants& invariants);

  model::Model& model;
  NetworkPlan& plan;
  Span span;  ///< Given to the statements and variables that are made.

 private:
  ExprId checked(Op op, ExprId value, std::string subject);

  model::SiteId unchecked_;
};

}  // namespace nnm::plan
