// What every target's use of LLVM has in common. Errors are thrown as `std::runtime_error`.
#pragma once
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace nnm::codegen {

/// Only the first call does anything.
void initialise_llvm();
void verify(const llvm::Function& function);

/// A module that keeps LLVM's errors, which would otherwise be printed and end the process.
class Translation {
 public:
  explicit Translation(llvm::TargetMachine& machine);

  llvm::Module& module() { return module_; }
  std::string generate(llvm::CodeGenFileType type);

 private:
  llvm::TargetMachine& machine_;
  std::string errors_;
  llvm::LLVMContext context_;
  llvm::Module module_;
};

}  // namespace nnm::codegen
