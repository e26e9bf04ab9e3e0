// The container of a checkpoint: named records under a running checksum. docs/checkpoints.md defines it.
#pragma once
#include <filesystem>
#include <functional>
#include <map>

#include "runtime/checkpoint/info.h"
#include "runtime/support/memory.h"

namespace nnm::runtime::checkpoint {

struct Record {
  /// The numbers are those of the format. In memory, singles are doubles and bytes are int64s.
  enum class Type : uint8_t { Int, Real, Single, Byte };

  Type type = Type::Int;
  Spread spread = Spread::Whole;
  std::vector<int64_t> shape;
  List<Slot> values;
  /// For `Synapses`: whether they are in the order of source_order.h, and not in that which users see.
  bool is_by_source = false;
  /// If so, it has one axis, and `values` holds only those of this rank's synapses.
  bool is_part = false;

  int64_t size() const { return is_part ? shape[0] : std::ssize(values); }
  bool is_real() const { return type == Type::Real || type == Type::Single; }
};

Record integer_record(int64_t value);
Record text_record(std::string_view text);
std::string text_of(const Record& record);

/// Writes beside the file, and takes its place only once all is on disk.
class FileWriter {
 public:
  /// Refuses to replace anything but a checkpoint.
  explicit FileWriter(std::filesystem::path path);
  /// Drops all that it is given, for a rank that only helps another to save.
  FileWriter() = default;
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter();

  void add(std::string_view name, const Record& record);
  /// A record of one axis whose values are not its own, but lie at `stored` just as the file will hold them.
  void add(std::string_view name, const Record& record, const void* stored);
  void commit();

 private:
  void begin_record(std::string_view name, const Record& record, uint64_t count);
  void write(const void* data, size_t bytes);
  void write_unchecked(const void* data, size_t bytes);
  void write_check();
  [[noreturn]] void fail(const std::string& reason) const;

  std::filesystem::path path_, destination_, temporary_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, nullptr};
  uint32_t checksum_ = 0;
};

using Records = std::map<std::string, Record, std::less<>>;

struct Part;
/// For records with a value for each synapse, by name: what this rank keeps.
using Parts = std::map<std::string, const Part*, std::less<>>;

/// Reads and checks the whole file, or only as far as the first record that `is_wanted` turns down.
Records read_file(const std::filesystem::path& path, const std::function<bool(std::string_view)>& is_wanted = {},
                  const Parts& parts = {});

}  // namespace nnm::runtime::checkpoint
