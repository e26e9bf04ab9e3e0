#pragma once
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/diagnostics/sources.h"

namespace nnm {

/// One error, in the modeller's own terms.
struct Diagnostic {
  struct Note {
    Span span;
    std::string message;
  };

  std::optional<Span> span;  ///< Absent when no place is at fault, as with a full disk.
  std::string kind;          ///< A stable name such as `unit-mismatch`. Each has a test.
  std::string message;
  std::vector<Note> notes;
  std::string advice;

  Diagnostic& note(Span where, std::string text);
  /// Says how to fix it. Empty text adds nothing.
  Diagnostic& help(std::string text);
};

/// Collects the errors of one compilation.
class Diagnostics {
 public:
  Diagnostic& error(std::optional<Span> span, std::string kind, std::string message);
  /// Adds a note to each error after the first `count`, such as the call that led to it.
  void note_since(size_t count, Span where, const std::string& text) {
    for (size_t index = count; index < errors_.size(); ++index)
      if (errors_[index].span != where) errors_[index].note(where, text);
  }
  bool empty() const { return errors_.empty(); }
  size_t size() const { return errors_.size(); }
  /// In source order. An error found twice at one place, as in a model that two populations use, is given once.
  std::vector<Diagnostic> sorted() const;

 private:
  std::deque<Diagnostic> errors_;
};

/// `file:line:column: error: message [kind]`, the source line with the span marked, then notes and advice.
std::string render(const Diagnostic& diagnostic, const Sources& sources, bool colour = false);

/// "did you mean `x`?" for the candidate that `name` most likely misspells, or nothing.
std::string did_you_mean(std::string_view name, std::span<const std::string> candidates);

}  // namespace nnm
