#include <unistd.h>

#include "compiler/nnmc/command.h"
#include "compiler/nnmc/output_folder.h"
#include "compiler/ship/ship.h"

namespace nnm::cli {

namespace fs = std::filesystem;

void build(const Command& command, const Model& model) {
  std::error_code ignored;
  for (const nnm_item& item : model.items())
    if (item.kind == NNM_SOURCE && fs::equivalent(item.name, command.out, ignored))
      throw make_error(NNM_USAGE_ERROR, "would-overwrite", fmt::format("`{}` is the model's source", item.name),
                       "name another file with `-o`");
  if (fs::exists(command.out, ignored) && !fs::is_regular_file(command.out, ignored))
    throw make_error(NNM_USAGE_ERROR, "would-overwrite", fmt::format("`{}` is not a file", command.out.string()),
                     "name another with `-o`");
  const fs::path shell = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "libexec" / "nnm" /
                         (command.is_shared ? "library" : "program");
  fs::path draft = command.out;
  draft += fmt::format(".{}.part", getpid());
  const std::string bytes = ship::ship(*model.handle()->compiled, shell, command.processor);
  if (const std::error_code cause = replace_file(command.out, draft, bytes, true))
    throw make_error(NNM_RUN_ERROR, "cannot-write",
                     fmt::format("cannot write `{}`: {}", command.out.string(), cause.message()));
}

}  // namespace nnm::cli
