#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <limits>

#include "compiler/nnmc/command.h"

namespace nnm::cli {
namespace {

using Action = Command::Action;

constexpr int most_threads = 1024;

CLI::ValidationError unimplemented(std::string_view what) {
  return CLI::ValidationError(fmt::format("this version of NNM does not implement {}", what));
}

/// An option that takes one of some words. Those with no value are part of NNM, but not of this version.
template <class Choice>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Choice& chosen, const std::string& description,
                        const std::vector<std::pair<std::string, std::optional<Choice>>>& choices) {
  std::vector<std::string> words;
  for (const auto& [word, value] : choices)
    if (value) words.push_back(word);
  const auto take = [=, &chosen](const std::string& given) {
    const auto found = std::ranges::find_if(choices, [&](const auto& choice) { return choice.first == given; });
    if (found == choices.end())
      throw CLI::ValidationError(fmt::format("{} takes {}, not `{}`", name, fmt::join(words, " or "), given));
    if (!found->second) throw unimplemented(fmt::format("`{} {}`", name, given));
    chosen = *found->second;
  };
  return app.add_option_function<std::string>(name, take, description)
      ->type_name(fmt::to_string(fmt::join(words, "|")));
}

/// CLI11's own conversion would read `010` as octal.
template <class Target>
CLI::Option* add_count(CLI::App& app, const std::string& name, Target& target, const std::string& description,
                       int64_t least, int64_t most) {
  const auto take = [=, &target](const std::string& given) {
    int64_t value = 0;
    const auto [end, fault] = std::from_chars(given.data(), given.data() + given.size(), value);
    if (fault != std::errc() || end != given.data() + given.size() || value < least || value > most)
      throw CLI::ValidationError(
          fmt::format("{} takes a whole number from {} to {}, not `{}`", name, least, most, given));
    target = value;
  };
  return app.add_option_function<std::string>(name, take, description)->type_name("N");
}

CLI::App& add_action(CLI::App& app, Command& command, Action action, const std::string& name,
                     const std::string& description) {
  CLI::App& sub = *app.add_subcommand(name, description);
  sub.callback([&command, action] { command.action = action; });
  sub.add_option("model", command.model, "The model file")->required()->type_name("FILE");
  sub.add_option("--set", command.compile.settings, "Override a parameter, with its unit: tau=10ms")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  add_choice(sub, "--precision", command.compile.plan.precision, "Of the neurons' arithmetic (default: f64)",
             {{"f64", plan::Precision::F64}, {"f32", plan::Precision::F32}});
  if (action == Action::Emit) return sub;
  add_count(sub, "--seed", command.seed, "Override the model's random seed", 0, std::numeric_limits<int64_t>::max());
  if (action != Action::Check) add_count(sub, "--threads", command.threads, "Default: as many as pay", 1, most_threads);
  if (action != Action::Explain) sub.add_flag("--json", command.json, "Make standard output one JSON object");
  return sub;
}

void add_actions(CLI::App& app, Command& command, bool& is_default_choice) {
  CLI::App& run = add_action(app, command, Action::Run, "run", "Compile a model and run it; `nnmc FILE` does the same");
  run.add_option("--out", command.out, "The folder for results (default: a new one under results/)")->type_name("DIR");
  run.add_flag("--overwrite", command.overwrite, "Replace results that are in that folder");
  run.add_flag("--quiet", command.quiet, "Show no progress and no summary");
  add_choice(run, "--device", is_default_choice, "What to run on", {{"cpu", true}, {"cuda", std::nullopt}});
  add_choice(run, "--format", is_default_choice, "Of the recordings", {{"csv", true}, {"sonata", std::nullopt}});
  run.add_option_function<std::vector<std::string>>("--sweep", [](const auto&) { throw unimplemented("`--sweep`"); })
      ->allow_extra_args(false)
      ->group("");

  add_action(app, command, Action::Check, "check", "Report a model's errors without running it");
  add_action(app, command, Action::Explain, "explain",
             "Say which integrators, storage and schedule a model gets, and its memory");
  CLI::App& emit = add_action(app, command, Action::Emit, "emit", "Print one stage of compilation");
  add_choice(emit, "--stage", command.stage, "The stage",
             {{"ast", Stage::Ast},
              {"model", Stage::Model},
              {"kernel", Stage::Kernel},
              {"llvm", Stage::Llvm},
              {"asm", Stage::Assembly},
              {"ptx", std::nullopt}})
      ->required();
}

/// Lets `nnmc model.nnm` stand for `nnmc run model.nnm`.
void imply_run(std::vector<std::string>& words) {
  const std::vector<std::string> known{"run", "check", "explain", "emit", "-h", "--help", "--version"};
  if (words.empty()) words.emplace_back("--help");
  const std::string& first = words.front();
  if (std::ranges::find(known, first) != known.end()) return;
  for (const char* planned : {"build", "report", "import", "format", "lsp"})
    if (first == planned) throw unimplemented(fmt::format("`nnmc {}`", first));
  std::error_code ignored;
  if (first.find_first_of("./-") == std::string::npos && !std::filesystem::exists(first, ignored))
    throw CLI::ValidationError(fmt::format("`{}` is neither a command nor a file; {}", first,
                                           did_you_mean(first, known).empty()
                                               ? "the commands are run, check, explain and emit"
                                               : did_you_mean(first, known)));
  words.insert(words.begin(), "run");
}

}  // namespace

std::variant<Command, ExitStatus> parse_command_line(int count, char** words) {
  Command command;
  bool is_default_choice = true;
  CLI::App app("Compiles and runs neural network models written in NNM.", "nnmc");
  app.set_version_flag("--version", "nnmc " NNM_VERSION, "Print the version and exit");
  app.footer(
      "Exit status: 0 success, 1 an error in the model or its data, 2 wrong usage,\n3 a failure while running, 130 "
      "interrupted.");
  app.require_subcommand(1);
  add_actions(app, command, is_default_choice);
  try {
    std::vector<std::string> arguments(words + 1, words + count);
    imply_run(arguments);
    std::ranges::reverse(arguments);
    app.parse(arguments);
    return command;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return count > 1 ? success : wrong_usage;
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "nnmc: error: {}\nhelp: see `nnmc --help`\n", error.what());
    return wrong_usage;
  }
}

}  // namespace nnm::cli
