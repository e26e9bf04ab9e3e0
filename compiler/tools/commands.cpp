// The tools' command lines. They share a file because CLI11 is slow to compile.
#include "compiler/nnmc/command_line.h"
#include "compiler/tools/tools.h"

namespace nnm::cli {
namespace {

/// Makes `tool` the work of a command. Its options must outlive the parser, as statics do.
void perform_with(CLI::App& app, Command& command, const decltype(Command::tool)& tool) {
  app.callback([&command, tool] {
    command.action = Command::Action::Tool;
    command.tool = tool;
  });
}

void add_format(CLI::App& app, Command& command) {
  static std::vector<std::filesystem::path> paths;
  static bool only_checks = false;
  CLI::App& format = *app.add_subcommand("format", "Tidy the spacing of models, in place");
  format.add_option("paths", paths, "Files, folders of .nnm files, or - to filter standard input")
      ->required()
      ->type_name("PATH");
  format.add_flag("--check", only_checks, "Change nothing; name the files that would change, and fail if any would");
  perform_with(format, command, [](const Command&) { return format_files(paths, only_checks); });
}

}  // namespace

void add_tools(CLI::App& app, Command& command) {
  add_format(app, command);
}

}  // namespace nnm::cli
