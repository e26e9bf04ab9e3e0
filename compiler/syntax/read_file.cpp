#include "compiler/syntax/read_file.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "compiler/syntax/parse.h"

namespace nnm::syntax {

std::optional<FileId> read_file(Sources& sources, const std::filesystem::path& path, std::optional<Span> mention,
                                Diagnostics& diagnostics) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string text;
  std::array<char, 1 << 16> buffer;
  // Reading stops just past the parser's limit, which it then reports.
  while (file && text.size() <= 2 * max_source_bytes && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0)
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
  if (file && std::ferror(file.get()) == 0) return sources.add(path.string(), std::move(text));
  diagnostics.error(mention, "cannot-read",
                    fmt::format("cannot read `{}`: {}", path.string(), std::generic_category().message(errno)));
  return std::nullopt;
}

}  // namespace nnm::syntax
