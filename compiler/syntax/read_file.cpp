#include "compiler/syntax/read_file.h"

#include <fmt/format.h>

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "compiler/syntax/parse.h"

namespace nnm::syntax {
namespace {

std::string latin1_unless_utf8(const std::string& bytes) try {
  return boost::locale::conv::utf_to_utf<char>(bytes, boost::locale::conv::stop);
} catch (const boost::locale::conv::conversion_error&) {
  const auto* first = reinterpret_cast<const unsigned char*>(bytes.data());
  return boost::locale::conv::utf_to_utf<char>(std::wstring(first, first + bytes.size()));
}

}  // namespace

std::optional<FileId> read_file(Sources& sources, const std::filesystem::path& path, std::optional<Span> mention,
                                Diagnostics& diagnostics, Encoding encoding) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string text;
  std::array<char, 1 << 16> buffer;
  // Reading stops just past the parser's limit, which it then reports.
  while (file && text.size() <= 2 * max_source_bytes && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0)
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
  if (encoding == Encoding::Utf8OrLatin1) text = latin1_unless_utf8(text);
  if (file && std::ferror(file.get()) == 0) return sources.add(path.string(), std::move(text));
  diagnostics.error(mention, "cannot-read",
                    fmt::format("cannot read `{}`: {}", path.string(), std::generic_category().message(errno)));
  return std::nullopt;
}

}  // namespace nnm::syntax
