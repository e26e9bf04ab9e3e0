#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "compiler/api/deep_stack.h"
#include "compiler/embed/model.h"
#include "compiler/nnmc/cluster.h"
#include "compiler/nnmc/deadline.h"
#include "compiler/nnmc/json.h"
#include "compiler/nnmc/terminal.h"

namespace nnm::cli {

namespace {

using Action = Command::Action;

ModelOptions options_of(const Command& command) {
  ModelOptions options = command.compile;
  for (const std::string& setting : command.settings) options.settings.push_back({"", setting});
  if (command.action != Action::Run) options.code = NNM_INTERPRETED;
  return options;
}

/// With `--json`, they are also the one object of standard output.
void show_errors(const Command& command, std::span<const Error::Diagnostic> errors) {
  show_diagnostics(errors);
  if (command.json) write_text(stdout, json_text({{"errors", describe(errors)}}) + "\n");
}

/// Gives why it could not build the network, if it could not.
std::optional<std::string> check_network(const Command& command, const Model& model) try {
  Simulation simulation(model, {.seed = command.seed});
  const Deadline deadline([&] { simulation.cancel(); });
  if (simulation.summary().bytes > most_bytes_to_check)
    return fmt::format("the network needs over {} MB", most_bytes_to_check / 1e6);
  simulation.build();
  return std::nullopt;
} catch (const Error& error) {
  if (error.status != NNM_CANCELLED) throw;
  return "building the network takes over a second";
}

void show_check(const Command& command, const std::optional<std::string>& obstacle) {
  if (!obstacle) return show_errors(command, {});
  const std::string note = "the wiring and the first values were not checked, as " + *obstacle;
  write_text(stderr, fmt::format("nnmc: note: {}; a run will check them\n", note));
  if (command.json) write_text(stdout, json_text({{"errors", describe({})}, {"unchecked", note}}) + "\n");
}

/// Leaves at once: tearing down LLVM and the network would only keep the user waiting.
[[noreturn]] void leave(ExitStatus status) {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    write_text(stderr, "nnmc: error: cannot write to standard output [cannot-write]\n");
    if (status == success) status = run_failure;
  }
  std::_Exit(leave_ranks(status));
}

[[noreturn]] void act(const Command& command) {
  if (is_helper() && command.action != Action::Run) leave(success);
  if (command.action == Action::Tool) leave(command.tool(command));
  const Stopwatch watch;
  if (command.action == Action::Emit) {
    write_text(stdout, emit(command.model, command.stage, options_of(command)));
    leave(success);
  }
  if (!command.sweeps.empty()) leave(sweep(command));
  const Model model = open_model(command);
  if (command.action == Action::Run) leave(run(command, model, watch.seconds()));
  std::optional<std::string> obstacle;
  if (command.action == Action::Explain)
    write_text(stdout, Simulation(model, {.seed = command.seed, .threads = command.threads}).explain());
  else
    obstacle = check_network(command, model);
  if (command.action == Action::Build) build(command, model);
  show_check(command, obstacle);
  leave(success);
}

/// The first rank shows any help, or any mistake in the options. Standard error is kept for what only this one can
/// tell.
std::variant<Command, ExitStatus> parse_silently(int count, char** words) {
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC), errors = dup(STDERR_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
  auto request = parse_command_line(count, words);
  dup2(errors, STDERR_FILENO);
  for (const int spare : {nowhere, errors}) close(spare);
  return request;
}

[[noreturn]] void perform(int count, char** words) {
  Command command;
  try {
    join_ranks({words + std::min(count, 1), words + count});
    auto request = is_helper() ? parse_silently(count, words) : parse_command_line(count, words);
    if (const auto* status = std::get_if<ExitStatus>(&request)) leave(*status);
    act(command = std::get<Command>(std::move(request)));
  } catch (...) {
    const Error error = current_error();
    Verdict verdict{status_of(error), error.diagnostics};
    conclude(verdict);
    if (!is_helper() || ranks()->is_lost()) show_errors(command, verdict.errors);
    leave(verdict.status);
  }
}

}  // namespace

Model open_model(const Command& command, std::span<const Setting> settings) try {
  ModelOptions options = options_of(command);
  options.settings.insert(options.settings.end(), settings.begin(), settings.end());
  detail::Borrowed borrowed;
  const nnm_model_options plain = borrowed.options(options);
  embed::Recipe recipe = embed::make_recipe(command.model.empty() ? nullptr : command.model.c_str(), nullptr, &plain);
  // In a sweep, each rank runs whole points by itself.
  recipe.options.plan.is_for_ranks = ranks() != nullptr && command.action == Action::Run && command.sweeps.empty();
  const runtime::FloatMode mode(runtime::FloatMode::standard);
  return Model(embed::make_model(std::move(recipe)));
} catch (...) {
  throw current_error();
}

}  // namespace nnm::cli

int main(int count, char** words) {
  // A closed pipe or a limit on file size is then an error that can be reported, with the results kept.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  nnm::on_usual_stacks([&] { nnm::cli::perform(count, words); });
}
