#include "compiler/solve/linear_form.h"

namespace nnm::solve {
namespace {

Rewriter zeroing(const std::function<bool(Term)>& mentions) {
  return {[mentions](Term term) { return mentions(term) ? all_operands(term) : Operands{}; },
          [mentions](Term original, Term rebuilt) {
            if (!mentions(original)) return original;
            return original->operands.empty() ? original.real(0) : simplified(rebuilt);
          }};
}

}  // namespace

LinearForms::LinearForms(const std::vector<Term>& unknowns) {
  for (size_t k = 0; k < unknowns.size(); ++k) {
    positions_.emplace(unknowns[k].id(), k);
    const auto mentions = [this, k](Term term) { return shape(term).mentions.test(k); };
    slopes_.emplace_back(unknowns[k], mentions);
    intercepts_.push_back(zeroing(mentions));
  }
  intercepts_.push_back(zeroing([this](Term term) { return shape(term).mentions.any(); }));
}

const LinearForms::Shape& LinearForms::shape(Term term) {
  return shapes_.get(term, stage_operands, [&](Term each) { return compute(each); });
}

std::vector<size_t> LinearForms::mentioned(Term term) {
  const auto& mentions = shape(term).mentions;
  std::vector<size_t> result;
  for (size_t k = mentions.find_first(); k < mentions.size(); k = mentions.find_next(k)) result.push_back(k);
  return result;
}

LinearForms::Shape LinearForms::compute(Term term) const {
  Shape result{boost::dynamic_bitset<>(slopes_.size()), boost::dynamic_bitset<>(slopes_.size())};
  if (const auto unknown = positions_.find(term.id()); unknown != positions_.end())
    result.mentions.set(unknown->second);
  const Operands operands = stage_operands(term);
  if (operands.empty()) return result;
  for (const ExprId operand : operands) {
    const Shape& shape = shapes_[operand];
    result.mentions |= shape.mentions;
    result.curved |= shape.curved;
    result.linear &= shape.linear;
  }
  const auto mentions = [&](size_t position) -> const auto& { return shapes_[operands[position]].mentions; };
  const auto bend = [&](const boost::dynamic_bitset<>& unknowns) {
    result.curved |= unknowns;
    result.linear &= unknowns.none();
  };
  switch (term->op) {
    case Op::Add:
    case Op::Subtract:
    case Op::Negate: break;
    case Op::Multiply:
    case Op::MultiplyAdd:
      bend(mentions(0) & mentions(1));
      result.linear &= mentions(0).none() || mentions(1).none();
      break;
    case Op::Divide: bend(mentions(1)); break;
    case Op::Select: bend(mentions(0)); break;
    default: bend(result.mentions);
  }
  return result;
}

}  // namespace nnm::solve
