// What each tool does, once commands.cpp has read its options. They throw for a failure that they have not shown.
#pragma once
#include "compiler/nnmc/command.h"

namespace nnm::cli {

/// `-` is standard input, which goes to standard output.
ExitStatus format_files(const std::vector<std::filesystem::path>& paths, bool only_checks);

}  // namespace nnm::cli
