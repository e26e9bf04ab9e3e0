// Kernel types and pure operations in LLVM's terms, for scalars and vectors alike.
#pragma once
#include <llvm/IR/IRBuilder.h>

#include "compiler/kernel/kernel.h"

namespace nnm::codegen {

llvm::Type* scalar_type(llvm::IRBuilderBase& ir, kernel::Type type);

llvm::Value* emit_constant(llvm::IRBuilderBase& ir, kernel::Type type, int64_t bits);

/// One of the operations from `Add` to `Offset`. No operands make it trap or give poison, since inactive lanes may
/// hold anything.
llvm::Value* emit_operation(llvm::IRBuilderBase& ir, kernel::Op op, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> operands);

}  // namespace nnm::codegen
