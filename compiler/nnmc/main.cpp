#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "compiler/api/explain.h"
#include "compiler/nnmc/command.h"
#include "compiler/nnmc/json.h"
#include "compiler/nnmc/terminal.h"

namespace nnm::cli {

void show_errors(const Command& command, const Sources& sources, std::span<const Diagnostic> errors) {
  constexpr size_t most_shown = 50;
  for (const Diagnostic& error : errors.first(std::min(errors.size(), most_shown)))
    write_text(stderr, render(error, sources, wants_colour()));
  if (errors.size() > most_shown)
    write_text(stderr, render({.kind = "too-many-errors",
                               .message = fmt::format("{} more errors are not shown", errors.size() - most_shown)},
                              sources, wants_colour()));
  if (command.json) write_text(stdout, json_text({{"errors", describe(errors, sources)}}) + "\n");
}

ExitStatus status_of(const runtime::Error& error) {
  if (error.cause == runtime::Error::Cause::Interrupted) return interrupted;
  return error.cause == runtime::Error::Cause::Model ? model_error : run_failure;
}

namespace {

using Action = Command::Action;

bool compile(const Command& command, Compilation& compilation) {
  if (command.action == Action::Emit && command.stage == Stage::Ast) return compilation.parse();
  if (command.action == Action::Emit && command.stage == Stage::Model) return compilation.elaborate();
  return compilation.lower();
}

/// Some mistakes show only when the network is built, which for a large one is not worth the wait.
void check_network(const Command& command, Compilation& compilation) {
  constexpr double most_bytes_to_build = 64e6;
  const auto simulation = compilation.instantiate({.seed = command.seed});
  if (simulation->configure().bytes <= most_bytes_to_build) simulation->build();
}

ExitStatus act(const Command& command, Compilation& compilation, const Stopwatch& watch) {
  if (!compile(command, compilation)) {
    const std::vector<Diagnostic> errors = compilation.errors();
    show_errors(command, compilation.sources(), errors);
    const auto is_about_settings = [&](const Diagnostic& error) { return compilation.is_about_settings(error); };
    return std::ranges::all_of(errors, is_about_settings) ? wrong_usage : model_error;
  }
  try {
    switch (command.action) {
      case Action::Run: return run(command, compilation, watch.seconds());
      case Action::Emit: write_text(stdout, compilation.print(command.stage)); break;
      case Action::Explain:
        write_text(stdout, explain(compilation, {.seed = command.seed, .threads = command.threads}));
        break;
      case Action::Check: check_network(command, compilation); show_errors(command, compilation.sources(), {});
    }
    return success;
  } catch (const runtime::Error& error) {
    show_errors(command, compilation.sources(), std::vector{compilation.locate(error)});
    return status_of(error);
  }
}

/// Leaves at once: tearing down LLVM and the network would only keep the user waiting.
[[noreturn]] void leave(ExitStatus status) {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    write_text(stderr, "nnmc: error: cannot write to standard output [cannot-write]\n");
    if (status == success) status = run_failure;
  }
  std::_Exit(status);
}

[[noreturn]] void perform(Command command) {
  const Stopwatch watch;
  if (command.action != Action::Run) command.compile.execution = codegen::Execution::Interpret;
  try {
    Compilation compilation(command.model, command.compile);
    leave(act(command, compilation, watch));
  } catch (const std::bad_alloc&) {
    show_errors(command, {}, std::vector{Diagnostic{.kind = "out-of-memory", .message = "there is not enough memory"}});
  } catch (const std::system_error& error) {
    show_errors(command, {}, std::vector{Diagnostic{.kind = "system", .message = error.what()}});
  } catch (const std::exception& error) {
    const Diagnostic fault{.kind = "internal",
                           .message = error.what(),
                           .advice = "this is a fault in NNM; please report it with the model"};
    show_errors(command, {}, {&fault, 1});
  }
  leave(run_failure);
}

}  // namespace
}  // namespace nnm::cli

int main(int count, char** words) {
  // A closed pipe or a limit on file size is then an error that can be reported, with the results kept.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  auto request = nnm::cli::parse_command_line(count, words);
  if (const auto* status = std::get_if<nnm::cli::ExitStatus>(&request)) return *status;
  nnm::cli::perform(std::get<nnm::cli::Command>(std::move(request)));
}
