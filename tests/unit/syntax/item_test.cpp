#include <gtest/gtest.h>

#include "tests/unit/syntax/parsed.h"

namespace nnm::syntax {
namespace {

void expect_trees(std::initializer_list<Case> cases) {
  for (const Case& each : cases) EXPECT_EQ(file(each.source), each.expected) << each.source;
}

TEST(Item, Commands) {
  for (const char* text :
       {"dt x",     "seed x",    "import x",     "copies x", "method x", "update x", "by x",      "where x",
        "via x",    "with x",    "refractory x", "print x",  "assert x", "save x",   "restore x", "reset x",
        "enable x", "disable x", "minimize x",   "return x", "return",   "break",    "continue"}) {
    EXPECT_EQ(file(text), text);
  }
  expect_trees({
      {"assert a > 0, \"why\"", "assert (> a 0) (text \"why\")"},
      {"write \"name\", a", "write (text \"name\") a"},
      {"with A(x = 1), B", "with (call A x=1) B"},
      {"reset a, b.v", "reset a b.v"},
  });
}

TEST(Item, Declarations) {
  expect_trees({
      {"param w_max", "param w_max"},
      {"param n: int = 3", "param n : int = 3"},
      {"input I: mS/cm^2", "input I : (/ mS (^ cm 2))"},
      {"state v = v_rest; var x: bool = true", "state v = v_rest\nvar x : bool = true"},
      {"let part[i, j] = cells[:3]", "let (part i j) = (index cells (slice to 3))"},
      {"fn f(a, b: int = 2,) = a * b", "fn f (a) (b int = 2) = (* a b)"},
      {"proc p() { return 1 }", "proc p\n  return 1"},
      {"neuron A {}; synapse B {}; plasticity C {}; channel D {}", "neuron A\nsynapse B\nplasticity C\nchannel D"},
      {"population layer[i]: Cell[20, 20] { v = self.v_rest }",
       "population (layer i) : Cell 20 20\n  assign v = self.v_rest"},
      {"connect link[i, j]: a[i] -> b.v", "connect (link i j) (index a i) -> b.v"},
      {"connect a.soma <-> b.soma { via Gap }", "connect a.soma <-> b.soma\n  via Gap"},
      {"connect ee: a -> b.g { at basal where distance > 50 um }",
       "connect ee a -> b.g\n  place (at basal where (> distance 50[um]))"},
  });
}

TEST(Item, Members) {
  expect_trees({
      {"v' = -v / tau", "equation v (/ (- v) tau)"},
      {"ca.inside' = 0", "equation ca.inside 0"},
      {"spike when v > 1 { hold v, w for 2 ms }", "spike when (> v 1)\n  hold v w for 2[ms]"},
      {"spike when v crosses 0 mV", "spike when v crosses 0[mV]"},
      {"spike at rate rate", "spike at rate rate"},
      {"on spike { n += 1 }", "on spike\n  assign n += 1"},
      {"on post after 1 ms { w *= 2; w /= 2; w -= 1 }",
       "on post 1[ms]\n  assign w *= 2\n  assign w /= 2\n  assign w -= 1"},
      {"every 10 ms { tick() }", "on every 10[ms]\n  evaluate (call tick)"},
      {"send w; send -x to post.g", "send w\nsend (- x) to post.g"},
  });
}

TEST(Item, ChannelsAndCompartments) {
  expect_trees({
      {"gate m { inf = 1; tau = 2 ms }", "gate m\n  assign inf = 1\n  assign tau = 2[ms]"},
      {"scheme { C <-> O (a, b); O -> input (c)\n input <-> C (d, e) }",
       "scheme\n  transition C <-> O a b\n  transition O -> input c\n  transition input <-> C d e"},
      {"current g * v; current ca: i", "current (* g v)\ncurrent ca i"},
      {"compartment d[i] = cone(1, 2, 3) from dend(0.5)", "compartment (d i) (call cone 1 2 3) from (call dend 0.5)"},
      {"membrane(c_m = 1) in soma, axon", "membrane c_m=1 (in soma axon)"},
      {"insert Na, Leak(g = 1) in all", "insert Na (call Leak g=1) (in all)"},
      {"insert ampa = Ampa at dend(0.8)", "insert ampa=Ampa (at (call dend 0.8))"},
      {"morphology(\"a.swc\", max_segment = 10 um)", "evaluate (call morphology (text \"a.swc\") max_segment=10[um])"},
  });
}

TEST(Item, Statements) {
  expect_trees({
      {"run 10 s until done", "run 10[s] until done"},
      {"step; step 100; step 5 until a; step until a", "step\nstep 100\nstep 5 until a\nstep until a"},
      {"for k in 0..n { while a { break } }", "for k in (.. 0 n)\n  while a\n    break"},
      {"if a { f() } else if b { g() } else { h() }",
       "if a\n  evaluate (call f)\nelse\n  if b\n    evaluate (call g)\n  else\n    evaluate (call h)"},
      {"cells[3].v += 1 mV", "assign (index cells 3).v += 1[mV]"},
      {"report rate[i] = 1", "report (rate i) = 1"},
      {"record cells.spikes; record m[i] = mean(v) every 1 ms",
       "record cells.spikes\nrecord (m i) (call mean v) every 1[ms]"},
      {"learn a.w, b.w with Adam(rate = 1) { minimize e }", "learn a.w b.w with (call Adam rate=1)\n  minimize e"},
      {"learn a.w {}", "learn a.w"},
  });
}

TEST(Item, KeywordsAreAlsoNames) {
  for (const std::string word :
       {"rate", "current", "input", "gate",  "step",  "delay", "spike", "time", "gamma", "method", "by",
        "to",   "at",      "from",  "total", "state", "in",    "every", "dt",   "or",    "when"}) {
    const auto fill = [&](std::string text) {
      for (size_t at = 0; (at = text.find('$')) != std::string::npos;) text.replace(at, 1, word);
      return text;
    };
    EXPECT_EQ(file(fill("state $ = $; $' = -$; $ += f($ = $); $.$ = 1; $[0] = 2; for $ in $ { hold $ for $ }")),
              fill("state $ = $\nequation $ (- $)\nassign $ += (call f $=$)\nassign $.$ = 1\nassign (index $ 0) = 2\n"
                   "for $ in $\n  hold $ for $"));
  }
  EXPECT_EQ(file("return [1]; return[1]"), "return (array 1)\nreturn (array 1)");
}

TEST(Item, Newlines) {
  expect_trees({
      {"", ""},
      {"\n;; # only a comment", ""},
      {"x =\n a + # why\n\n b and\n c", "assign x = (and (+ a b) c)"},
      {"x = (a\n + b)", "assign x = (+ a b)"},
      {"reset a,\n b", "reset a b"},
      {"x = if a\n then b\n else\n c", "assign x = (if a b c)"},
      {"if a\n{\n}\n\nelse\n{ break }", "if a\nelse\n  break"},
      {"on pre {} on post {}", "on pre\non post"},
      {"x = 1\nms = 2", "assign x = 1\nassign ms = 2"},
      {"\xEF\xBB\xBF"
       "dt 1\r\nseed 2\rstep",
       "dt 1\nseed 2\nstep"},
  });
}

TEST(Item, DocCommentsAttachToTheNextItem) {
  expect_trees({
      {"## One.\n##\n# Not this.\n##   Two.\nneuron A {\n  ## Three.\n  param a ## Nor this.\n  param b\n}",
       "doc \"One.\\n\\n  Two.\"\nneuron A\n  doc \"Three.\"\n  param a\n  param b"},
      {"#######\nparam a\n## Nothing follows.", "param a"},
  });
}

TEST(Item, HasASpanAndAHead) {
  const Parsed parsed("  if a { b() } else if c {} ; x = 1");
  ASSERT_TRUE(parsed.items);
  const ast::Item& item = parsed.items->at(0);
  EXPECT_EQ(parsed.sources.text(item.span), "if a { b() } else if c {}");
  EXPECT_EQ(parsed.sources.text(item.head), "if");
  EXPECT_EQ(parsed.sources.text(item.as<ast::If>()->if_true.at(0).span), "b()");
  EXPECT_EQ(parsed.sources.text(item.as<ast::If>()->if_false.at(0).span), "else if c {}");
}

}  // namespace
}  // namespace nnm::syntax
