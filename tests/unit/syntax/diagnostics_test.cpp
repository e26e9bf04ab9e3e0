#include "compiler/diagnostics/diagnostics.h"

#include <gtest/gtest.h>

namespace nnm {
namespace {

/// Renders an error at the first `marked` in `text`.
std::string render_at(const std::string& text, std::string_view marked) {
  Sources sources;
  const auto begin = static_cast<uint32_t>(text.find(marked));
  const Span span{sources.add("a.nnm", text), begin, static_cast<uint32_t>(begin + marked.size())};
  return render({span, "kind", "wrong"}, sources);
}

TEST(Render, ShowsTheSpanThenNotesThenAdvice) {
  Sources sources;
  const FileId file = sources.add("a.nnm", "state v = 1\r\nv' = a - v\r\n");
  Diagnostics diagnostics;
  diagnostics.error(Span{file, 17, 22}, "kind", "wrong").note({file, 6, 7}, "declared here").help("fix it").help("");
  EXPECT_EQ(render(diagnostics.sorted().at(0), sources), R"(a.nnm:2:6: error: wrong [kind]
    2 | v' = a - v
      |      ^~~~~
a.nnm:1:7: note: declared here
    1 | state v = 1
      |       ^
help: fix it
)");
}

TEST(Render, NamesTheProgramWhenThereIsNoPlace) {
  EXPECT_EQ(render({std::nullopt, "kind", "wrong"}, Sources()), "nnmc: error: wrong [kind]\n");
}

TEST(Render, LinesUpUnderTabsAndWideCharacters) {
  EXPECT_EQ(render_at("\tτ 電\tτ_m", "τ_m"),
            "a.nnm:1:6: error: wrong [kind]\n    1 |     τ 電    τ_m\n      |             ^~~\n");
}

TEST(Render, MarksTheFirstLineOfALongerSpan) {
  EXPECT_EQ(render_at("x = (a +\n b)", "(a +\n b)"),
            "a.nnm:1:5: error: wrong [kind]\n    1 | x = (a +\n      |     ^~~~\n");
}

TEST(Render, ShowsOnlyAWindowOfALongLine) {
  const std::string padding(5000, 'a');
  EXPECT_EQ(render_at(padding + "XX" + padding, "XX"), "a.nnm:1:5001: error: wrong [kind]\n    1 | ..." +
                                                           padding.substr(0, 60) + "XX" + padding.substr(0, 98) +
                                                           "...\n      | " + std::string(63, ' ') + "^~\n");
}

TEST(Render, ReplacesControlCharactersAndBrokenBytes) {
  EXPECT_EQ(render_at("\x1b\xE9 x", "x"), "a.nnm:1:4: error: wrong [kind]\n    1 | \uFFFD\uFFFD x\n      |    ^\n");
}

TEST(Diagnostics, AreSortedAndGivenOnce) {
  Diagnostics diagnostics;
  diagnostics.error(Span{0, 5, 6}, "kind", "later");
  diagnostics.error(Span{0, 1, 2}, "kind", "earlier");
  diagnostics.error(Span{0, 5, 6}, "kind", "later");
  const std::vector<Diagnostic> sorted = diagnostics.sorted();
  ASSERT_EQ(sorted.size(), 2U);
  EXPECT_EQ(sorted[0].message, "earlier");
}

TEST(DidYouMean, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string> names{"MV", "mV", "neuron", "tau_m", "y"};
  EXPECT_EQ(did_you_mean("mv", names), "did you mean `mV`?");
  EXPECT_EQ(did_you_mean("nueron", names), "did you mean `neuron`?");
  EXPECT_EQ(did_you_mean("taum", names), "did you mean `tau_m`?");
  EXPECT_EQ(did_you_mean("x", names), "");
  EXPECT_EQ(did_you_mean("weight", names), "");
}

}  // namespace
}  // namespace nnm
