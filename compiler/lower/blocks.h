#pragma once
#include "compiler/lower/evaluator.h"

namespace nnm::lower {

/// The control flow that the file's statements and an element's code have in common.
class BlockWriter {
 public:
  explicit BlockWriter(Evaluator& values) : values(values), out(values.out), model(values.model) {}
  BlockWriter(const BlockWriter&) = delete;
  BlockWriter& operator=(const BlockWriter&) = delete;
  virtual ~BlockWriter() = default;

  void run(const model::Block& block);
  void run(const model::Statement& statement);

 protected:
  /// Anything but control flow.
  virtual void perform(const model::Statement& statement) = 0;
  virtual Value test(model::ExprId condition) = 0;
  /// Called before a branch or a loop, and wherever control flow joins.
  virtual void before_control(const model::Statement& /*statement*/) {}
  virtual void after_join() = 0;
  /// Called at the start of each pass of a loop, to keep an endless one from hanging the run.
  virtual void begin_pass(Value passes, Span loop) = 0;

  bool is_nested() const { return depth_ > 0; }

  Evaluator& values;
  Writer& out;
  const model::Model& model;

 private:
  void run_if(const model::If& branch);
  void run_loop(const model::Loop& loop, Span span);

  /// In a loop that has a `continue`, the body is a loop of one pass, and this local says if it ended by `break`.
  std::optional<Value> has_broken_;
  int depth_ = 0;
};

}  // namespace nnm::lower
