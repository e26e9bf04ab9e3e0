#include "compiler/tools/lsp/protocol.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <istream>

#include "compiler/diagnostics/utf8.h"
#include "compiler/nnmc/files.h"
#include "compiler/nnmc/terminal.h"
#include "compiler/sema/library.h"

namespace nnm::cli::lsp {

namespace fs = std::filesystem;
namespace json = boost::json;

namespace {

constexpr int64_t largest_message = 256 << 20;
constexpr std::string_view file_scheme = "file://";

/// How many units of UTF-16 start at this byte of UTF-8.
int units_at(char byte) { return static_cast<unsigned char>(byte) >= 0xF0 ? 2 : starts_character(byte) ? 1 : 0; }

json::object position_of(const Sources& sources, FileId file, uint32_t offset) {
  const uint32_t line = sources.position(file, offset).line;
  int column = 0;
  for (const char* byte = sources.line(file, line).data(); byte < sources.text(file).data() + offset; ++byte)
    column += units_at(*byte);
  return {{"line", line - 1}, {"character", column}};
}

fs::path copy_of(const fs::path& name, std::string_view text) {
  const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  if (cache != nullptr && *cache == '\0') cache = nullptr;
  if (cache == nullptr && home == nullptr)
    throw make_error(NNM_RUN_ERROR, "cannot-write", "showing this source needs XDG_CACHE_HOME or HOME to be set");
  fs::path inside = name.lexically_normal().relative_path();
  if (inside.extension() != ".nnm") inside += ".nnm";
  const fs::path path =
      (cache != nullptr ? fs::path(cache) : fs::path(home) / ".cache") / "nnm" / nnm_version() / inside;
  make_folder(path.parent_path());
  if (const auto cause = replace_file(path, fmt::format("{}.{}.part", path.string(), getpid()), text))
    throw cannot_write(path, cause);
  // An edit of the copy would change no model.
  fs::permissions(path, fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read);
  return path;
}

}  // namespace

std::optional<std::string> read_message(std::istream& input) {
  constexpr std::string_view field = "Content-Length:";
  std::optional<int64_t> length;
  std::array<char, 1024> line;
  while (input.getline(line.data(), line.size()) && line[0] != '\r' && line[0] != '\0')
    if (boost::istarts_with(line.data(), field))
      length = read_count(boost::trim_copy(std::string(line.data() + field.size())), 0, largest_message);
  if (input.eof()) return std::nullopt;
  if (!input || !length)
    throw make_error(NNM_USAGE_ERROR, "bad-message",
                     fmt::format("a message must start with its `{}`, of at most {} MiB", field, largest_message >> 20),
                     "`nnmc lsp` is for an editor to start");
  std::string text(*length, '\0');
  return input.read(text.data(), *length) ? std::optional(std::move(text)) : std::nullopt;
}

void write_message(json::object message) {
  message["jsonrpc"] = "2.0";
  const std::string text = json_text(message);
  write_text(stdout, fmt::format("Content-Length: {}\r\n\r\n{}", text.size(), text));
  std::fflush(stdout);
}

std::string path_of(std::string_view uri) {
  if (!uri.starts_with("file:/")) return std::string(uri);
  std::string path;
  for (size_t index = uri.find('/', uri.starts_with(file_scheme) ? file_scheme.size() : 0); index < uri.size();) {
    unsigned char byte = uri[index++];
    const char* digits = uri.data() + index;
    if (byte == '%' && index + 2 <= uri.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2)
      index += 2;
    path += static_cast<char>(byte);
  }
  return fs::path(path).lexically_normal();
}

std::string uri_of(const Sources& sources, FileId file) {
  const auto library = sema::library_files();
  const std::string& name = sources.name(file);
  const bool is_library = std::ranges::count(library, name, &sema::LibraryFile::path) > 0;
  fs::path path = is_library ? fs::path(name) : fs::absolute(name);
  if (is_library || !fs::exists(path)) path = fs::absolute(copy_of(path, sources.text(file)));
  std::string uri(file_scheme);
  for (const unsigned char byte : path.native())
    if (std::isalnum(byte) != 0 || std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos)
      uri += static_cast<char>(byte);
    else
      uri += fmt::format("%{:02X}", byte);
  return uri;
}

json::object range_of(const Sources& sources, Span span) {
  return {{"start", position_of(sources, span.file, span.begin)}, {"end", position_of(sources, span.file, span.end)}};
}

uint32_t offset_of(const Sources& sources, const json::value& position) {
  const std::string_view text = sources.text(0);
  const auto end = static_cast<uint32_t>(text.size());
  const auto number = position.at("line").to_number<uint32_t>();
  if (number >= sources.position(0, end).line) return end;
  const std::string_view line = sources.line(0, number + 1);
  size_t index = 0;
  for (int64_t left = position.at("character").to_number<uint32_t>(); left > 0 && index < line.size();
       index = next_character(line, index))
    left -= units_at(line[index]);
  return static_cast<uint32_t>(line.data() - text.data() + index);
}

}  // namespace nnm::cli::lsp
