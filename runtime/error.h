#pragma once
#include <optional>
#include <stdexcept>
#include <string>

#include "runtime/program.h"

namespace nnm::runtime {

/// Why a simulation stopped early.
struct Error : std::runtime_error {
  enum class Cause : uint8_t { Model, Run, Interrupted };

  Error(Cause cause, std::optional<SiteIndex> site, std::string kind, const std::string& message,
        std::string advice = {})
      : std::runtime_error(message), cause(cause), site(site), kind(std::move(kind)), advice(std::move(advice)) {}

  Cause cause;
  std::optional<SiteIndex> site;
  std::string kind;
  std::string advice;
};

}  // namespace nnm::runtime
