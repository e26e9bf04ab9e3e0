#include "compiler/api/deep_stack.h"
#include "compiler/nnmc/terminal.h"
#include "compiler/syntax/nmodl/translate.h"
#include "compiler/syntax/read_file.h"
#include "compiler/tools/tools.h"

namespace nnm::cli {

ExitStatus print_as_nnm(const std::filesystem::path& mechanism) {
  Sources sources;
  Diagnostics diagnostics;
  const auto open = [&](const std::filesystem::path& path, std::optional<Span> mention) {
    return syntax::read_file(sources, path, mention, diagnostics, syntax::Encoding::Utf8OrLatin1);
  };
  std::optional<std::string> text;
  if (const auto file = open(mechanism, std::nullopt))
    on_deep_stack([&] { text = nmodl::translate(sources, *file, open, diagnostics); });
  for (const Diagnostic& error : diagnostics.sorted()) write_text(stderr, render(error, sources, wants_colour()));
  if (!text) return model_error;
  write_text(stdout, *text);
  return success;
}

}  // namespace nnm::cli
