// What the commands' definitions share.
#pragma once
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "compiler/nnmc/command.h"

namespace nnm::cli {

/// A command that takes a model, with those of the common options that suit the action.
CLI::App& add_action(CLI::App& app, Command& command, Command::Action action, const std::string& name,
                     const std::string& description);

/// CLI11's own conversion would read `010` as octal.
template <class Target>
CLI::Option* add_count(CLI::App& app, const std::string& name, Target& target, const std::string& description,
                       int64_t least, int64_t most) {
  const auto take = [=, &target](const std::string& given) {
    const auto value = read_count(given, least, most);
    if (!value)
      throw CLI::ValidationError(
          fmt::format("{} takes a whole number from {} to {}, not `{}`", name, least, most, given));
    target = *value;
  };
  return app.add_option_function<std::string>(name, take, description)->type_name("N");
}

}  // namespace nnm::cli
