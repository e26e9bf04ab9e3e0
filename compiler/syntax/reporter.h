#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "compiler/diagnostics/diagnostics.h"

namespace nnm::syntax {

/// Thrown, after reporting why, when the rest of the text is not worth reading.
struct GiveUp {};

/// Reports the syntax errors of one file. Only the first found on a line is kept: the others are mostly its echoes.
class Reporter {
 public:
  Reporter(const Sources& sources, Diagnostics& diagnostics) : sources_(sources), diagnostics_(diagnostics) {}

  Diagnostic& error(Span span, std::string kind, std::string message);
  /// Reports an error, even on a line that has one, and throws GiveUp.
  [[noreturn]] void give_up(Span span, std::string kind, std::string message, std::string advice);
  [[noreturn]] void nested_too_deeply(Span span);

  bool failed() const { return attempts_ > 0; }
  const Sources& sources() const { return sources_; }
  std::string_view text(Span span) const { return sources_.text(span); }
  /// The text in backquotes, cut short if it is long.
  std::string quoted(Span span) const;

 private:
  const Sources& sources_;
  Diagnostics& diagnostics_;
  std::vector<Span> lines_with_errors_;
  size_t attempts_ = 0;
  Diagnostic discarded_;
};

}  // namespace nnm::syntax
