#pragma once
#include <memory>
#include <span>
#include <string>

#include "compiler/codegen/engine.h"
#include "compiler/codegen/vector_plan.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace nnm::codegen {

/// The one symbol that an object defines.
inline constexpr const char* entry_symbol = "nnm_kernel";

/// LLVM's code generator for one target, for one thread at a time. Its errors are thrown as `std::runtime_error`.
class Backend {
 public:
  /// Throws `std::invalid_argument` for an unknown target.
  explicit Backend(const Target& target);
  ~Backend();

  const llvm::TargetMachine& machine() const { return *machine_; }
  int vector_bits() const { return unit_.bits; }
  /// The bytes of an object file.
  std::string object(const kernel::Kernel& kernel);
  std::string listing(std::span<const kernel::Kernel> kernels, Listing kind);

 private:
  void add_function(llvm::Module& module, const kernel::Kernel& kernel, const std::string& name) const;

  std::unique_ptr<llvm::TargetMachine> machine_;
  VectorUnit unit_;
};

}  // namespace nnm::codegen
