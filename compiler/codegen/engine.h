#pragma once
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/kernel/kernel.h"
#include "runtime/abi.h"

namespace nnm::codegen {

/// The processor to generate code for. By default, this one at its full vector width.
struct Target {
  std::string triple;
  std::string cpu;
  int vector_bits = 0;  ///< 128, 256 or 512. LLVM splits vectors that are wider than the processor's.
};

enum class Execution : uint8_t {
  Adaptive,  ///< Compile hot kernels at once, and interpret any other until compiling it pays.
  Compile,
  Interpret,  ///< Exactly as written, with no optimisation.
};

struct Routine {
  const kernel::Kernel& kernel;  ///< Not yet optimised. An engine copies what it keeps.
  bool is_hot = false;
};

/// Makes kernels callable, from any thread. Interpreted and compiled kernels give the same bits, so which runs is
/// only a matter of speed.
class Engine {
 public:
  /// Returns at once; hot kernels compile in the background, and a call to one waits for it.
  Engine(const std::vector<Routine>& routines, Execution execution, const Target& target = {});
  ~Engine();

  /// One for each routine.
  std::span<const runtime::Callable> callables() const;
  /// Waits for the background compilation, and throws its first error. A kernel that failed to compile is interpreted.
  void wait() const;
  bool is_compiled(size_t routine) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

enum class Listing : uint8_t { Llvm, Assembly };

/// The code for optimised kernels, as text. Throws `std::invalid_argument` for an unknown target.
std::string listing(std::span<const kernel::Kernel> kernels, Listing kind, const Target& target = {});

/// Lets `listing` take both x86_64 and aarch64, whichever this is. Call it before any other thread uses this library.
/// Only programs that call it link the other backend, which adds over a millisecond to every start.
void enable_foreign_targets();

/// The width that `Target{}` stands for.
int host_vector_bits();

}  // namespace nnm::codegen
