// The tools' command lines. They share a file because CLI11 is slow to compile.
#include "compiler/nnmc/command_line.h"
#include "compiler/tools/report/report.h"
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

void add_lsp(CLI::App& app, Command& command) {
  CLI::App& lsp = *app.add_subcommand("lsp", "Serve an editor, by the Language Server Protocol");
  lsp.add_flag("--stdio")->description("Use standard input and output, as it always does; some editors ask");
  perform_with(lsp, command, [](const Command&) { return serve_editor(); });
}

void add_library(CLI::App& app, Command& command) {
  static std::string name;
  CLI::App& library = *app.add_subcommand("library", "Print the library's reference, or the source of one entry");
  library.add_option("name", name, "A model or a function, such as Lif")->type_name("NAME");
  perform_with(library, command, [](const Command&) { return show_library(name); });
}

void add_converge(CLI::App& app, Command& command) {
  static size_t seeds = 5;
  CLI::App& sub = add_action(app, command, Command::Action::Tool, "converge",
                             "Run a model at dt, dt/2 and dt/4, and show how each report moves");
  add_count(sub, "--seeds", seeds, "Runs at each step, if the model draws random numbers (default: 5)", 2, 10'000);
  perform_with(sub, command, [](const Command& given) { return converge(given, seeds); });
}

void add_import(CLI::App& app, Command& command) {
  static std::filesystem::path mechanism;
  CLI::App& tool = *app.add_subcommand("import", "Print a mechanism of NEURON's as NNM");
  tool.add_option("mechanism", mechanism, "The NMODL file")->required()->type_name("FILE");
  perform_with(tool, command, [](const Command&) { return print_as_nnm(mechanism); });
}

void add_report(CLI::App& app, Command& command) {
  static std::filesystem::path folder;
  CLI::App& report = *app.add_subcommand("report", "Draw a run's results as one page, DIR/report.html");
  report.add_option("folder", folder, "The folder of a run or a sweep")->required()->type_name("DIR");
  perform_with(report, command, [](const Command&) { return write_report(folder); });
}

}  // namespace

void add_tools(CLI::App& app, Command& command) {
  add_report(app, command);
  add_converge(app, command);
  add_format(app, command);
  add_lsp(app, command);
  add_library(app, command);
  add_import(app, command);
}

}  // namespace nnm::cli
