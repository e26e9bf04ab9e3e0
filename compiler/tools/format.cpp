#include "compiler/syntax/format.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>

#include "compiler/embed/failure.h"
#include "compiler/nnmc/files.h"
#include "compiler/nnmc/terminal.h"
#include "compiler/syntax/parse.h"
#include "compiler/tools/tools.h"

namespace nnm::cli {

namespace fs = std::filesystem;

namespace {

Error cannot_read(const fs::path& path, const std::string& reason) {
  return make_error(NNM_MODEL_ERROR, "cannot-read", fmt::format("cannot read `{}`: {}", path.string(), reason));
}

/// A folder stands for the `.nnm` files under it, less those that are hidden or behind a link.
std::vector<fs::path> files_of(const fs::path& path) try {
  if (path == "-" || !fs::is_directory(path)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    else if (entry->path().extension() == ".nnm" && fs::is_regular_file(entry->symlink_status()))
      files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
} catch (const fs::filesystem_error& error) {
  throw cannot_read(error.path1().empty() ? path : error.path1(), error.code().message());
}

/// Stops past the parser's limit, which it then reports.
std::string read_bytes(std::istream& stream, const fs::path& name) {
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  while (stream && bytes.size() <= 3 * syntax::max_source_bytes)
    bytes.append(buffer.data(), stream.read(buffer.data(), buffer.size()).gcount());
  if (stream.bad() || (stream.fail() && !stream.eof())) throw cannot_read(name, std::generic_category().message(errno));
  return bytes;
}

std::string read_bytes(const fs::path& path) {
  if (path == "-") return read_bytes(std::cin, path);
  std::error_code cause;
  if (!fs::is_regular_file(path, cause)) throw cannot_read(path, cause ? cause.message() : "it is not a plain file");
  std::ifstream file(path, std::ios::binary);
  return read_bytes(file, path);
}

/// A link stays a link, and a file that may not be written stays as it is.
void write_back(const fs::path& path, std::string_view bytes) {
  std::error_code cause;
  const fs::path target = fs::canonical(path, cause);
  if (!cause && access(target.c_str(), W_OK) != 0) cause.assign(errno, std::generic_category());
  if (!cause) cause = replace_file(target, target.parent_path() / fmt::format(".nnmc-{}.part", getpid()), bytes);
  if (cause) throw cannot_write(path, cause);
}

/// Gives whether the file is in order afterwards.
bool format_file(const fs::path& path, bool only_checks) {
  const std::string name = path == "-" ? "<stdin>" : path.string();
  const std::string bytes = read_bytes(path);
  Sources sources;
  Diagnostics errors;
  const std::optional<std::string> tidy = syntax::format(sources, name, bytes, errors);
  if (!tidy) throw embed::Failure(NNM_MODEL_ERROR, errors.sorted(), sources);
  if (only_checks && *tidy != bytes) {
    const auto lines = std::count(bytes.begin(), std::ranges::mismatch(bytes, *tidy).in1, '\n');
    write_text(stdout, fmt::format("{}:{}: not formatted\n", name, lines + 1));
    return false;
  }
  if (path == "-" && !only_checks)
    write_text(stdout, *tidy);
  else if (*tidy != bytes)
    write_back(path, *tidy);
  return true;
}

}  // namespace

ExitStatus format_files(const std::vector<fs::path>& paths, bool only_checks) {
  ExitStatus status = success;
  // One bad file does not keep the others from being formatted.
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      const Error error = current_error();
      show_diagnostics(error.diagnostics);
      status = std::max(status, status_of(error));
    }
  };
  for (const fs::path& path : paths)
    attempt([&] {
      for (const fs::path& file : files_of(path))
        attempt([&] { status = std::max(status, format_file(file, only_checks) ? success : model_error); });
    });
  return status;
}

}  // namespace nnm::cli
