// Up to each limit a text parses and prints; far past it, it is refused with one error.
#include <gtest/gtest.h>

#include <functional>

#include "tests/unit/syntax/parsed.h"

namespace nnm::syntax {
namespace {

using Form = std::function<std::string(int)>;

Form nest(const char* open, const char* middle, const char* close, const char* start = "x = ") {
  return [=](int count) { return start + repeat(open, count) + middle + repeat(close, count); };
}

std::string outcome(std::string text) {
  const Parsed parsed(std::move(text));
  if (parsed.items) return print(*parsed.items).empty() ? "empty" : "parsed";
  return parsed.diagnostics.size() == 1 ? parsed.diagnostics.sorted().front().kind : "several errors";
}

TEST(Limit, Nesting) {
  for (const Form& form :
       {nest("(", "1", ")"), nest("[", "1", "]"), nest("1 + f(", "1", ")"), nest("-", "1", ""), nest("not ", "a", ""),
        nest("2^", "2", ""), nest("\"{", "1", "}\""), nest("if ", "a", " then 1 else 2"),
        nest("if a then ", "1", " else 2"), nest("while a {", "", "}", "")}) {
    EXPECT_EQ(outcome(form(max_nesting)), "parsed") << form(2);
    EXPECT_EQ(outcome(form(max_nesting + 1)), "nesting-too-deep") << form(2);
    EXPECT_EQ(outcome(form(20'000)), "nesting-too-deep") << form(2);
  }
}

TEST(Limit, Chains) {
  for (const Form& form : {nest("a + ", "1", ""), nest("", "a", ".b"), nest("", "a", "[0]"),
                           nest("if a then 1 else ", "2", ""), nest("if a { f() } else ", "{}", "", "")}) {
    EXPECT_EQ(outcome(form(max_tree_depth - 10)), "parsed") << form(2);
    EXPECT_EQ(outcome(form(max_tree_depth + 1)), "chain-too-long") << form(2);
    EXPECT_EQ(outcome(form(20'000)), "chain-too-long") << form(2);
  }
}

TEST(Limit, ChainsInsideChainsAddUp) {
  const std::string tail = repeat(" + 1", 500) + ")";
  EXPECT_EQ(outcome(nest("f(", "1", tail.c_str())(3)), "parsed");
  EXPECT_EQ(outcome(nest("f(", "1", tail.c_str())(5)), "chain-too-long");
  EXPECT_EQ(outcome(nest("\"{(", "1", (tail + "}\"").c_str())(5)), "chain-too-long");
}

TEST(Limit, LongListsAreNotChains) {
  const Parsed parsed("x = [" + repeat("-1.25 ms, ", 100'000) + "]\n" + repeat("step\n", 10'000));
  ASSERT_TRUE(parsed.items);
  EXPECT_EQ(parsed.items->size(), 10'001U);
  EXPECT_EQ(parsed.items->front().as<ast::Assignment>()->value->as<ast::Array>()->elements.size(), 100'000U);
}

TEST(Limit, SourceSize) {
  const std::string largest = "step #" + std::string(max_source_bytes - 6, 'x');
  EXPECT_EQ(outcome(largest), "parsed");
  EXPECT_EQ(outcome(largest + "x"), "file-too-large");
  const std::string fullest = "step" + std::string(max_tokens - 1, ';');
  EXPECT_EQ(outcome(fullest), "parsed");
  EXPECT_EQ(outcome(fullest + ";"), "file-too-large");
}

}  // namespace
}  // namespace nnm::syntax
