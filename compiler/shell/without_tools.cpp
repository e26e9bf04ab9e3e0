#include "compiler/nnmc/command.h"

void nnm::cli::add_tools(CLI::App& /*app*/, Command& /*command*/) {}
