#include "compiler/embed/failure.h"
#include "compiler/nnmc/command.h"
#include "compiler/nnmc/terminal.h"

namespace nnm::cli {

Error make_error(nnm_status status, std::string kind, std::string message, std::string advice) {
  const Diagnostic error{.kind = std::move(kind), .message = std::move(message), .advice = std::move(advice)};
  return Error(embed::Failure(status, error).error());
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (...) {
    embed::keep_failure();
    return Error(*nnm_last_error());
  }
}

void show_diagnostics(std::span<const Error::Diagnostic> diagnostics) {
  const bool colour = wants_colour();
  for (const Error::Diagnostic& each : diagnostics) write_text(stderr, colour ? each.coloured_text : each.text);
}

ExitStatus status_of(const Error& error) {
  switch (error.status) {
    case NNM_MODEL_ERROR: return model_error;
    case NNM_USAGE_ERROR: return wrong_usage;
    case NNM_CANCELLED: return interrupted;
    default: return run_failure;
  }
}

}  // namespace nnm::cli
