#pragma once
#include "compiler/lower/blocks.h"

namespace nnm::lower {

/// Writes blocks for one element. What they assign stays in registers until `store`.
class ElementCode : public BlockWriter {
 public:
  ElementCode(Evaluator& values, const Element& element);
  ElementCode(Evaluator& values, Value index) : ElementCode(values, Element{index, index}) {}

  Value evaluate(model::ExprId expr) { return values.scalar(expr, frame_); }
  Value get(model::VariableId variable);
  void set(model::VariableId variable, Value value);
  /// Stops the run, with the variable's name and the element's place, unless each is finite.
  void check_finite(std::span<const model::VariableId> variables);
  /// One test that covers them all.
  Value is_any_not_finite(std::span<const model::VariableId> variables);
  void store();

 private:
  void perform(const model::Statement& statement) override;
  Value test(model::ExprId condition) override { return evaluate(condition); }
  void before_control(const model::Statement& statement) override;
  void after_join() override { values.forget_element(); }
  void begin_pass(Value passes, Span loop) override;

  Registers registers_;
  Frame frame_;
};

}  // namespace nnm::lower
