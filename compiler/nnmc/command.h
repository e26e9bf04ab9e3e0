// What the user asked for, and how it ended.
#pragma once
#include <variant>

#include "compiler/api/compilation.h"

namespace nnm::cli {

enum ExitStatus : uint8_t { success = 0, model_error = 1, wrong_usage = 2, run_failure = 3, interrupted = 130 };

struct Command {
  enum class Action : uint8_t { Run, Check, Explain, Emit };

  Action action = Action::Run;
  std::filesystem::path model;
  CompileOptions compile;
  std::optional<uint64_t> seed;
  int threads = 0;
  std::filesystem::path out;
  bool overwrite = false;
  bool json = false;
  bool quiet = false;
  Stage stage = Stage::Model;
};

/// Gives an exit status instead if there is nothing more to do, as after `--help` or a mistake.
std::variant<Command, ExitStatus> parse_command_line(int count, char** words);

/// Runs a lowered model.
ExitStatus run(const Command& command, Compilation& compilation, double compile_seconds);

/// Shows errors on standard error, and also as the one object of standard output if `--json` was given.
void show_errors(const Command& command, const Sources& sources, std::span<const Diagnostic> errors);
ExitStatus status_of(const runtime::Error& error);

}  // namespace nnm::cli
