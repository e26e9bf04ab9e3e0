#include "runtime/formats/input_file.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <fstream>
#include <system_error>

#include "runtime/formats/opened_files.h"
#include "runtime/support/host.h"
#include "runtime/support/huge_pages.h"

namespace nnm::runtime::formats {
namespace {

constexpr unsigned buffer_bytes = 1 << 16;
constexpr double greatest_deflate_ratio = 1032;

std::atomic<std::set<std::filesystem::path>*> opened_files = nullptr;

std::string zeroed_bytes(size_t count) {
  std::string bytes;
  reserve_in_huge_pages(bytes, count);
  bytes.resize(count);
  return bytes;
}

/// Gives nothing unless the file is one sound member, of at most so many bytes, and there is memory to spare.
std::string inflate_whole(const std::string& path, size_t stored_bytes, double most_bytes) {
  constexpr double room_for_values = 10;  // Each byte may become a real.
  // A member ends with its length, modulo 2^32.
  std::array<uint8_t, 4> length{};
  std::ifstream file(path, std::ios::binary);
  file.seekg(-std::ssize(length), std::ios::end).read(reinterpret_cast<char*>(length.data()), length.size());
  const size_t size = boost::endian::load_little_u32(length.data());
  if (static_cast<double>(size) > most_bytes ||
      static_cast<double>(size + stored_bytes) > available_memory() / room_for_values)
    return {};
  std::string stored = zeroed_bytes(stored_bytes), bytes = zeroed_bytes(size);
  file.seekg(0).read(stored.data(), std::ssize(stored));
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  size_t used = 0;
  if (!file || !inflater ||
      libdeflate_gzip_decompress_ex(inflater.get(), stored.data(), stored.size(), bytes.data(), size, &used, nullptr) !=
          LIBDEFLATE_SUCCESS ||
      used != stored.size())
    return {};
  return bytes;
}

}  // namespace

std::set<std::filesystem::path> files_opened_by(const std::function<void()>& work) {
  std::set<std::filesystem::path> paths;
  opened_files = &paths;
  const std::unique_ptr<void, void (*)(void*)> done(&paths, [](void*) { opened_files = nullptr; });
  work();
  return paths;
}

InputFile::InputFile(const std::filesystem::path& path) : name_(path.string()), stream_(nullptr, gzclose) {
  std::error_code failure;
  stored_bytes_ = std::filesystem::file_size(path, failure);
  if (failure) cannot_read(failure == std::errc::not_supported ? "it is not a regular file" : failure.message());
  stream_.reset(gzopen(path.c_str(), "rbe"));
  if (!stream_) cannot_read(std::generic_category().message(errno));
  gzbuffer(stream_.get(), buffer_bytes);
  if (auto* paths = opened_files.load()) paths->insert(path);
}

bool InputFile::is_compressed() const { return gzdirect(stream_.get()) == 0; }

std::string InputFile::peek(size_t count) {
  std::string start(count, ' ');
  start.resize(read(start));
  gzrewind(stream_.get());
  inflated_read_ = 0;
  return start;
}

void InputFile::expect_to_read(double most_bytes) {
  if (!is_compressed() || !inflated_.empty()) return;
  inflated_read_ = gztell(stream_.get());
  inflated_ = inflate_whole(name_, stored_bytes_,
                            static_cast<double>(inflated_read_) + std::min(most_bytes, most_bytes_left()));
  if (inflated_.size() <= inflated_read_) inflated_.clear();
}

size_t InputFile::read(std::span<char> bytes) {
  if (!inflated_.empty()) {
    const size_t count = inflated_.copy(bytes.data(), bytes.size(), inflated_read_);
    inflated_read_ += count;
    return count;
  }
  const size_t count = gzfread(bytes.data(), 1, bytes.size(), stream_.get());
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (status == Z_ERRNO) cannot_read(std::generic_category().message(errno));
  if (status != Z_OK) refuse(status == Z_BUF_ERROR ? "the gzip data is cut short" : "the gzip data is damaged");
  return count;
}

std::string InputFile::read_header_bytes(size_t count) {
  std::string bytes(count, ' ');
  if (read(bytes) < count) refuse("the file ends within its header");
  return bytes;
}

std::string InputFile::read_rest() {
  expect_to_read(HUGE_VAL);
  std::string bytes;
  // The byte to spare shows that a file of known length has ended, so that it is read at one go.
  for (size_t used = 0, room = std::max(stored_bytes_, inflated_.size()) + 1;; room *= 2) {
    require_memory(static_cast<double>(room));
    reserve_in_huge_pages(bytes, room);
    bytes.resize(room);
    used += read(std::span(bytes).subspan(used));
    if (used == room) continue;
    bytes.resize(used);
    return bytes;
  }
}

double InputFile::most_bytes_left() const {
  if (!inflated_.empty()) return static_cast<double>(inflated_.size() - inflated_read_);
  const double ratio = is_compressed() ? greatest_deflate_ratio : 1;
  return static_cast<double>(stored_bytes_) * ratio - static_cast<double>(gztell(stream_.get()));
}

void InputFile::require_memory(double bytes) const {
  runtime::require_memory(bytes, fmt::format("reading `{}`", name_), Error::Cause::Model);
}

void InputFile::refuse(std::string_view cause, std::string advice) const {
  throw Error(Error::Cause::Model, {}, "bad-file", fmt::format("`{}`: {}", name_, cause), std::move(advice));
}

void InputFile::refuse(int64_t line, std::string_view cause, std::string advice) const {
  throw Error(Error::Cause::Model, {}, "bad-file", fmt::format("`{}`, line {}: {}", name_, line, cause),
              std::move(advice));
}

void InputFile::cannot_read(std::string_view reason) const {
  throw Error(Error::Cause::Model, {}, "cannot-read", fmt::format("cannot read `{}`: {}", name_, reason));
}

std::string as_text(const InputFile& file, std::string bytes, std::string_view refusal_if_binary) {
  std::string text = std::move(bytes);
  if (const bool big_endian = text.starts_with("\xFE\xFF"); big_endian || text.starts_with("\xFF\xFE")) {
    file.require_memory(3 * static_cast<double>(text.size()));
    std::u16string units(text.size() / 2, u' ');
    for (size_t k = 0; k < units.size(); ++k) {
      units[k] = static_cast<uint8_t>(text[2 * k + big_endian]) | static_cast<uint8_t>(text[2 * k + !big_endian]) << 8;
    }
    text = boost::locale::conv::utf_to_utf<char>(units);
  }
  if (constexpr std::string_view mark = "\uFEFF"; text.starts_with(mark)) text.erase(0, mark.size());
  if (text.find('\0') != std::string::npos) file.refuse(refusal_if_binary);
  return text;
}

std::string show_text(std::string_view text) {
  constexpr size_t longest = 40;
  std::string shown = boost::locale::conv::utf_to_utf<char>(std::string(text.substr(0, longest)));
  std::ranges::replace_if(shown, [](unsigned char character) { return character < ' '; }, ' ');
  return fmt::format("`{}{}`", shown, text.size() > longest ? "..." : "");
}

}  // namespace nnm::runtime::formats
