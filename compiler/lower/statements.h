#pragma once
#include "compiler/lower/blocks.h"

namespace nnm::lower {

/// Writes the file's statements, which work on whole arrays and call the runtime.
class StatementCode : public BlockWriter {
 public:
  using BlockWriter::BlockWriter;

  /// The arrays that were made to be arguments, and so must last through a call.
  const std::vector<runtime::Operand>& lent() const { return lent_; }

 private:
  void perform(const model::Statement& statement) override;
  Value test(model::ExprId condition) override;
  void before_control(const model::Statement& statement) override;
  void after_join() override { values.forget_all(); }
  void begin_pass(Value passes, Span loop) override;

  void write(const model::Run& run, Span span);
  void write(const model::Each& each);
  void write(const model::Call& call);
  void write(const model::RecordSpikes& record, Span span);
  void write(const model::RecordValues& record, Span span);
  void start_recording(runtime::RecordingInfo recording, std::optional<model::ExprId> indices);
  Value add_text(const model::Text& text);
  runtime::Text text_of(const model::Text& text);

  std::vector<runtime::Operand> lent_;
  int64_t work_of_pass_ = 1;
};

/// Stores a value where the runtime can read it.
runtime::Operand publish(Evaluator& values, model::ExprId value, model::UnitId unit = {});

void write_assignment(Evaluator& values, const model::Assign& assign);
/// Marks what was derived from a variable as out of date.
void note_assignment(Writer& out, model::VariableId variable);

/// Spares a block that repeats from reading memory for its parameters, and for the numbers that only it assigns.
void keep_variables_at_hand(Evaluator& values, const model::Block& block,
                            std::span<const model::VariableId> parameters);
bool has_loop(std::span<const model::Statement> statements);

/// The kernel of one of the model's procedures. A number is passed as its value, and an array as its address and then
/// its extents.
runtime::KernelIndex procedure_kernel(Linker& linker, uint32_t number);

/// A kernel that runs these statements, and then frees the arrays that it needed on the way.
runtime::KernelIndex lower_statements(Linker& linker, std::string name, Phase phase,
                                      std::span<const model::Statement> statements);

}  // namespace nnm::lower
