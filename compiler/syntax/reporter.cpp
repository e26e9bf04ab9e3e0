#include "compiler/syntax/reporter.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/diagnostics/utf8.h"
#include "compiler/syntax/parse.h"

namespace nnm::syntax {
namespace {

constexpr size_t max_errors = 30;
/// Discarded errors cost time as well, and one long line of junk can hold a million.
constexpr size_t max_attempts = 1000;
constexpr size_t longest_quotation = 40;

}  // namespace

Diagnostic& Reporter::error(Span span, std::string kind, std::string message) {
  const bool echo = std::ranges::any_of(lines_with_errors_,
                                        [&](Span line) { return line.begin <= span.begin && span.begin <= line.end; });
  if (++attempts_ > max_attempts || (!echo && lines_with_errors_.size() == max_errors)) {
    give_up(span, "too-many-errors", "too many syntax errors to go on", "check that this is an NNM model");
  }
  if (echo) return discarded_ = {};

  const std::string_view line = sources_.line(span.file, sources_.position(span.file, span.begin).line);
  const auto begin = static_cast<uint32_t>(line.data() - sources_.text(span.file).data());
  lines_with_errors_.push_back({span.file, begin, static_cast<uint32_t>(begin + line.size())});
  return diagnostics_.error(span, std::move(kind), std::move(message));
}

void Reporter::give_up(Span span, std::string kind, std::string message, std::string advice) {
  diagnostics_.error(span, std::move(kind), std::move(message)).help(std::move(advice));
  throw GiveUp{};
}

void Reporter::nested_too_deeply(Span span) {
  give_up(span, "nesting-too-deep", fmt::format("this is nested more than {} levels deep", max_nesting),
          "name the inner parts with `let`, `fn` or `proc`");
}

std::string Reporter::quoted(Span span) const {
  const std::string_view whole = text(span);
  size_t end = 0;
  while (end < whole.size() && end < longest_quotation && whole[end] != '\n') end = next_character(whole, end);
  return fmt::format("`{}{}`", whole.substr(0, end), end < whole.size() ? "..." : "");
}

}  // namespace nnm::syntax
