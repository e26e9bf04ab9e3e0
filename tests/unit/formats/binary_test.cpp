#include <cmath>

#include "tests/unit/formats/scratch_file.h"

namespace nnm::runtime {
namespace {

using namespace std::string_literals;

std::string npy_with(const std::string& dictionary, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  return "\x93NUMPY"s + version + '\0' + length + dictionary + data;
}

std::string npy(std::string_view type, std::string_view shape, const std::string& data, const char* order = "False") {
  return npy_with(fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}  \n", type, order, shape), data);
}

TEST(Npy, ReadsEachTypeInBothByteOrders) {
  const std::vector<std::tuple<std::string, std::string, double>> cases{{"b1", "\1", 1},
                                                                        {"u1", "\xFE", 254},
                                                                        {"i1", "\xFE", -2},
                                                                        {"u2", "\xFF\xFE", 65534},
                                                                        {"i2", "\xFF\xFE", -2},
                                                                        {"u4", "\xFF\xFF\xFF\xFE", 4294967294},
                                                                        {"i4", "\xFF\xFF\xFF\xFE", -2},
                                                                        {"u8", "\x80\0\0\0\0\0\0\0"s, 0x1p63},
                                                                        {"i8", "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFE", -2},
                                                                        {"f2", "\xBE\0"s, -1.5},
                                                                        {"f2", "\0\1"s, 0x1p-24},
                                                                        {"f2", "\x7C\0"s, HUGE_VAL},
                                                                        {"f4", "\x3F\xC0\0\0"s, 1.5},
                                                                        {"f8", "\x3F\xF8\0\0\0\0\0\0"s, 1.5}};
  for (const auto& [type, big_endian, value] : cases) {
    EXPECT_EQ(read_bytes(npy(">" + type, "(1,)", big_endian)).values, Values{value}) << type;
    EXPECT_EQ(read_bytes(npy("<" + type, "(1,)", {big_endian.rbegin(), big_endian.rend()})).values, Values{value});
  }
}

TEST(Npy, ReadsEachVersionWithKeysInAnyOrder) {
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string bytes = npy_with(R"({"shape":(1L,2L),"fortran_order":False,"descr":"|u1"})", "\1\2", version);
    EXPECT_EQ(read_bytes(bytes).shape, (Shape{1, 2}));
    EXPECT_EQ(read_bytes(gzipped(bytes)).values, (Values{1, 2}));
  }
}

TEST(Npy, ReadsScalarsEmptyArraysAndFortranOrder) {
  EXPECT_EQ(read_bytes(npy("|u1", "()", "\7")).values, Values{7});
  EXPECT_EQ(read_bytes(npy("<f8", "(0, 3)", "", "True")).shape, (Shape{0, 3}));
  EXPECT_EQ(read_bytes(npy("|u1", "(2, 3, 2)", "\0\6\2\10\4\12\1\7\3\11\5\13"s, "True")).values,
            (Values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

TEST(Npy, RefusesBadFiles) {
  expect_refusal(npy("|O", "(1,)", "x"), "type `O`");
  expect_refusal(npy("<c16", "(1,)", ""), "type `c16`");
  expect_refusal(npy_with("{'descr': [('a', '<f8')]}", ""), "records");
  expect_refusal(npy_with("{'descr': '<f8', 'shape': ()}", ""), "lacks `fortran_order`");
  expect_refusal(npy_with("{}", "", 4), "version 4.0");
  expect_refusal(npy("|u1", "(-1,)", ""), "needs a size");
  expect_refusal(npy("|u1", "(1,)", "ab"), "goes on after");
  expect_refusal(npy("|u1", "(4294967296, 4294967296)", ""), "too large");
  expect_refusal(npy("|u1", "(1099511627776, 0)", ""), "too large");
  expect_refusal("\0\0\x08\3\0\1\0\0\0\0\0\0\0\1\0\0"s, "too large");
  EXPECT_EQ(read_bytes(npy("|u1", "(1000000, 0)", "")).shape, (Shape{1000000, 0}));
  expect_refusal(gzipped(npy("|u1", "(1000000000000,)", "")), "cut short");
  expect_refusal(npy(">i8", "(1,)", "\1\0\0\0\0\0\0\1"s), "more digits");
}

TEST(Idx, ReadsImages) {
  std::string bytes = "\0\0\x08\3\0\0\0\2\0\0\1\0\0\0\0\x40"s;
  Values pixels;
  for (int k = 0; k < 2 * 256 * 64; ++k) {
    bytes += static_cast<char>(k % 251);
    pixels.push_back(k % 251);
  }
  const LoadedArray images = read_bytes(gzipped(bytes));
  EXPECT_EQ(images.shape, (Shape{2, 256, 64}));
  EXPECT_EQ(images.values, pixels);
  EXPECT_EQ(read_bytes("\0\0\x0B\1\0\0\0\1\xFF\xFE"s).values, Values{-2});
  expect_refusal("\0\0\x07\1"s, "0x07 is not one of its element types");
}

TEST(Files, EveryTruncationIsRefused) {
  const std::string array = npy("<u2", "(2,)", "abcd");
  for (const std::string& whole : {array, gzipped(array), gzipped("1,2\n3,4\n"), "\0\0\x08\1\0\0\0\2xy"s}) {
    for (size_t size = 6; size < whole.size(); ++size) expect_refusal(whole.substr(0, size), "");
  }
}

/// The last four bytes give the length of only the last member, or here and there of the first as well.
TEST(Files, AllTheMembersOfAGzippedFileAreRead) {
  EXPECT_EQ(read_bytes(gzipped("1\n") + gzipped("2\n")).values, (Values{1, 2}));
  EXPECT_EQ(read_bytes(gzipped("1\n") + gzipped("2\n3\n") + gzipped("")).values, (Values{1, 2, 3}));
  EXPECT_EQ(read_bytes(gzipped("\0\0\x08\1\0\0\0\2\5"s) + gzipped("\6")).values, (Values{5, 6}));
  EXPECT_EQ(read_bytes(gzipped("1\n") + std::string(9, '\0')).values, Values{1});
  expect_refusal(gzipped("\0\0\x08\1\0\0\0\1xy"s), "goes on after its last element");
}

TEST(Files, OtherFormatsAreRefused) {
  expect_refusal("PK\3\4", "zip archive");
  expect_refusal("\x89HDF\r\n\0"s, "neither text");
  std::string damaged = gzipped("1,2\n");
  damaged[damaged.size() - 5] ^= 1;
  expect_refusal(damaged, "damaged");
}

TEST(Files, AMissingFileOrAFolderCannotBeRead) {
  for (const std::string& path : {testing::TempDir() + "nnm_absent.csv", testing::TempDir()}) {
    try {
      read_array(path);
      ADD_FAILURE() << path;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind, "cannot-read");
    }
  }
}

}  // namespace
}  // namespace nnm::runtime
