#include "compiler/nnmc/command.h"
#include "compiler/nnmc/sketch.h"

void nnm::cli::add_tools(CLI::App& /*app*/, Command& /*command*/) {}

std::string nnm::cli::sketch(const std::filesystem::path& /*folder*/, const boost::json::object& /*outline*/) {
  return {};
}

std::string nnm::cli::report_hint(const std::filesystem::path& /*folder*/) { return {}; }
