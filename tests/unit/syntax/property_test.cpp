#include <gtest/gtest.h>

#include <array>
#include <random>

#include "compiler/syntax/format.h"
#include "tests/unit/syntax/parsed.h"

namespace nnm::syntax {
namespace {

constexpr std::string_view model = R"(## A cell.
neuron Cell {
  param τ = 20 ms; input I: nA
  state v = -60 mV
  v' = (-v + I / 10 nS) / τ + 1 mV/ms^0.5 * noise
  gate m { alpha = 2^-v; beta = if v > 0 then 1 else .5 }
  scheme { C <-> O (a, b) }
  insert na = Na(g = 120 mS/cm^2), K in soma
  spike when v crosses 0 mV {
    hold v for 5 ms
  }
}
population cells[i]: Cell[20, 20]
connect ee: cells[:0.8 * n] -> cells.v { by probability(0.02); w = [1, 2] }
for k in 0..n {
  if not a { step } else if b { run 1 s until c }
  else { print "trial {k}: {e[1:]:.3f} {{\n" }
}
record mean = mean(cells.v) every 1 ms
)";

size_t below(std::mt19937& random, size_t limit) { return random() % limit; }

std::string mutate(std::string text, std::mt19937& random) {
  constexpr std::string_view marks = "(){}[]\"'\\:;,.=-^#\n $";
  for (size_t edits = 1 + below(random, 4); edits > 0 && !text.empty(); --edits) {
    const size_t at = below(random, text.size());
    switch (below(random, 8)) {
      case 0: text.resize(at); break;
      case 1: text[at] = static_cast<char>(random()); break;
      case 2:
      case 3: text.erase(at, 1 + below(random, 8)); break;
      case 4: text.insert(at, model.substr(below(random, model.size()), 12)); break;
      default: text.insert(at, 1, marks[below(random, marks.size())]);
    }
  }
  return text;
}

TEST(Property, ADamagedFileGivesATreeOrErrorsThatPointIntoIt) {
  ASSERT_TRUE(Parsed(std::string(model)).items);
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const std::string text = mutate(std::string(model), random);
    const Parsed parsed(text);
    ASSERT_EQ(parsed.items.has_value(), parsed.diagnostics.empty()) << text;
    if (parsed.items) accepted += static_cast<int>(!print(*parsed.items).empty());
    for (const Diagnostic& error : parsed.diagnostics.sorted()) {
      ASSERT_TRUE(error.span && error.span->begin <= error.span->end && error.span->end <= text.size()) << text;
      ASSERT_EQ(error.message.find(" `` "), std::string::npos) << error.message;
      ASSERT_TRUE(render(error, parsed.sources).starts_with("a.nnm:"));
    }
  }
  EXPECT_GT(accepted, 100);
}

/// Adds and removes spaces, blank lines and comments, which often leaves a file that parses.
std::string respace(std::string text, std::mt19937& random) {
  constexpr std::array<std::string_view, 6> fillers{" ", "   ", "\t", "\n", "\n\n\n", " # é  {\n"};
  for (size_t edits = below(random, 30); edits > 0; --edits) {
    const size_t at = text.find_first_of(" \n,;{}", below(random, text.size()));
    if (at == std::string::npos) continue;
    if (below(random, 4) == 0 && text[at] == ' ')
      text.erase(at, 1);
    else
      text.insert(at + 1, fillers[below(random, text[at] == ' ' ? 3 : fillers.size())]);
  }
  return text;
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char byte) { return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r'; });
  return text;
}

TEST(Property, FormattingKeepsTheTreeAndTheCommentsAndASecondPassChangesNothing) {
  std::mt19937 random(3);
  int accepted = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const std::string spaced = respace(std::string(model), random);
    const std::string text = trial % 2 == 0 ? spaced : mutate(spaced, random);
    Sources sources;
    Diagnostics errors;
    const std::optional<std::string> tidy = format(sources, "a.nnm", text, errors);
    ASSERT_EQ(tidy.has_value(), Parsed(text).items.has_value()) << text;
    if (!tidy) continue;
    ++accepted;
    ASSERT_EQ(file(*tidy), file(text));
    ASSERT_EQ(without_spaces(*tidy), without_spaces(text));
    ASSERT_EQ(format(sources, "a.nnm", *tidy, errors), tidy) << text;
  }
  EXPECT_GT(accepted, 200);
}

TEST(Property, LosingOneClosingBracketGivesOneError) {
  for (size_t at = model.find_first_of(")]"); at != std::string_view::npos; at = model.find_first_of(")]", at + 1)) {
    const std::string text = std::string(model).erase(at, 1);
    EXPECT_EQ(Parsed(text).diagnostics.size(), 1U) << text;
  }
}

/// An expression written with only the parentheses that it needs, and its tree.
struct Generated {
  std::string source, tree;
  int precedence;

  std::string at_least(int needed) const { return precedence < needed ? "(" + source + ")" : source; }
};

Generated generate(std::mt19937& random, int depth) {
  struct Operator {
    std::string sign;
    int own, left, right;  ///< The precedence that each side needs; a prefix has no left.
  };
  static const auto operators = std::to_array<Operator>({{"or", 1, 1, 2},
                                                         {"and", 2, 2, 3},
                                                         {"not", 3, 0, 3},
                                                         {"<=", 4, 5, 5},
                                                         {"!=", 4, 5, 5},
                                                         {"..", 5, 6, 6},
                                                         {"+", 6, 6, 7},
                                                         {"-", 6, 6, 7},
                                                         {"*", 7, 7, 8},
                                                         {"/", 7, 7, 8},
                                                         {"@", 7, 7, 8},
                                                         {"-", 8, 0, 8},
                                                         {"^", 9, 10, 8}});
  if (below(random, depth + 1) == 0)
    return below(random, 2) == 0 ? Generated{"x", "x", 10} : Generated{"2 ms", "2[ms]", 10};
  const Operator& op = operators[below(random, operators.size())];
  const Generated right = generate(random, depth - 1);
  const std::string rest = op.sign + " " + right.at_least(op.right);
  if (op.left == 0) return {rest, "(" + op.sign + " " + right.tree + ")", op.own};
  const Generated left = generate(random, depth - 1);
  return {left.at_least(op.left) + " " + rest, "(" + op.sign + " " + left.tree + " " + right.tree + ")", op.own};
}

TEST(Property, AnExpressionParsesToTheTreeThatItWasWrittenFrom) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const Generated generated = generate(random, 6);
    ASSERT_EQ(expression(generated.source), generated.tree) << generated.source;
  }
}

}  // namespace
}  // namespace nnm::syntax
