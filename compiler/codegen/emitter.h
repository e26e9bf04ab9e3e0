#pragma once
#include <llvm/IR/IRBuilder.h>

#include "compiler/kernel/kernel.h"

namespace nnm::codegen {

/// Writes a kernel as an LLVM function, as one lane sees it. A subclass is a lane policy: it says how `Lanes` runs.
class Emitter {
 public:
  Emitter(const kernel::Kernel& kernel, llvm::Module& module, llvm::StringRef name);
  virtual ~Emitter() = default;

  llvm::Function& emit_function();

 protected:
  enum class Odds : uint8_t { Even, Rare };

  virtual void emit(kernel::ValueId id);
  virtual void emit_lanes(kernel::ValueId id) = 0;
  virtual void emit_block(const kernel::Block& block);

  llvm::BasicBlock* new_block();
  /// Ends the current block with a jump to `block`, and goes on there.
  void continue_in(llvm::BasicBlock* block);
  /// Goes on in a new block if `condition` holds, and otherwise jumps to `otherwise`.
  void continue_if(llvm::Value* condition, llvm::BasicBlock* otherwise, Odds odds = Odds::Even);
  /// A place on the stack. One that is only loaded and stored whole ends up in registers.
  llvm::AllocaInst* new_variable(llvm::Type* type);
  llvm::Value* read(llvm::Value* variable);
  /// Ends the current block.
  void fail(const kernel::Instruction& check, llvm::function_ref<llvm::Value*(kernel::ValueId)> detail);

  const kernel::Kernel& kernel_;
  llvm::IRBuilder<> ir_;
  kernel::ValueMap<llvm::Value*> values_;

 private:
  llvm::Value* emit_value(const kernel::Instruction& instruction);
  void emit_control(const kernel::Instruction& instruction);
  llvm::Value* emit_call(const kernel::Instruction& call);
  llvm::Value* globals() const { return function_->getArg(1); }
  llvm::Value* arguments() const { return function_->getArg(2); }
  llvm::Value* details() const { return function_->getArg(3); }

  llvm::Function* function_;
  llvm::AllocaInst* call_arguments_ = nullptr;
  llvm::BasicBlock* loop_exit_ = nullptr;
};

}  // namespace nnm::codegen
