#include "compiler/diagnostics/sources.h"

#include <algorithm>

#include "compiler/diagnostics/utf8.h"

namespace nnm {

FileId Sources::add(std::string name, std::string text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::vector<uint32_t> line_starts{0};
  size_t length = 0;
  for (size_t read = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; read < text.size(); ++read) {
    char byte = text[read];
    if (byte == '\r') {
      if (text[read + 1] == '\n') continue;
      byte = '\n';
    }
    text[length++] = byte;
    if (byte == '\n') line_starts.push_back(static_cast<uint32_t>(length));
  }
  text.resize(length);
  files_.push_back({std::move(name), std::move(text), std::move(line_starts)});
  return static_cast<FileId>(files_.size() - 1);
}

Position Sources::position(FileId file, uint32_t offset) const {
  const auto& starts = files_[file].line_starts;
  const auto number = static_cast<uint32_t>(std::ranges::upper_bound(starts, offset) - starts.begin());
  const uint32_t start = starts[number - 1];
  return {number, static_cast<uint32_t>(count_characters(text(file).substr(start, offset - start))) + 1};
}

std::string_view Sources::line(FileId file, uint32_t number) const {
  const std::string_view rest = text(file).substr(files_[file].line_starts[number - 1]);
  return rest.substr(0, rest.find('\n'));
}

}  // namespace nnm
