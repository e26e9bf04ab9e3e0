#pragma once
#include <memory>
#include <string>

#include "runtime/abi.h"

namespace nnm::codegen {

/// Loads object files into this process, where they stay until the linker is destroyed. Errors are
/// `std::runtime_error`s.
class Linker {
 public:
  Linker();
  ~Linker();

  /// Gives the object's `entry_symbol`.
  runtime::Entry load(const std::string& object);

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace nnm::codegen
