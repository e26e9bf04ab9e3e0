// Runs each `nnm` block of README.md and docs/. A block is a whole model, unless a comment on the line before says
// otherwise: `<!-- fragment -->` for one that need only parse, `<!-- fails: KIND -->` for one with that error, and
// `<!-- continues -->` for one that is added to the block before. A `text` block that follows at once is its output.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "compiler/syntax/format.h"
#include "tests/support/run_model.h"

namespace nnm::testing {
namespace {

struct Block {
  std::string language, mark, text;
  int line = 0, end_line = 0;
};

std::vector<Block> blocks_of(const std::string& page) {
  std::vector<Block> blocks;
  std::istringstream lines(project_file(page));
  int number = 0;
  for (std::string line, previous; std::getline(lines, line); previous = line) {
    ++number;
    if (!line.starts_with("```")) continue;
    Block& block = blocks.emplace_back(Block{.language = line.substr(3), .line = number});
    if (previous.starts_with("<!-- ") && previous.ends_with(" -->"))
      block.mark = previous.substr(5, previous.size() - 9);
    for (++number; std::getline(lines, line) && line != "```"; ++number) block.text += line + "\n";
    block.end_line = number;
  }
  return blocks;
}

/// Gives nothing if it does not parse.
std::optional<std::string> formatted(const std::string& text) {
  Sources sources;
  Diagnostics diagnostics;
  return syntax::format(sources, "block", text, diagnostics);
}

/// What the model prints, or its error.
std::string output_of(const std::string& model, const std::string& mark) try {
  std::string printed = run_model(model).printed;
  EXPECT_TRUE(mark.empty() || mark == "continues") << "it ran, but is marked " << mark;
  return printed;
} catch (const Failure& failure) {
  EXPECT_EQ(mark, "fails: " + failure.kind) << failure.what();
  return failure.what();
}

std::vector<std::string> pages() {
  std::vector<std::string> paths{"README.md"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(NNM_SOURCE_DIR "/docs"))
    if (entry.path().extension() == ".md") paths.push_back(entry.path().lexically_relative(NNM_SOURCE_DIR));
  std::ranges::sort(paths);
  return paths;
}

TEST(Docs, EveryModelRunsAndPrintsWhatThePageShows) {
  int models = 0;
  for (const std::string& page : pages()) {
    const std::vector<Block> blocks = blocks_of(page);
    std::string model, earlier_output;
    for (auto block = blocks.begin(); block != blocks.end(); ++block) {
      if (block->language != "nnm") continue;
      SCOPED_TRACE(page + ":" + std::to_string(block->line));
      if (!block->mark.starts_with("fails")) {
        EXPECT_EQ(formatted(block->text).value_or("a syntax error"), block->text) << "see `nnmc format`";
      }
      if (block->mark == "fragment") continue;
      if (block->mark != "continues") model = earlier_output = "";
      model += block->text;
      const std::string output = output_of(model, block->mark);
      if (const auto next = block + 1;
          next != blocks.end() && next->language == "text" && next->line <= block->end_line + 2) {
        EXPECT_EQ(output, earlier_output + next->text);
      }
      earlier_output = output;
      ++models;
    }
  }
  EXPECT_GT(models, 0);
}

}  // namespace
}  // namespace nnm::testing
