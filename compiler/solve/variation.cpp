#include "compiler/solve/variation.h"

namespace nnm::solve {

const Variation& Variations::operator()(Term term) {
  return known_.get(term, all_operands, [&](Term each) { return compute(each); });
}

Variation Variations::compute(Term term) const {
  Variation result;
  for (const ExprId id : term->operands) {
    const Variation& operand = known_[id];
    result.by_element |= operand.by_element;
    result.changing |= operand.changing;
    result.timed |= operand.timed;
    result.noisy |= operand.noisy;
    result.fallible |= operand.fallible;
    result.wide |= operand.wide;
  }
  switch (term->op) {
    case Op::Read:
    case Op::Own: {
      const model::Variable& variable = model_[term->variable()];
      const bool is_global = term->op == Op::Read && variable.role != model::Variable::Role::Local;
      return {.by_element = variable.varies_by_element && !is_global,
              .changing = variable.changes_while_running,
              .wide = variable.is_time};
    }
    case Op::Index:
    case Op::Pre:
    case Op::Post: return {.by_element = true};
    case Op::Step:
    case Op::SpikeTimes:
    case Op::SpikeIndices: return {.changing = true};
    case Op::Time: return {.changing = true, .timed = term->number == 0};
    case Op::Noise: return {.by_element = true, .changing = true, .noisy = true};
    case Op::Over: return {.changing = true, .noisy = result.noisy, .fallible = true};
    case Op::At: break;
    case Op::Draw: result.by_element = result.changing = true; break;
    case Op::FloorDivide:
    case Op::Modulo: result.fallible |= term->type == model::Type::Int; break;
    case Op::Whole:
    case Op::Steps: result.fallible = true; break;
    default: result.fallible |= !term->operands.empty() && !is_elementwise(term->op);
  }
  return result;
}

}  // namespace nnm::solve
