#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "runtime/formats/binary.h"
#include "runtime/formats/empty_shapes.h"
#include "runtime/support/memory.h"

namespace nnm::runtime::formats {
namespace {

constexpr size_t most_axes = 64;
constexpr size_t elements_per_read = 1 << 16;

struct Half {
  explicit operator double() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double special = fraction ? std::numeric_limits<double>::quiet_NaN() : HUGE_VAL;
    const double size = exponent == 31  ? special
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
  }

  uint16_t bits;
};

/// Returns whether every value was kept exactly.
template <typename Stored>
bool convert(const char* bytes, bool reversed, std::span<double> values) {
  bool exact = true;
  for (double& value : values) {
    std::array<char, sizeof(Stored)> element;
    std::memcpy(element.data(), bytes, element.size());
    bytes += element.size();
    if (reversed) std::ranges::reverse(element);
    const auto stored = std::bit_cast<Stored>(element);
    value = static_cast<double>(stored);
    if constexpr (std::is_integral_v<Stored> && sizeof(Stored) == 8) {
      exact &= value < static_cast<double>(std::numeric_limits<Stored>::max()) && static_cast<Stored>(value) == stored;
    }
  }
  return exact;
}

struct ElementType {
  size_t bytes;
  bool (*convert)(const char*, bool, std::span<double>);
};

template <typename Stored>
constexpr ElementType type_of{sizeof(Stored), convert<Stored>};

ElementType find_type(const InputFile& file, const std::string& name) {
  static const std::map<std::string_view, ElementType> types{
      {"b1", type_of<uint8_t>},  {"u1", type_of<uint8_t>}, {"u2", type_of<uint16_t>}, {"u4", type_of<uint32_t>},
      {"u8", type_of<uint64_t>}, {"i1", type_of<int8_t>},  {"i2", type_of<int16_t>},  {"i4", type_of<int32_t>},
      {"i8", type_of<int64_t>},  {"f2", type_of<Half>},    {"f4", type_of<float>},    {"f8", type_of<double>}};
  const auto type = types.find(name);
  if (type == types.end()) {
    file.refuse(fmt::format("elements of type {} are not bools, integers or reals of up to 64 bits", show_text(name)),
                "convert the array with `astype(float)` before saving it");
  }
  return type->second;
}

void put_last_index_fastest(const double* stored, const std::vector<int64_t>& shape, std::span<double> values) {
  std::vector<int64_t> strides(shape.size(), 1), indices(shape.size());
  for (size_t axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  int64_t place = 0;
  for (double& value : values) {
    value = stored[place];
    for (size_t axis = shape.size(); axis-- > 0;) {
      place += strides[axis];
      if (++indices[axis] < shape[axis]) break;
      place -= strides[axis] * shape[axis];
      indices[axis] = 0;
    }
  }
}

}  // namespace

LoadedArray read_elements(InputFile& file, const BinaryHeader& header, const Room& room) {
  const ElementType type = find_type(file, header.type);
  if (header.shape.size() > most_axes) file.refuse(fmt::format("the array has more than {} axes", most_axes));
  const std::string promise = fmt::format("its header gives the shape [{}]", fmt::join(header.shape, ", "));
  double span = 1;
  for (const int64_t extent : header.shape) span *= std::max(1.0, static_cast<double>(extent));
  if (span > 0x1p53 || is_empty_but_vast(header.shape)) file.refuse(promise + ", which is too large for any array");
  const double count = std::ranges::count(header.shape, 0) ? 0 : span;
  const std::string cut_short = "the file is cut short: " + promise;
  if (count * static_cast<double>(type.bytes) > file.most_bytes_left()) file.refuse(cut_short);
  file.require_memory(count * sizeof(double) * (header.first_index_fastest ? 2 : 1));
  file.expect_to_read(count * static_cast<double>(type.bytes));

  const std::span<double> values = room(static_cast<size_t>(count));
  Buffer<double> transposed(header.first_index_fastest ? values.size() : 0);
  const std::span<double> stored(header.first_index_fastest ? transposed.data() : values.data(), values.size());
  const bool is_reversed = header.byte_order != std::endian::native, is_ready = header.type == "f8" && !is_reversed;
  std::vector<char> buffer(elements_per_read * type.bytes);
  for (size_t done = 0; done < stored.size(); done += elements_per_read) {
    const std::span<double> batch = stored.subspan(done, std::min(stored.size() - done, elements_per_read));
    const std::span<char> bytes(is_ready ? reinterpret_cast<char*>(batch.data()) : buffer.data(),
                                batch.size() * type.bytes);
    if (file.read(bytes) < bytes.size()) file.refuse(cut_short);
    if (!is_ready && !type.convert(bytes.data(), is_reversed, batch))
      file.refuse("it holds an integer with more digits than a real can keep");
  }
  if (file.read(buffer) > 0) file.refuse("the file goes on after its last element: " + promise);
  if (header.first_index_fastest) put_last_index_fastest(stored.data(), header.shape, values);
  return {.shape = header.shape};
}

}  // namespace nnm::runtime::formats
