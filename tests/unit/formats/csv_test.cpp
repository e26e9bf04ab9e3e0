#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "tests/unit/formats/scratch_file.h"

namespace nnm::runtime {
namespace {

using Names = std::vector<std::string>;

TEST(Csv, EveryWayOfSavingATableReadsAlike) {
  for (const std::string_view text : {
           "1.5,-2\n1234.5,4\n",
           "x,y\n1.5,-2\n1234.5,4",
           "\uFEFFx,y\r\n1.5,-2\r\n1234.5,4\r\n",
           "x,y\r1.5,-2\r1234.5,4\r",
           "x;y\n1,5;-2\n1234,5;4\n",
           "sep=;\nx;y\n1,5;-2\n1.234,5;4\n",
           "x;y\n1.5;-2\n1'234.5;4\n",
           "x\ty\n1,5\t\u22122\n1\u00A0234,5\t+4\n",
           "x|y\n1.5|-2\n1234.5|4\n",
           "\"x\",\"y\"\n\"1,5\",\"-2\"\n\"1234,5\",\"4\"\n",
           "x,y\n1.5,-2\n\"1,234.5\",4\n",
           "Rates; day 1, rat 2\nSubject,3\n\nx,y\n1.5,-2\n1234.5,4\n",
           "x,y\nms,-\n1.5,-2\n1234.5,4\n",
           "Rates\n1.5,-2\n1234.5,4\n",
           ",,,\n,x,y,\n,1.5,-2,\n\n,1234.5,4,\n,,,\n\n",
           "\tx\ty\n\t1.5\t-2\n\t1234.5\t4\n",
           "x, y\n 1.5 ,\t-2\n1.2345E+3, 4.\n",
           "# x y\n  1.5   -2 \n# again\n1234.5 \t4\n",
           "time (ms)  v (mV)\n1.5 -2\n1234.5 4\n",
       }) {
    SCOPED_TRACE(text);
    for (const std::string& bytes : {std::string(text), gzipped(text)}) {
      const LoadedArray array = read_bytes(bytes);
      EXPECT_EQ(array.shape, (Shape{2, 2}));
      EXPECT_EQ(array.values, (Values{1.5, -2, 1234.5, 4}));
    }
  }
}

TEST(Csv, ReadsUtf16) {
  using namespace std::string_view_literals;
  EXPECT_EQ(read_bytes("\xFF\xFE\xB5\0\n\0007\0"sv).columns, Names{"µ"});
  EXPECT_EQ(read_bytes("\xFE\xFF\0\xB5\0\n\0007"sv).values, Values{7});
}

TEST(Csv, OneColumnHasRankOne) {
  for (const char* text : {"1.5\n2\n", "\nrate in Hz\n1.5\n# more\n2\n\n", "r\r\r\n1.5\r\r\n2\r\r\n", "r;\n1,5\n2\n",
                           "r\n\"1,5\"\n2\n", "r,\n1.5,\n2,\n"}) {
    const LoadedArray array = read_bytes(text);
    EXPECT_EQ(array.shape, Shape{2}) << text;
    EXPECT_EQ(array.values, (Values{1.5, 2})) << text;
  }
  EXPECT_EQ(read_bytes("1,5\n").shape, (Shape{1, 2}));
}

TEST(Csv, AGapInTheOnlyColumnIsNotClosed) {
  expect_refusal("1,2\n,\n5,6\n", "line 2: no column has a value");
  expect_refusal("x\ty\r\n\t\r\n5\t6\r\n", "line 2: no column has a value");
  expect_refusal("1\n2\n\n4\n", "line 3: the only column has no value");
  expect_refusal("rate\r\n1\r\n\"\"\r\n3\r\n", "line 3: the only column has no value");
  expect_refusal("rate;\n;\n2;\n", "line 2: the only column has no value");
}

TEST(Csv, ReadsRecordings) {
  const LoadedArray values = read_bytes("time_ms,\"w[0,1] (mV)\",\"a \"\"b\"\"\"\n0.1,-inf,nan\n");
  EXPECT_EQ(values.columns, (Names{"time_ms", "w[0,1] (mV)", "a \"b\""}));
  EXPECT_EQ(values.values[1], -HUGE_VAL);
  EXPECT_TRUE(std::isnan(values.values[2]));
  EXPECT_EQ(read_bytes("time_ms,index\n").shape, (Shape{0, 2}));
}

TEST(Csv, OtherNumbersSettleADoubtfulMark) {
  EXPECT_EQ(read_bytes("1.234;0,5\n").values, (Values{1234, 0.5}));
  EXPECT_EQ(read_bytes("1.234;0.5\n").values, (Values{1.234, 0.5}));
  EXPECT_EQ(read_bytes("1,234;5\n").values, (Values{1.234, 5}));
  EXPECT_EQ(read_bytes("1.234\t5\n").values, (Values{1.234, 5}));
}

TEST(Csv, RefusesWhatIsAmbiguous) {
  expect_refusal("x;y\n1.234;5\n", "line 2: `1.234` could have either");
  expect_refusal("x,y\n5,6\n\"1,234\",5\n", "line 3: `1,234` could have either");
  expect_refusal("rate\n1,5\n2,25\n", "line 2: `1,5` could be one number or two");
  expect_refusal("1,5;2\n3.5;4\n", "line 2: `3.5` in column 1 does not have the decimal comma");
}

TEST(Csv, NamesTheLineAndCause) {
  expect_refusal("", "empty");
  expect_refusal("some\nprose\n", "no row of numbers");
  expect_refusal("x,y\r\n1,2\r\n\r\n3\r\n", "line 4: column 2 has no value");
  expect_refusal("x,y,z\n1,,3\n", "line 2: column 2 has no value");
  expect_refusal("1,2\n3,4,5\n", "line 2: there are 3 values, but line 1 has 2");
  expect_refusal("\"x\nin mV\",y\n1,2\n3,4 mV\n", "line 4: `4 mV` in column 2 is not a number");
  expect_refusal("name;x\na;1\nb;2\n", "line 2: `a` in column 1");
  expect_refusal("1,2\n\"3,4\n5,6\n", "line 2: `\"3` in column 1");
}

TEST(Csv, ABadRowIsNotTakenForAHeaderOrComment) {
  expect_refusal("x,y\n1,oops\n3,4\n", "line 2: `oops`");
  expect_refusal("x,y\nNA,NA\n3,4\n", "line 2: `NA`");
  expect_refusal("rate\nabout 5\n4\n", "line 2: `about 5`");
  expect_refusal("1,,3\n4,,6\n", "line 1: column 2 has no value");
  expect_refusal("1.2.3\n4\n", "line 1: `1.2.3`");
  for (const std::string first : {"１２", "－１．５", "٤٢", "−5 mV", "€5"}) {
    expect_refusal(first + "\n4\n", "line 1: `" + first);
    expect_refusal("rate\n" + first + "\n4\n", "line 2: `" + first);
  }
  EXPECT_EQ(read_bytes("電位１\n4\n").values, Values{4});
  expect_refusal("x,y\n1,2\n#DIV/0!,4\n", "line 3: `#DIV/0!`");
}

TEST(Csv, KeepsEveryBitOfAValue) {
  std::mt19937_64 bits(1);
  Values values;
  std::string text;
  while (values.size() < 3000) {
    const auto value = std::bit_cast<double>(bits());
    if (!std::isnormal(value)) continue;
    values.push_back(value);
    text += fmt::format("{}{}", value, values.size() % 3 ? ';' : '\n');
  }
  EXPECT_EQ(read_bytes(text).values, values);
  std::ranges::replace(text, '.', ',');
  EXPECT_EQ(read_bytes(gzipped(text)).values, values);
}

TEST(Csv, ALongFileHasItsRankWhereverItsNumbersBegin) {
  const auto repeated = [](std::string_view part) {
    std::string text;
    for (int count = 0; count < 100'000; ++count) text += part;
    return text;
  };
  EXPECT_EQ(read_bytes("a,b\n" + repeated("1,25\n")).shape, (Shape{100'000, 2}));
  EXPECT_EQ(read_bytes(gzipped(repeated("1.25\r\n"))).shape, Shape{100'000});
  EXPECT_EQ(read_bytes(repeated("# 1\n") + "1,2\n").shape, (Shape{1, 2}));
  EXPECT_EQ(read_bytes(repeated("0000") + "1,2\n").shape, (Shape{1, 2}));
  EXPECT_EQ(read_bytes("title, in parts\n" + repeated("# 1\n") + "x\n1\n").shape, Shape{1});
}

TEST(Csv, PlainRowsReadAsPaddedOnesDo) {
  const std::array cells{"0", "7", "255", "007", "123456789", "1234567890123", "-3", "1.5", "2e3", "5.", ".5", "inf"};
  std::mt19937 bits(1);
  for (int trial = 0; trial < 200; ++trial) {
    const std::string separator(1, ",;\t|"[bits() % 4]), line_end = bits() % 2 == 0 ? "\n" : "\r\n";
    std::string plain, padded;
    for (size_t cell = 1, width = 2 + bits() % 3; cell <= 6 * width; ++cell) {
      const std::string number = cell == 1 ? "0.5" : cells[bits() % cells.size()];
      const std::string after = cell % width != 0 ? separator
                                : bits() % 4 == 0 ? line_end + "# note" + line_end
                                                  : line_end;
      plain += number + after;
      padded += number + " " + after;
    }
    EXPECT_EQ(read_bytes(plain).values, read_bytes(padded).values) << plain;
  }
  expect_refusal("1,2\n3,4\n5,6\r\n7,8x\n", "line 4: `8x`");
}

TEST(Csv, AnyTextGivesAWholeArrayOrAnError) {
  constexpr std::string_view alphabet = "112,,;.\t \n\n\r\"#-ex";
  std::mt19937 bits(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text(bits() % 14, ' ');
    for (char& character : text) character = alphabet[bits() % alphabet.size()];
    try {
      const LoadedArray array = read_bytes(text);
      EXPECT_EQ(std::ssize(array.values), array.shape[0] * (array.shape.size() == 2 ? array.shape[1] : 1)) << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind, "bad-file") << text;
    }
  }
}

}  // namespace
}  // namespace nnm::runtime
