#include "compiler/diagnostics/diagnostics.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace nnm {

Diagnostic& Diagnostic::note(Span where, std::string text) {
  notes.push_back({where, std::move(text)});
  return *this;
}

Diagnostic& Diagnostic::help(std::string text) {
  if (!text.empty()) advice = std::move(text);
  return *this;
}

Diagnostic& Diagnostics::error(std::optional<Span> span, std::string kind, std::string message) {
  return errors_.emplace_back(Diagnostic{span, std::move(kind), std::move(message)});
}

std::vector<Diagnostic> Diagnostics::sorted() const {
  std::set<std::tuple<std::optional<Span>, std::string_view, std::string_view>> seen;
  std::vector<Diagnostic> result;
  for (const Diagnostic& error : errors_) {
    if (seen.emplace(error.span, error.kind, error.message).second) result.push_back(error);
  }
  std::ranges::stable_sort(result, {}, &Diagnostic::span);
  return result;
}

}  // namespace nnm
