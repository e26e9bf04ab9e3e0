#pragma once
#include "compiler/nnmc/command.h"

namespace nnm::cli {

/// Draws the results in a folder as its `report.html`. Throws for a failure that it has not shown.
ExitStatus write_report(const std::filesystem::path& folder);

}  // namespace nnm::cli
