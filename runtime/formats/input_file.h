#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct gzFile_s;

namespace nnm::runtime::formats {

/// The bytes of a data file, decompressed if it is gzipped, and the errors that name it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  bool is_compressed() const;
  /// Looks at the start of the file, and goes back there.
  std::string peek(size_t count);
  bool starts_with(std::string_view prefix) { return peek(prefix.size()) == prefix; }
  /// Says that all the rest will be read, and should be at most this long. A gzipped file is then inflated at one go
  /// where it can be, which takes half the time of doing so piece by piece.
  void expect_to_read(double most_bytes);
  /// Returns how many bytes were read, which is fewer than asked only at the end of the file.
  size_t read(std::span<char> bytes);
  std::string read_header_bytes(size_t count);
  std::string read_rest();
  /// An upper bound on the bytes not yet read, exact unless the file is gzipped.
  double most_bytes_left() const;

  void require_memory(double bytes) const;
  [[noreturn]] void refuse(std::string_view cause, std::string advice = {}) const;
  [[noreturn]] void refuse(int64_t line, std::string_view cause, std::string advice = {}) const;

 private:
  [[noreturn]] void cannot_read(std::string_view reason) const;

  std::string name_;
  uintmax_t stored_bytes_ = 0;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
  std::string inflated_;  ///< Unless it is empty, the whole file, of which `inflated_read_` bytes have been read.
  size_t inflated_read_ = 0;
};

/// A file's bytes as UTF-8 without a byte-order mark. They may be UTF-16 with one, as spreadsheets save it.
std::string as_text(const InputFile& file, std::string bytes, std::string_view refusal_if_binary);
inline std::string read_text(InputFile& file, std::string_view refusal_if_binary) {
  return as_text(file, file.read_rest(), refusal_if_binary);
}

/// A file's text as a message shows it: in backquotes, short, and on one line.
std::string show_text(std::string_view text);

}  // namespace nnm::runtime::formats
