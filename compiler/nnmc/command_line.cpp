#include "compiler/nnmc/command_line.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/embed/bundle.h"

namespace nnm::cli {
namespace {

using Action = Command::Action;

constexpr int most_threads = 1024;

/// An option that takes one of some words.
template <class Choice>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Choice& chosen, const std::string& description,
                        const std::vector<std::pair<std::string, Choice>>& choices) {
  std::vector<std::string> words;
  for (const auto& [word, value] : choices) words.push_back(word);
  const auto take = [=, &chosen](const std::string& given) {
    const auto found = std::ranges::find_if(choices, [&](const auto& choice) { return choice.first == given; });
    if (found == choices.end())
      throw CLI::ValidationError(fmt::format("{} takes {}, not `{}`", name, fmt::join(words, " or "), given));
    chosen = found->second;
  };
  return app.add_option_function<std::string>(name, take, description)
      ->type_name(fmt::to_string(fmt::join(words, "|")));
}

CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<std::string>& list, const std::string& kind,
                      const std::string& description) {
  return app.add_option(name, list, description)->type_name(kind)->allow_extra_args(false);
}

void add_run_options(CLI::App& app, Command& command) {
  add_list(app, "--sweep", command.sweeps, "NAME=A,B,C", "Run once with each value: tau=5ms,10ms or seed=0..10");
  app.add_option("--out", command.out, "The folder for results (default: a new one under results/)")->type_name("DIR");
  app.add_flag("--overwrite", command.overwrite, "Replace results that are in that folder");
  app.add_flag("--quiet", command.quiet, "Show no progress and no summary");
  add_choice(app, "--format", command.format, "Of the recordings", {{"csv", NNM_CSV}, {"sonata", NNM_SONATA}});
}

void add_options(CLI::App& app, Command& command, Action action) {
  add_list(app, "--set", command.settings, "NAME=VALUE", "Override a parameter, with its unit: tau=10ms");
  add_choice(app, "--precision", command.compile.precision, "Of the neurons' arithmetic (default: f64)",
             {{"f64", NNM_F64}, {"f32", NNM_F32}});
  if (action != Action::Explain)
    add_choice(app, "--device", command.compile.device, "What takes the steps (default: cpu)",
               {{"cpu", NNM_CPU}, {"cuda", NNM_CUDA}});
  if (action == Action::Emit || action == Action::Build) return;
  add_count(app, "--seed", command.seed, "Override the model's random seed", 0, std::numeric_limits<int64_t>::max());
  if (action != Action::Check) add_count(app, "--threads", command.threads, "Default: as many as pay", 1, most_threads);
  if (action != Action::Explain) app.add_flag("--json", command.json, "Make standard output one JSON object");
  if (action == Action::Run) add_run_options(app, command);
}

void add_build(CLI::App& app, Command& command) {
  CLI::App& build =
      add_action(app, command, Action::Build, "build", "Make a program or a shared library that needs no LLVM");
  build.add_option("-o,--output", command.out, "The file to make")->required()->type_name("FILE");
  build.add_flag("--shared", command.is_shared, "Make a library; a name that ends in .so does the same");
  build.add_option("--cpu", command.processor, "The oldest processor to run on, as x86-64-v3 (default: this one)")
      ->type_name("NAME");
  add_list(build, "--expose", command.compile.exposed, "PATH", "What a library's host may also write, read or call");
  add_list(build, "--function", command.compile.functions, "SIGNATURE", "One of its host's: 'sense(ms) -> pA'");
  build.callback([&command] {
    command.action = Action::Build;
    command.is_shared |= command.out.extension() == ".so";
    command.compile.only_exposed = !command.is_shared;
    if (!command.is_shared && !(command.compile.exposed.empty() && command.compile.functions.empty()))
      throw CLI::ValidationError("--expose and --function are for a library, and a program has no host");
  });
}

void add_actions(CLI::App& app, Command& command) {
  app.require_subcommand(1);
  add_action(app, command, Action::Run, "run", "Compile a model and run it; `nnmc FILE` does the same");
  add_action(app, command, Action::Check, "check", "Report a model's errors without running it");
  add_action(app, command, Action::Explain, "explain",
             "Say which integrators, storage and schedule a model gets, and its memory");
  CLI::App& emit = add_action(app, command, Action::Emit, "emit", "Print one stage of compilation");
  add_choice(emit, "--stage", command.stage, "The stage",
             {{"ast", NNM_STAGE_AST},
              {"model", NNM_STAGE_MODEL},
              {"kernel", NNM_STAGE_KERNEL},
              {"llvm", NNM_STAGE_LLVM},
              {"asm", NNM_STAGE_ASM},
              {"ptx", NNM_STAGE_PTX}})
      ->required();
  add_build(app, command);
  add_tools(app, command);
}

/// A program that `nnmc build` made is `nnmc run` for its one model.
void add_built_options(CLI::App& app, Command& command, const embed::Bundle& bundle) {
  app.description(fmt::format("Runs the NNM model {}.", bundle.name));
  add_options(app, command, Action::Run);
  const nnm_precision precision = command.compile.precision = bundle.is_single ? NNM_F32 : NNM_F64;
  app.get_option("--precision")->description(fmt::format("Only {}, as it was built", bundle.is_single ? "f32" : "f64"));
  const nnm_device device = command.compile.device = bundle.ptx.empty() ? NNM_CPU : NNM_CUDA;
  app.get_option("--device")->description(fmt::format("Only {}, as it was built", device == NNM_CPU ? "cpu" : "cuda"));
  app.callback([&command, precision, device] {
    if (command.compile.device != device)
      throw CLI::ValidationError("the model was built for the other device; give --device to `nnmc build`");
    if (command.compile.precision != precision)
      throw CLI::ValidationError("the model was built for the other precision; give --precision to `nnmc build`");
  });
}

/// Lets `nnmc model.nnm` stand for `nnmc run model.nnm`.
void imply_run(const CLI::App& app, std::vector<std::string>& words) {
  std::vector<std::string> known;
  for (const CLI::App* action : app.get_subcommands(nullptr)) known.push_back(action->get_name());
  const std::string list = fmt::format("the commands are {}", fmt::join(known, ", "));
  known.insert(known.end(), {"-h", "--help", "--version"});
  if (words.empty()) words.emplace_back("--help");
  const std::string& first = words.front();
  if (std::ranges::find(known, first) != known.end()) return;
  std::error_code ignored;
  if (first.find_first_of("./-") == std::string::npos && !std::filesystem::exists(first, ignored))
    throw CLI::ValidationError(fmt::format("`{}` is neither a command nor a file; {}", first,
                                           did_you_mean(first, known).empty() ? list : did_you_mean(first, known)));
  words.insert(words.begin(), "run");
}

}  // namespace

CLI::App& add_action(CLI::App& app, Command& command, Action action, const std::string& name,
                     const std::string& description) {
  CLI::App& sub = *app.add_subcommand(name, description);
  sub.callback([&command, action] { command.action = action; });
  const auto is_named = [](const std::string& file) { return file.empty() ? "the file's name is empty" : ""; };
  sub.add_option("model", command.model, "The model file")->required()->type_name("FILE")->check(is_named);
  add_options(sub, command, action);
  return sub;
}

std::optional<int64_t> read_count(std::string_view text, int64_t least, int64_t most) {
  int64_t value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || end != text.data() + text.size() || value < least || value > most) return std::nullopt;
  return value;
}

std::variant<Command, ExitStatus> parse_command_line(int count, char** words) {
  Command command;
  const embed::Built* built = embed::built_model();
  const std::string name = built != nullptr && count > 0 ? std::filesystem::path(words[0]).filename() : "nnmc";
  CLI::App app("Compiles and runs neural network models written in NNM.", name);
  app.set_version_flag("--version", fmt::format("nnmc {}", nnm_version()), "Print the version and exit");
  app.footer(
      "Exit status: 0 success, 1 an error in the model or its data, 2 wrong usage,\n3 a failure while running, 130 "
      "interrupted.");
  built != nullptr ? add_built_options(app, command, built->bundle) : add_actions(app, command);
  try {
    std::vector<std::string> arguments(words + 1, words + count);
    if (built == nullptr) imply_run(app, arguments);
    std::ranges::reverse(arguments);
    app.parse(arguments);
    return command;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return count > 1 ? success : wrong_usage;
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "{0}: error: {1}\nhelp: see `{0} --help`\n", name, error.what());
    return wrong_usage;
  }
}

}  // namespace nnm::cli
