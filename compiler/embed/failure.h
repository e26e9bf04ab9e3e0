// How a failure crosses the C interface.
#pragma once
#include <fmt/core.h>

#include <exception>
#include <memory>

#include "compiler/diagnostics/diagnostics.h"
#include "nnm/nnm.h"
#include "runtime/support/float_mode.h"

namespace nnm::embed {

/// Diagnostics as C sees them, and the text that they point to.
class Failure : public std::exception {
 public:
  Failure(nnm_status status, std::span<const Diagnostic> diagnostics, const Sources& sources = {});
  Failure(nnm_status status, const Diagnostic& diagnostic, const Sources& sources = {})
      : Failure(status, {&diagnostic, 1}, sources) {}

  const nnm_error& error() const;
  const char* what() const noexcept override { return error().text; }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

Failure misuse(std::string kind, std::string message, std::string advice = {});

/// Refuses a null pointer. `name` is that of the C function's parameter.
[[noreturn]] void refuse_null(const char* name);
template <class Pointee>
Pointee& required(Pointee* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}
/// A list that may be null if it is empty.
template <class Element>
std::span<Element> required(Element* first, size_t count, const char* name) {
  if (first == nullptr && count > 0) refuse_null(name);
  return {first, count};
}

/// Makes the exception being handled this thread's last error.
nnm_status keep_failure() noexcept;

/// The body of a C function.
template <class Work>
nnm_status guard(Work work) noexcept {
  try {
    work();
    return NNM_OK;
  } catch (...) {
    return keep_failure();
  }
}

/// Likewise, for work whose results must not depend on the host's floating-point mode. Threads that it starts inherit
/// the mode.
template <class Work>
nnm_status guard_in_standard_mode(Work work) noexcept {
  const runtime::FloatMode mode(runtime::FloatMode::standard);
  return guard(work);
}

}  // namespace nnm::embed
