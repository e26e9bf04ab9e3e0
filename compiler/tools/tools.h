// What each tool does, once commands.cpp has read its options. They throw for a failure that they have not shown.
#pragma once
#include "compiler/nnmc/command.h"

namespace nnm::cli {

/// `-` is standard input, which goes to standard output.
ExitStatus format_files(const std::vector<std::filesystem::path>& paths, bool only_checks);

/// Speaks the Language Server Protocol on standard input and output, until the editor ends it.
ExitStatus serve_editor();

/// The reference page, or the source of the entry that is named.
ExitStatus show_library(const std::string& name);

/// A model that draws random numbers is run with this many seeds at each step.
ExitStatus converge(const Command& command, size_t seeds);

ExitStatus print_as_nnm(const std::filesystem::path& mechanism);

}  // namespace nnm::cli
