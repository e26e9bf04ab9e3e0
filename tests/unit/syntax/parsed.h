#pragma once
#include <string>
#include <string_view>

#include "compiler/syntax/parse.h"

namespace nnm::syntax {

/// The outcome of parsing a text as a file.
struct Parsed {
  Sources sources;
  Diagnostics diagnostics;
  std::optional<ast::Block> items;

  explicit Parsed(std::string text) : items(parse_file(sources, sources.add("a.nnm", std::move(text)), diagnostics)) {}
};

/// Each error as `line:column kind`, on a line of its own.
inline std::string places_and_kinds(const Diagnostics& diagnostics, const Sources& sources) {
  std::string text;
  for (const Diagnostic& error : diagnostics.sorted()) {
    const Position place = sources.position(error.span->file, error.span->begin);
    text += std::to_string(place.line) + ":" + std::to_string(place.column) + " " + error.kind + "\n";
  }
  return text;
}

/// The printed tree of a file, or its errors, without the last newline.
inline std::string file(std::string text) {
  const Parsed parsed(std::move(text));
  std::string result = parsed.items ? print(*parsed.items) : places_and_kinds(parsed.diagnostics, parsed.sources);
  if (!result.empty()) result.pop_back();
  return result;
}

/// The printed tree of an expression, or its errors.
inline std::string expression(std::string text) {
  Sources sources;
  Diagnostics diagnostics;
  const FileId id = sources.add("--set", std::move(text));
  const ast::ExprPtr value =
      parse_expression(sources, {id, 0, static_cast<uint32_t>(sources.text(id).size())}, diagnostics);
  return value ? print(*value) : places_and_kinds(diagnostics, sources);
}

inline std::string repeat(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

struct Case {
  const char* source;
  const char* expected;
};

}  // namespace nnm::syntax
