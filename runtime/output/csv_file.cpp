#include "runtime/output/csv_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "runtime/output/csv_cell.h"

namespace nnm::runtime {

CsvFile::CsvFile(std::filesystem::path path, SiteIndex site)
    : path_(std::move(path)),
      site_(site),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail(errno);
}

CsvFile::~CsvFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void CsvFile::write_header(const std::vector<std::string>& columns) {
  for (const std::string& column : columns) {
    const std::string cell = as_cell(column) + (&column == &columns.back() ? '\n' : ',');
    keep(std::ranges::copy(cell, room(cell.size())).out);
  }
  end_rows();
}

void CsvFile::flush() {
  const size_t size = std::exchange(whole_, 0);
  used_ = 0;
  for (size_t done = 0; descriptor_ >= 0 && done < size;) {
    const ssize_t count = write(descriptor_, buffer_.data() + done, size - done);
    if (count >= 0) {
      done += count;
    } else if (const int reason = errno; reason != EINTR) {
      const auto whole_rows = static_cast<int64_t>(std::string_view(buffer_.data(), done).rfind('\n') + 1);
      [[maybe_unused]] const int ignored = ftruncate(descriptor_, written_ + whole_rows);
      fail(reason);
    }
  }
  written_ += static_cast<int64_t>(size);
}

void CsvFile::close() {
  flush();
  if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void CsvFile::fail(int reason) {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  throw Error(Error::Cause::Run, site_, "cannot-write",
              fmt::format("cannot write `{}`: {}", path_.string(), std::generic_category().message(reason)));
}

}  // namespace nnm::runtime
