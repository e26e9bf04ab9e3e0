// What the user asked for, and how it ended.
#pragma once
#include <variant>

#include "nnm/nnm.hpp"

namespace nnm::cli {

enum ExitStatus : uint8_t { success = 0, model_error = 1, wrong_usage = 2, run_failure = 3, interrupted = 130 };

struct Command {
  enum class Action : uint8_t { Run, Check, Explain, Emit, Build };

  Action action = Action::Run;
  std::filesystem::path model;  ///< Empty in a program that `nnmc build` made.
  std::vector<std::string> settings;
  ModelOptions compile{.only_exposed = true};  ///< Less the settings.
  std::optional<uint64_t> seed;
  int threads = 0;
  std::filesystem::path out;
  bool overwrite = false;
  bool json = false;
  bool quiet = false;
  nnm_stage stage = NNM_STAGE_MODEL;
  std::string processor;
  bool is_shared = false;
};

/// Gives an exit status instead if there is nothing more to do, as after `--help` or a mistake.
std::variant<Command, ExitStatus> parse_command_line(int count, char** words);

/// These throw `Error` for a failure that they have not shown.
ExitStatus run(const Command& command, const Model& model, double compile_seconds);
void build(const Command& command, const Model& model);

/// An error with no place in the source.
Error make_error(nnm_status status, std::string kind, std::string message, std::string advice = {});
/// On standard error.
void show_diagnostics(std::span<const Error::Diagnostic> diagnostics);
ExitStatus status_of(const Error& error);

}  // namespace nnm::cli
