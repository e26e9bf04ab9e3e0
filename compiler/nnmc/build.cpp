#include <unistd.h>

#include "compiler/nnmc/files.h"
#include "compiler/nnmc/terminal.h"
#include "compiler/ship/ship.h"
#include "runtime/formats/opened_files.h"

namespace nnm::cli {

namespace fs = std::filesystem;

namespace {

/// The built file checks the model again as it starts, so it needs whatever that reads.
std::set<fs::path> data_files(const embed::Recipe& recipe) {
  return runtime::formats::files_opened_by(
      [&] { Compilation(recipe.name, recipe.text.value(), recipe.options).elaborate(); });
}

void name_files_to_ship(const std::set<fs::path>& files, const fs::path& source, const fs::path& built) {
  const fs::path folder = fs::absolute(source).lexically_normal().parent_path();
  for (const fs::path& file : files)
    write_text(stderr,
               fmt::format("note: ship `{}` too, as `{}` from the folder of `{}`\n", file.string(),
                           fs::absolute(file).lexically_normal().lexically_relative(folder).string(), built.string()));
}

}  // namespace

void build(const Command& command, const Model& model) {
  std::error_code ignored;
  const embed::Recipe& recipe = model.handle()->compiled->recipe();
  const std::set<fs::path> data = data_files(recipe);
  for (const fs::path& file : data)
    if (fs::equivalent(file, command.out, ignored))
      throw make_error(NNM_USAGE_ERROR, "would-overwrite", fmt::format("`{}` is the model's data", file.string()),
                       "name another file with `-o`");
  for (const nnm_item& item : model.items())
    if (item.kind == NNM_SOURCE && fs::equivalent(item.name, command.out, ignored))
      throw make_error(NNM_USAGE_ERROR, "would-overwrite", fmt::format("`{}` is the model's source", item.name),
                       "name another file with `-o`");
  if (fs::exists(command.out, ignored) && !fs::is_regular_file(command.out, ignored))
    throw make_error(NNM_USAGE_ERROR, "would-overwrite", fmt::format("`{}` is not a file", command.out.string()),
                     "name another with `-o`");
  const fs::path shell = installed_file(command.is_shared ? "library" : "program");
  fs::path draft = command.out;
  draft += fmt::format(".{}.part", getpid());
  const std::string bytes = ship::ship(*model.handle()->compiled, shell, command.processor);
  if (const std::error_code cause = replace_file(command.out, draft, bytes, true))
    throw cannot_write(command.out, cause);
  name_files_to_ship(data, recipe.name, command.out);
}

}  // namespace nnm::cli
