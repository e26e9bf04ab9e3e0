#include <gtest/gtest.h>

#include "compiler/syntax/unit_names.h"
#include "tests/unit/syntax/parsed.h"

namespace nnm::syntax {
namespace {

void expect_trees(std::initializer_list<Case> cases) {
  for (const Case& each : cases) EXPECT_EQ(expression(each.source), each.expected) << each.source;
}

TEST(Expression, Precedence) {
  expect_trees({
      {"2^3^2", "(^ 2 (^ 3 2))"},
      {"-x^2", "(- (^ x 2))"},
      {"2^-1 * 3", "(* (^ 2 (- 1)) 3)"},
      {"2^-x^2", "(^ 2 (- (^ x 2)))"},
      {"a - b - c", "(- (- a b) c)"},
      {"a + b * c @ d / +e", "(+ a (/ (@ (* b c) d) (+ e)))"},
      {"not a < b and c or d", "(or (and (not (< a b)) c) d)"},
      {"(a < b) == (c >= d)", "(== (< a b) (>= c d))"},
      {"0..n - 1", "(.. 0 (- n 1))"},
  });
}

TEST(Expression, Conditionals) {
  expect_trees({
      {"if a then b else if c then d else e", "(if a b (if c d e))"},
      {"1 + if c then a else b * 2", "(+ 1 (if c a (* b 2)))"},
      {"if if a then b else c then 1 ms else 2 ms", "(if (if a b c) 1[ms] 2[ms])"},
      {"f(if a then if b then 1 else 2 else 3, 4)", "(call f (if a (if b 1 2) 3) 4)"},
  });
}

TEST(Expression, Numbers) {
  expect_trees({
      {"[1., .5, 1e-3, 1.e3, 2.5E+2]", "(array 1. .5 1e-3 1.e3 2.5E+2)"},
      {"0..5", "(.. 0 5)"},
      {"0.5..1.5", "(.. 0.5 1.5)"},
      {"1.ms", "1.[ms]"},
      {"1e3ms", "1e3[ms]"},
  });
}

TEST(Expression, Units) {
  expect_trees({
      {"x / 5 ms", "(/ x 5[ms])"},
      {"120 mS/cm^2", "120[mS cm^-2]"},
      {"100ohm*cm", "100[ohm cm]"},
      {"1 ms^-1/mV^-2", "1[ms^-1 mV^2]"},
      {"10 mV/tau", "(/ 10[mV] tau)"},
      {"10 mV / ms", "(/ 10[mV] ms)"},
      {"1 mV*m[0]", "(* 1[mV] (index m 0))"},
      {"2 ms^n", "(^ 2[ms] n)"},
      {"2 mV/ms^0.5", "(/ 2[mV] (^ 1[ms] 0.5))"},
      {"5*ms", "(* 5 ms)"},
      {"0.1/ms", "(/ 0.1 ms)"},
      {"x^2 * m", "(* (^ x 2) m)"},
      {"1\u00A0ms +\u202F2 ms", "(+ 1[ms] 2[ms])"},
  });
}

TEST(UnitName, HasABaseAndAPowerOfTen) {
  const auto split = [](std::string_view name) {
    const UnitName unit = parse_unit_name(name).value_or(UnitName{"none"});
    return std::string(unit.base) + " " + std::to_string(unit.power_of_ten);
  };
  for (const Case& each : std::initializer_list<Case>{{"m", "m 0"},
                                                      {"mm", "m -3"},
                                                      {"mM", "M -3"},
                                                      {"Mm", "m 6"},
                                                      {"mol", "mol 0"},
                                                      {"fF", "F -15"},
                                                      {"\u00B5S", "S -6"},
                                                      {"\u03BCS", "S -6"},
                                                      {"M\u03A9", "ohm 6"},
                                                      {"\u2126", "ohm 0"},
                                                      {"minute", "minute 0"},
                                                      {"mdegC", "none 0"},
                                                      {"min", "none 0"},
                                                      {"", "none 0"}}) {
    EXPECT_EQ(split(each.source), each.expected) << each.source;
  }
  for (const std::string& name : unit_names()) EXPECT_EQ(expression("1 " + name), "1[" + name + "]");
  EXPECT_EQ(expression("1 \u00B5m*\u2126/\u03BCs*k\u03A9"), "1[\u00B5m \u2126 \u03BCs^-1 k\u03A9]");
}

TEST(Expression, CallsMembersAndSubscripts) {
  expect_trees({
      {"cells.dend(0.5).v", "(call cells.dend 0.5).v"},
      {"normal(0, 1, low = -1,)", "(call normal 0 1 low=(- 1))"},
      {"f()", "(call f)"},
      {"[[], [1,\n2,\n]]", "(array (array) (array 1 2))"},
      {"a[:, 1:, :2, ::3, 1:2:3, i,]",
       "(index a (slice) (slice from 1) (slice to 2) (slice by 3) (slice from 1 to 2 by 3) i)"},
      {"τ_m + 電位 + x₁", "(+ (+ τ_m 電位) x₁)"},
  });
}

TEST(Expression, Strings) {
  expect_trees({
      {R"("")", R"((text ""))"},
      {R"("a\n\t\"\\ # b")", R"((text "a\n\t\"\\ # b"))"},
      {R"("{{k}} {k}: {e / mV:.3f}!")", R"((text "{k} " k ": " (/ e mV):.3f "!"))"},
      {R"("{{{a[1:]}}}")", R"((text "{" (index a (slice from 1)) "}"))"},
      {R"("{if a then "y{1:.0e}" else "n"}")", R"((text "" (if a (text "y" 1:.0e) (text "n"))))"},
  });
}

TEST(Expression, SpansAreTrueInsideStringsAndParentheses) {
  const Parsed parsed("print \"µ\\n{(τ + 1) * -2 ms}\"");
  ASSERT_TRUE(parsed.items);
  const ast::Expr& shown = *parsed.items->at(0).as<ast::Command>()->arguments[0]->as<ast::Text>()->pieces[0].value;
  EXPECT_EQ(parsed.sources.text(shown.span), "(τ + 1) * -2 ms");
  EXPECT_EQ(parsed.sources.text(shown.as<ast::Binary>()->left->span), "(τ + 1)");
  EXPECT_EQ(parsed.sources.text(shown.as<ast::Binary>()->right->span), "-2 ms");
  EXPECT_TRUE(shown.as<ast::Binary>()->left->parenthesised);
  EXPECT_FALSE(shown.parenthesised);
}

TEST(Expression, CanBePartOfAFile) {
  Sources sources;
  Diagnostics diagnostics;
  const ast::ExprPtr value = parse_expression(sources, {sources.add("--set", "tau=10ms,20ms"), 4, 8}, diagnostics);
  ASSERT_TRUE(value);
  EXPECT_EQ(sources.text(value->span), "10ms");
}

TEST(Expression, MustBeExactlyOne) {
  expect_trees({{"", "1:1 syntax\n"}, {"1; 2", "1:4 syntax\n"}, {"a = 1", "1:3 syntax\n"}, {"step", "step"}});
}

}  // namespace
}  // namespace nnm::syntax
