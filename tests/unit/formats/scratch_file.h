#pragma once
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <fstream>
#include <iterator>

#include "runtime/error.h"
#include "runtime/formats/read_array.h"

namespace nnm::runtime {

/// A file with the given bytes, for as long as the object lives.
struct ScratchFile {
  explicit ScratchFile(std::string_view bytes) { std::ofstream(path, std::ios::binary) << bytes; }
  ~ScratchFile() { unlink(path.c_str()); }

  std::string path = fmt::format("{}nnm_formats_{}.data", testing::TempDir(), getpid());
};

inline LoadedArray read_bytes(std::string_view bytes) {
  const ScratchFile file(bytes);
  LoadedArray array = read_array(file.path);
  EXPECT_EQ(read_rank(file.path), std::ssize(array.shape));
  return array;
}

inline std::string gzipped(std::string_view bytes) {
  const ScratchFile file("");
  gzFile stream = gzopen(file.path.c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), stream);
  gzclose(stream);
  std::ifstream packed(file.path, std::ios::binary);
  return {std::istreambuf_iterator<char>(packed), {}};
}

inline void expect_refusal(std::string_view bytes, std::string_view cause) {
  try {
    read_bytes(bytes);
    ADD_FAILURE() << "accepted a file that should fail with: " << cause;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    EXPECT_EQ(error.kind, "bad-file");
    EXPECT_NE(message.find("nnm_formats_"), message.npos) << message;
    EXPECT_NE(message.find(cause), message.npos) << message << "\nlacks: " << cause;
  }
}

using Shape = std::vector<int64_t>;
using Values = std::vector<double>;

}  // namespace nnm::runtime
