#pragma once
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace nnm {

using FileId = uint32_t;

/// A range of bytes in one source file.
struct Span {
  FileId file = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  auto operator<=>(const Span&) const = default;
};

/// The span from the start of `first` to the end of `last`.
inline Span join(Span first, Span last) { return {first.file, first.begin, last.end}; }

/// A place as people count it: both from 1, and the column in characters.
struct Position {
  uint32_t line = 1;
  uint32_t column = 1;
};

/// Owns the text of every file in one compilation. Views into it stay valid as files are added.
class Sources {
 public:
  /// Drops a byte-order mark, and turns CRLF and CR into LF.
  FileId add(std::string name, std::string text);

  size_t size() const { return files_.size(); }
  const std::string& name(FileId file) const { return files_[file].name; }
  std::string_view text(FileId file) const { return files_[file].text; }
  std::string_view text(Span span) const { return text(span.file).substr(span.begin, span.end - span.begin); }
  Position position(FileId file, uint32_t offset) const;
  /// One line, without its end.
  std::string_view line(FileId file, uint32_t number) const;

 private:
  struct File {
    std::string name;
    std::string text;
    std::vector<uint32_t> line_starts;
  };
  std::deque<File> files_;
};

}  // namespace nnm
