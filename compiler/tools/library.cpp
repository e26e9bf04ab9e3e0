#include "compiler/sema/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/nnmc/terminal.h"
#include "compiler/tools/outline.h"
#include "compiler/tools/tools.h"

namespace nnm::cli {
namespace {

std::string entry_of(const sema::LibraryFile& file) {
  Sources sources;
  std::string text = fmt::format("\n### [{}](../{})\n", file.name, file.path);
  for (const Declaration& each : outline(sources, sources.add(std::string(file.path), std::string(file.text))))
    if (each.name.text == file.name)
      text += fmt::format("\n{}{}\n",
                          each.keyword == "fn" || each.keyword == "proc" ? code_span(each.signature) + "\n\n" : "",
                          describe(each));
  return text;
}

std::string reference_page() {
  std::map<std::string, std::vector<const sema::LibraryFile*>> folders;
  for (const sema::LibraryFile& file : sema::library_files())
    folders[std::filesystem::path(file.path).parent_path().filename()].push_back(&file);
  std::string contents, entries;
  for (const auto& [folder, files] : folders) {
    const std::string title = static_cast<char>(std::toupper(folder.front())) + folder.substr(1);
    contents += fmt::format("{}[{}](#{})", contents.empty() ? "" : " · ", title, folder);
    entries += fmt::format("\n## {}\n", title);
    for (const sema::LibraryFile* file : files) entries += entry_of(*file);
  }
  return fmt::format(
      "# Library reference\n\n"
      "`nnmc library` prints this page from the comments in `stdlib/`, and `nnmc library NAME` prints one entry's "
      "source.\n[The library](library.md) says how the entries are used.\n\n{}\n{}",
      contents, entries);
}

}  // namespace

ExitStatus show_library(const std::string& name) {
  const auto files = sema::library_files();
  const auto file = std::ranges::find(files, name, &sema::LibraryFile::name);
  if (!name.empty() && file == files.end()) {
    std::vector<std::string> names;
    for (const sema::LibraryFile& each : files) names.emplace_back(each.name);
    throw make_error(NNM_USAGE_ERROR, "unknown-name", fmt::format("the library has no `{}`", name),
                     did_you_mean(name, names));
  }
  write_text(stdout, name.empty() ? reference_page() : std::string(file->text));
  return success;
}

}  // namespace nnm::cli
