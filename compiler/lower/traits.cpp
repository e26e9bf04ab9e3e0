#include "compiler/lower/traits.h"

#include "compiler/model/precision.h"

namespace nnm::lower {

using model::Op;

namespace {

bool passes_time_on(Op op) {
  return (op >= Op::Add && op <= Op::MultiplyAdd) || (op >= Op::FloorDivide && op <= Op::Abs) || op == Op::Select;
}

}  // namespace

bool is_fetched(const model::Model& model, const model::Expr& expr) {
  return expr.op == Op::SpikeTimes || expr.op == Op::SpikeIndices ||
         (expr.op == Op::Over && model[expr.group()].connection() != nullptr);
}

Traits TraitTable::operator[](model::ExprId id) {
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  const model::Expr& expr = model_[id];
  Traits traits;
  for (const model::ExprId operand : expr.operands) {
    const Traits below = (*this)[operand];
    traits.is_open |= below.is_open && expr.op != Op::Over && expr.op != Op::Compute;
    traits.needs_guard |= below.needs_guard;
    traits.is_clocked |= below.is_clocked && passes_time_on(expr.op);
    traits.calls |= below.calls;
  }
  traits.calls |= expr.op == Op::Reduce || expr.op == Op::Compute || is_fetched(model_, expr);
  switch (expr.op) {
    case Op::Own:
      traits.is_clocked = model_[expr.variable()].is_time && model_[expr.variable()].changes_while_running;
      [[fallthrough]];
    case Op::At:
    case Op::Index:
    case Op::Pre:
    case Op::Post: traits.is_open = true; break;
    case Op::Read: traits.is_open = model_[expr.variable()].role == model::Variable::Role::Local; break;
    case Op::Time: traits.is_clocked = true; break;
    case Op::Convert:
      traits.is_clocked = model_[expr.operands[0]].type == model::Type::Int || model::bits_of(expr) == 64;
      break;
    case Op::Draw: traits.is_open = traits.needs_guard = true; break;
    case Op::FloorDivide:
    case Op::Modulo: traits.needs_guard |= expr.type == model::Type::Int; break;
    case Op::Whole:
    case Op::Steps:
    case Op::Subscript:
    case Op::Extent:
    case Op::Compute:
    case Op::Reduce: traits.needs_guard = true; break;
    default: break;
  }
  return known_[id] = traits;
}

}  // namespace nnm::lower
