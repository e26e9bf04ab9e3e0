#include "compiler/syntax/foreign.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/nowide/utf/utf.hpp>

namespace nnm::syntax {
namespace {

constexpr std::string_view comment_advice = "a comment starts with `#`";

struct Habit {
  std::string_view text;
  std::string_view advice;
};
constexpr auto habits = std::to_array<Habit>({
    {"**", "write a power with `^`, as in `x^2`"},
    {"&&", "write `and`"},
    {"&", "write `and`"},
    {"||", "write `or`"},
    {"|", "write `or`, or `abs(x)` for an absolute value"},
    {"!", "write `not`"},
    {"~", "write `not`"},
    {"~=", "write `!=`"},
    {"<>", "write `!=`"},
    {"===", "write `==`"},
    {":=", "write `=`"},
    {"=>", "write `>=` to compare, or `->` to connect"},
    {"++", "write `+= 1`"},
    {"//", "a comment starts with `#`, and floored division is `div(a, b)`"},
    {"%", "the remainder is `mod(a, b)`, and a comment starts with `#`"},
    {"?", "write `if condition then a else b`"},
    {"\\", "a line goes on by itself after an operator or a comma, and inside `( )` or `[ ]`"},
});

struct Lookalike {
  std::u32string_view characters;
  std::string_view name;
  std::string_view advice;
};
constexpr auto lookalikes = std::to_array<Lookalike>({
    {U"\u201C\u201D\u201E\u00AB\u00BB", "a typographic quotation mark", "write a straight `\"`"},
    {U"\u2018\u2019\u2032\u00B4", "a typographic apostrophe",
     "write a straight `'` for a derivative, or `\"` around a string"},
    {U"\u2212", "a Unicode minus sign", "write `-`"},
    {U"\u2010\u2011\u2012\u2013\u2014", "a typographic dash", "write `-`"},
    {U"\u00D7\u00B7\u22C5\u2217", "a Unicode multiplication sign", "write `*`"},
    {U"\u00F7\u2215\u2044", "a Unicode division sign", "write `/`"},
    {U"\u2264", "a Unicode comparison sign", "write `<=`"},
    {U"\u2265", "a Unicode comparison sign", "write `>=`"},
    {U"\u2260", "a Unicode comparison sign", "write `!=`"},
    {U"\u2192\u2194", "a Unicode arrow", "write `->` or `<->`"},
    {U"\u00B9\u00B2\u00B3\u207B", "a superscript", "write a power with `^`, as in `cm^2`"},
    {U"\u00B0\u2103", "a degree sign", "write a temperature as `37 degC`"},
    {U"\u00AD\u200B\u200C\u200D\u200E\u200F\u2060\uFEFF", "an invisible character", "delete it"},
});

}  // namespace

void report_foreign(Span span, bool starts_line, Reporter& reporter) {
  const std::string_view text = reporter.text(span);
  if (text.starts_with("/*") || (starts_line && (text == "//" || text == "%"))) {
    span.end = std::min(span.end, span.begin + 2);
    reporter.error(span, "foreign-syntax", reporter.quoted(span) + " does not start a comment")
        .help(std::string(comment_advice));
    return;
  }
  if (const auto* habit = std::ranges::find(habits, text, &Habit::text); habit != habits.end()) {
    reporter.error(span, "foreign-syntax", fmt::format("`{}` is not an operator in NNM", text))
        .help(std::string(habit->advice));
    return;
  }

  const char* bytes = text.data();
  const uint32_t character = boost::nowide::utf::utf_traits<char>::decode_valid(bytes);
  for (const Lookalike& lookalike : lookalikes) {
    if (lookalike.characters.find(character) == std::u32string_view::npos) continue;
    reporter.error(span, "invalid-character", fmt::format("this is {} (U+{:04X})", lookalike.name, character))
        .help(std::string(lookalike.advice));
    return;
  }
  const bool visible_ascii = character > ' ' && character <= '~';
  reporter.error(
      span, "invalid-character",
      "unexpected character " + (visible_ascii ? reporter.quoted(span) : fmt::format("U+{:04X}", character)));
}

}  // namespace nnm::syntax
