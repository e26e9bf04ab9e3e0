#include <fmt/core.h>

#include <boost/endian/conversion.hpp>
#include <map>

#include "runtime/formats/binary.h"

namespace nnm::runtime::formats {

BinaryHeader read_idx_header(InputFile& file) {
  static const std::map<char, const char*> types{{0x08, "u1"}, {0x09, "i1"}, {0x0B, "i2"},
                                                 {0x0C, "i4"}, {0x0D, "f4"}, {0x0E, "f8"}};
  const std::string magic = file.read_header_bytes(4);
  const auto type = types.find(magic[2]);
  if (type == types.end()) {
    file.refuse(fmt::format("this starts like an IDX file, but {:#04x} is not one of its element types",
                            static_cast<uint8_t>(magic[2])));
  }
  BinaryHeader header{.type = type->second};
  header.shape.resize(static_cast<uint8_t>(magic[3]));
  for (int64_t& extent : header.shape) {
    extent = boost::endian::load_big_u32(reinterpret_cast<const uint8_t*>(file.read_header_bytes(4).data()));
  }
  return header;
}

}  // namespace nnm::runtime::formats
