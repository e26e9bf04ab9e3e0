// What the user asked for, and how it ended.
#pragma once
#include <variant>

#include "nnm/nnm.hpp"

namespace CLI {
class App;
}

namespace nnm::cli {

enum ExitStatus : uint8_t { success = 0, model_error = 1, wrong_usage = 2, run_failure = 3, interrupted = 130 };

struct Command {
  enum class Action : uint8_t { Run, Check, Explain, Emit, Build, Tool };

  Action action = Action::Run;
  std::filesystem::path model;  ///< Empty in a program that `nnmc build` made.
  std::vector<std::string> settings, sweeps;
  ModelOptions compile{.only_exposed = true};  ///< Less the settings.
  std::optional<uint64_t> seed;
  int threads = 0;
  std::filesystem::path out;
  bool overwrite = false;
  nnm_format format = NNM_CSV;
  bool json = false;
  bool quiet = false;
  nnm_stage stage = NNM_STAGE_MODEL;
  std::string processor;
  bool is_shared = false;
  std::function<ExitStatus(const Command&)> tool;  ///< Throws for a failure that it has not shown.
};

/// Some mistakes show only when the network is built, which for a larger one than this is not worth the wait.
constexpr double most_bytes_to_check = 64e6;

/// A whole number in decimal, if the text is one within these bounds.
std::optional<int64_t> read_count(std::string_view text, int64_t least, int64_t most);

/// Gives an exit status instead if there is nothing more to do, as after `--help` or a mistake.
std::variant<Command, ExitStatus> parse_command_line(int count, char** words);

/// The commands of `compiler/tools`. Only nnmc links them, and not the programs that `nnmc build` makes.
void add_tools(CLI::App& app, Command& command);

/// With the command's settings, and then these. Throws `Error`.
Model open_model(const Command& command, std::span<const Setting> settings = {});

/// These throw `Error` for a failure that they have not shown.
ExitStatus run(const Command& command, const Model& model, double compile_seconds);
ExitStatus sweep(const Command& command);
void build(const Command& command, const Model& model);

/// An error with no place in the source.
Error make_error(nnm_status status, std::string kind, std::string message, std::string advice = {});
/// The exception being handled.
Error current_error();
/// On standard error.
void show_diagnostics(std::span<const Error::Diagnostic> diagnostics);
ExitStatus status_of(const Error& error);

}  // namespace nnm::cli
