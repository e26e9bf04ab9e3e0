#include <fmt/core.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <charconv>
#include <set>

#include "runtime/formats/binary.h"

namespace nnm::runtime::formats {
namespace {

constexpr size_t longest_header = 1 << 20;

/// Reads the few forms of Python literal that a header uses.
class Literal {
 public:
  Literal(const InputFile& file, std::string_view text) : file_(file), rest_(text) {}

  bool take(std::string_view token) {
    skip_blanks();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse(fmt::format("`{}`", token));
  }

  std::string_view string() {
    const char quote = take("\"") ? '"' : (expect("'"), '\'');
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect({&quote, 1});
    return text;
  }

  bool boolean() {
    if (take("True")) return true;
    expect("False");
    return false;
  }

  std::vector<int64_t> extents() {
    std::vector<int64_t> extents;
    for (expect("("); !take(")"); take(",")) {
      int64_t extent = 0;
      const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (failure != std::errc() || extent < 0) refuse("a size");
      rest_.remove_prefix(end - rest_.data());
      take("L");  // Python 2 marks long integers so.
      extents.push_back(extent);
    }
    return extents;
  }

 private:
  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] void refuse(std::string_view wanted) const {
    file_.refuse(fmt::format("the NPY header needs {} at {}", wanted, rest_.empty() ? "its end" : show_text(rest_)));
  }

  const InputFile& file_;
  std::string_view rest_;
};

void read_type(const InputFile& file, Literal& literal, BinaryHeader& header) {
  if (literal.take("[")) file.refuse("the array holds records, not numbers", "save each field as an array");
  std::string_view type = literal.string();
  header.byte_order = type.starts_with('>')   ? std::endian::big
                      : type.starts_with('<') ? std::endian::little
                                              : std::endian::native;
  if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);
  header.type = type;
}

std::string read_dictionary(InputFile& file) {
  const std::string magic = file.read_header_bytes(8);
  const auto major = static_cast<uint8_t>(magic[6]), minor = static_cast<uint8_t>(magic[7]);
  if (major < 1 || major > 3) file.refuse(fmt::format("NPY version {}.{} is unknown", major, minor));
  std::string length_bytes = file.read_header_bytes(major == 1 ? 2 : 4);
  length_bytes.resize(4);
  const size_t length = boost::endian::load_little_u32(reinterpret_cast<const uint8_t*>(length_bytes.data()));
  if (length > longest_header) file.refuse(fmt::format("the NPY header claims to be {} bytes long", length));
  return file.read_header_bytes(length);
}

}  // namespace

BinaryHeader read_npy_header(InputFile& file) {
  const std::string dictionary = read_dictionary(file);
  Literal literal(file, dictionary);
  BinaryHeader header;
  std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
  for (literal.expect("{"); !literal.take("}"); literal.take(",")) {
    const std::string_view key = literal.string();
    if (!missing.erase(key)) file.refuse(fmt::format("the NPY header has an unexpected {}", show_text(key)));
    literal.expect(":");
    if (key == "descr") read_type(file, literal, header);
    if (key == "fortran_order") header.first_index_fastest = literal.boolean();
    if (key == "shape") header.shape = literal.extents();
  }
  if (!missing.empty()) file.refuse(fmt::format("the NPY header lacks `{}`", *missing.begin()));
  return header;
}

}  // namespace nnm::runtime::formats
