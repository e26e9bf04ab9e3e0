// The little of HDF5 that SONATA needs. The library is loaded at the first use, since that takes longer than a small
// model's whole run. Any thread may call these, and a failure is an `Error` that names the file and the object.
#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace nnm::runtime::hdf5 {

enum class Type : uint8_t { Uint32, Uint64, Float32, Float64 };

class Object;
using Handle = std::shared_ptr<Object>;

/// A file, a group or a dataset. It keeps its file open.
class Object {
 public:
  enum class Kind : uint8_t { Group, Numbers, Texts, Other };

  virtual ~Object() = default;

  virtual Kind kind() const = 0;
  [[noreturn]] virtual void refuse(std::string_view cause, std::string advice = {}) const = 0;
  virtual std::optional<std::string> text_attribute(const char* name) const = 0;

  /// Of a group's members, in order.
  virtual std::vector<std::string> names() const = 0;
  /// Null if there is no such member.
  virtual Handle find(const std::string& name) const = 0;
  Handle get(const std::string& name) const {
    Handle member = find(name);
    if (!member) refuse("there is no `" + name + "`");
    return member;
  }

  virtual std::vector<int64_t> shape() const = 0;
  /// Some of a dataset's rows, or as many as there are.
  virtual std::vector<double> numbers(int64_t first = 0, int64_t count = INT64_MAX) const = 0;
  virtual std::vector<std::string> texts() const = 0;

  virtual Handle add_group(const std::string& name) = 0;
  /// It has no rows as yet. It is a vector unless it has `columns`.
  virtual Handle add_dataset(const std::string& name, Type type, int64_t chunk_rows,
                             std::optional<int64_t> columns = {}) = 0;
  /// Gives an object a second name, in this group.
  virtual void link(const std::string& name, const std::string& second_name) = 0;
  /// Makes these the last rows. They are in the dataset's type.
  virtual void write(int64_t first, int64_t count, const void* rows) = 0;
  virtual void set_text(const char* attribute, const std::string& text) = 0;
  /// One number is a scalar.
  virtual void set_numbers(const char* attribute, std::span<const uint32_t> numbers) = 0;
  virtual void set_choice(const char* attribute, std::span<const char* const> choices, uint8_t chosen) = 0;
  /// Leaves the whole file valid on disk.
  virtual void flush() = 0;
};

Handle open(const std::filesystem::path& path);
Handle create(const std::filesystem::path& path);
/// Throws if this build or this machine lacks the library.
void require_library();

}  // namespace nnm::runtime::hdf5
