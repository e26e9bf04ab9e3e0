#pragma once
#include <filesystem>
#include <string_view>

#include "runtime/program.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {

/// A buffered file that only ever holds whole rows. A failure to open, write or close it is an `Error`.
class CsvFile {
 public:
  CsvFile(std::filesystem::path path, SiteIndex site);
  CsvFile(const CsvFile&) = delete;
  CsvFile& operator=(const CsvFile&) = delete;
  ~CsvFile();

  /// Where to write up to `bytes` more. Pass the end of what was written to `keep`.
  char* room(size_t bytes) {
    if (used_ + bytes > buffer_.size()) buffer_.resize(2 * (used_ + bytes));
    return buffer_.data() + used_;
  }
  void keep(const char* end) { used_ = end - buffer_.data(); }
  /// Says that what has been kept ends with a whole row.
  void end_rows() {
    whole_ = used_;
    if (whole_ >= flush_bytes) flush();
  }

  /// Writes a row of text, quoted so that a spreadsheet shows it as it is.
  void write_header(const std::vector<std::string>& columns);

  void flush();
  void close();

 private:
  static constexpr size_t flush_bytes = size_t{128} * 1024;

  [[noreturn]] void fail(int reason);

  std::filesystem::path path_;
  SiteIndex site_;
  int descriptor_;
  List<char> buffer_;
  size_t used_ = 0, whole_ = 0;
  int64_t written_ = 0;
};

}  // namespace nnm::runtime
