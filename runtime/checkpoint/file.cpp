#include "runtime/checkpoint/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <random>
#include <utility>

#include "runtime/checkpoint/part.h"
#include "runtime/formats/input_file.h"
#include "runtime/support/huge_pages.h"

namespace nnm::runtime::checkpoint {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view signature = "\x89NNM\r\n\x1A\n";
constexpr uint32_t version = 1;
/// Few enough to stay in the cache from their check to their copy, and enough to pass the streams' buffers by.
constexpr size_t values_at_once = 32768;
/// The file's number for `Spread::Synapses` in a record by source.
constexpr auto synapses_by_source = Spread{6};

/// It has a check of its own, so that a damaged length is never believed.
struct Head {
  uint32_t name_bytes = 0;
  Record::Type type = Record::Type::Int;
  Spread spread = Spread::Whole;
  uint16_t rank = 0;
  uint64_t count = 0;
};
static_assert(sizeof(Head) == 16);

/// Calls `use` with a value of the type that the file holds, and the member of a slot that memory holds it in.
template <class Use>
void with_type(Record::Type type, Use use) {
  switch (type) {
    case Record::Type::Int: return use(int64_t{}, &Slot::integer);
    case Record::Type::Real: return use(double{}, &Slot::real);
    case Record::Type::Single: return use(float{}, &Slot::real);
    case Record::Type::Byte: return use(uint8_t{}, &Slot::integer);
  }
}

uint32_t extend_checksum(uint32_t checksum, const void* data, size_t bytes) {
  return bytes == 0 ? checksum : libdeflate_crc32(checksum, data, bytes);
}

std::string system_reason() { return std::generic_category().message(errno); }

/// Gives a new file the owners and the permissions of the one that it will replace, as far as this user may.
void inherit_access(int file, const struct stat& old) {
  const bool keeps_group = fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
  fchmod(file, old.st_mode & (S_IRWXU | (keeps_group ? S_IRWXG : 0) | S_IRWXO));
}

class FileReader {
 public:
  explicit FileReader(const std::filesystem::path& path) : file_(path) {
    std::string start(signature.size(), ' ');
    start.resize(file_.read(start));
    if (start.empty()) file_.refuse("the file is empty");
    if (!signature.starts_with(start)) {
      file_.refuse(start.starts_with(signature.substr(0, 4)) ? "the checkpoint is damaged, as if copied as text"
                                                             : "this is not a checkpoint of NNM");
    }
    checksum_ = extend_checksum(0, start.data(), start.size());
    uint32_t found = 0;
    read(&found, sizeof found);
    check();
    if (found != version) {
      file_.refuse(fmt::format("the checkpoint has format {}, but this version of NNM reads format {}", found, version),
                   "use the version of NNM that saved it, or a later one");
    }
  }

  /// Gives the name of the next record, which is empty at the end.
  std::string begin_record() {
    read(&head_, sizeof head_);
    check();
    if (head_.type > Record::Type::Byte || head_.spread > synapses_by_source) refuse_damage();
    if (head_.spread == synapses_by_source && head_.rank != 1) refuse_damage();
    require_bytes(head_.name_bytes);
    std::string name(head_.name_bytes, ' ');
    read(name.data(), name.size());
    return name;
  }

  Record finish_record(const Part* own = nullptr) {
    Record record{head_.type, std::min(head_.spread, Spread::Synapses), std::vector<int64_t>(head_.rank)};
    record.is_by_source = head_.spread == synapses_by_source;
    read(record.shape.data(), record.shape.size() * sizeof(int64_t));
    record.is_part = own != nullptr && record.spread == Spread::Synapses && head_.rank == 1 &&
                     std::cmp_equal(head_.count, own->synapses) && (!record.is_by_source || own->runs);
    const Range all{0, static_cast<int64_t>(head_.count)};
    std::span runs(record.is_part ? &own->places : &all, 1);
    if (record.is_part && record.is_by_source) runs = own->runs.value();
    with_type(head_.type, [&]<class Stored>(Stored, auto member) { read_values<Stored>(runs, record.values, member); });
    check();
    double count = 1;
    for (const int64_t extent : record.shape) count *= extent < 0 ? NAN : static_cast<double>(extent);
    if (count != static_cast<double>(head_.count)) refuse_damage();
    return record;
  }

  void finish_file() {
    if (std::array<char, 1> more{}; file_.read(more) > 0) file_.refuse("there is more after the checkpoint's end");
  }

  [[noreturn]] void refuse_damage() const {
    file_.refuse(fmt::format("the checkpoint is damaged between bytes {} and {}", checked_, place_));
  }

 private:
  /// Reads all of a record's values, and keeps those in `runs`.
  template <class Stored>
  void read_values(std::span<const Range> runs, List<Slot>& values, auto member) {
    require_bytes(static_cast<double>(head_.count) * sizeof(Stored));
    reserve_in_huge_pages(
        values, std::transform_reduce(runs.begin(), runs.end(), int64_t{0}, std::plus(), std::mem_fn(&Range::size)));
    std::vector<Stored> part(std::min<uint64_t>(values_at_once, head_.count));
    int64_t done = 0;
    const auto read_until = [&](int64_t end, bool keeps) {
      for (int64_t count = 0; done < end; done += count) {
        count = std::min(std::ssize(part), end - done);
        if (keeps) values.resize(values.size() + count);
        const std::span<Slot> kept = std::span(values).last(keeps ? count : 0);
        const bool is_ready = keeps && sizeof(Stored) == sizeof(Slot);
        read(is_ready ? static_cast<void*>(kept.data()) : part.data(), count * sizeof(Stored));
        for (size_t index = 0; !is_ready && index < kept.size(); ++index) kept[index].*member = part[index];
      }
    };
    for (const Range run : runs) {
      read_until(run.begin, false);
      read_until(run.end, true);
    }
    read_until(static_cast<int64_t>(head_.count), false);
  }

  void require_bytes(double bytes) const {
    if (bytes > file_.most_bytes_left()) file_.refuse("the checkpoint is cut short");
  }

  void read(void* data, size_t bytes, bool is_checked = true) {
    if (bytes > 0 && file_.read({static_cast<char*>(data), bytes}) < bytes) file_.refuse("the checkpoint is cut short");
    if (is_checked) checksum_ = extend_checksum(checksum_, data, bytes);
    place_ += bytes;
  }

  void check() {
    uint32_t stored = 0;
    read(&stored, sizeof stored, false);
    if (stored != checksum_) refuse_damage();
    checked_ = place_;
  }

  formats::InputFile file_;
  Head head_;
  uint32_t checksum_ = 0;
  uint64_t checked_ = 0, place_ = signature.size();
};

}  // namespace

Record integer_record(int64_t value) { return {.values = {Slot{.integer = value}}}; }

Record text_record(std::string_view text) {
  Record record{.type = Record::Type::Byte, .shape = {std::ssize(text)}};
  for (const unsigned char byte : text) record.values.push_back({.integer = byte});
  return record;
}

std::string text_of(const Record& record) {
  std::string text;
  for (const Slot byte : record.values) text += static_cast<char>(byte.integer);
  return text;
}

FileWriter::FileWriter(std::filesystem::path path) : path_(std::move(path)), file_(nullptr, std::fclose) {
  std::error_code failure;
  // A link goes on pointing to the checkpoint.
  destination_ = weakly_canonical(absolute(path_, failure), failure);
  if (failure) fail(failure.message());
  if (const auto found = status(destination_, failure); exists(found) || !destination_.has_filename()) {
    if (!is_regular_file(found)) fail("it is not a regular file");
    if (file_size(destination_, failure) > 0 && !formats::InputFile(destination_).starts_with(signature))
      fail("a file that is not a checkpoint has this name");
  }
  create_directories(destination_.parent_path(), failure);
  if (failure) fail(failure.message());

  const auto temporary = destination_.parent_path() / fmt::format(".checkpoint-{:08x}.part", std::random_device()());
  struct stat old{};
  const bool replaces = stat(destination_.c_str(), &old) == 0;
  const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor < 0) fail(system_reason());
  temporary_ = temporary;
  if (replaces) inherit_access(descriptor, old);
  file_.reset(fdopen(descriptor, "w"));
  if (!file_) {
    close(descriptor);
    unlink(temporary.c_str());
    throw std::bad_alloc();
  }
  write(signature.data(), signature.size());
  write(&version, sizeof version);
  write_check();
}

FileWriter::~FileWriter() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void FileWriter::begin_record(std::string_view name, const Record& record, uint64_t count) {
  const Head head{static_cast<uint32_t>(name.size()), record.type,
                  record.is_by_source ? synapses_by_source : record.spread, static_cast<uint16_t>(record.shape.size()),
                  count};
  write(&head, sizeof head);
  write_check();
  write(name.data(), name.size());
  write(record.shape.data(), record.shape.size() * sizeof(int64_t));
}

void FileWriter::add(std::string_view name, const Record& record, const void* stored) {
  if (!file_) return;
  const auto count = static_cast<size_t>(record.shape.at(0));
  begin_record(name, record, count);
  with_type(record.type, [&]<class Stored>(Stored, auto /*member*/) {
    for (size_t done = 0; done < count; done += values_at_once)
      write(static_cast<const Stored*>(stored) + done, std::min(values_at_once, count - done) * sizeof(Stored));
  });
  write_check();
}

void FileWriter::add(std::string_view name, const Record& record) {
  if (!file_) return;
  begin_record(name, record, record.values.size());
  with_type(record.type, [&]<class Stored>(Stored, auto member) {
    std::vector<Stored> part;
    for (size_t done = 0; done < record.values.size(); done += part.size()) {
      part.resize(std::min(values_at_once, record.values.size() - done));
      for (size_t index = 0; index < part.size(); ++index)
        part[index] = static_cast<Stored>(record.values[done + index].*member);
      write(part.data(), part.size() * sizeof(Stored));
    }
  });
  write_check();
}

void FileWriter::commit() {
  if (!file_) return;
  add("", {.shape = {0}});
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0 || std::fclose(file_.release()) != 0 ||
      std::rename(temporary_.c_str(), destination_.c_str()) != 0)
    fail(system_reason());
  temporary_.clear();
  // Not every file system can flush a folder, and either name leads to a whole checkpoint.
  if (const int folder = open(destination_.parent_path().c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

void FileWriter::write(const void* data, size_t bytes) {
  checksum_ = extend_checksum(checksum_, data, bytes);
  write_unchecked(data, bytes);
}

void FileWriter::write_unchecked(const void* data, size_t bytes) {
  if (bytes > 0 && std::fwrite(data, bytes, 1, file_.get()) != 1) fail(system_reason());
}

void FileWriter::write_check() { write_unchecked(&checksum_, sizeof checksum_); }

void FileWriter::fail(const std::string& reason) const {
  throw Error(Error::Cause::Run, {}, "cannot-write", fmt::format("cannot write `{}`: {}", path_.string(), reason));
}

Records read_file(const std::filesystem::path& path, const std::function<bool(std::string_view)>& is_wanted,
                  const Parts& parts) {
  FileReader reader(path);
  Records records;
  for (std::string name; !(name = reader.begin_record()).empty();) {
    if (is_wanted && !is_wanted(name)) return records;
    const auto part = parts.find(name);
    if (!records.emplace(name, reader.finish_record(part != parts.end() ? part->second : nullptr)).second)
      reader.refuse_damage();
  }
  reader.finish_record();
  reader.finish_file();
  return records;
}

}  // namespace nnm::runtime::checkpoint
