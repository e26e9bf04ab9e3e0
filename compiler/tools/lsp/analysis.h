// Answers about the text in an editor, which may have errors. Nothing here knows the protocol.
#pragma once
#include <map>

#include "compiler/api/compilation.h"
#include "compiler/syntax/cursor.h"
#include "compiler/tools/outline.h"

namespace nnm::cli::lsp {

struct Buffer {
  std::string path, text;
  std::map<std::string, std::string> others;  ///< By path. They stand in for the files that it imports.
};

/// The errors that `nnmc check` would report. No statement is run.
struct Findings {
  explicit Findings(const Buffer& buffer);

  Compilation compilation;
  std::vector<Diagnostic> errors;
};

struct Meaning {
  std::optional<Span> place;
  const Declaration* declaration = nullptr;
  std::string builtin;
  std::vector<std::string> units;
};

struct Suggestion {
  std::string_view keyword;  ///< Of its declaration; or "keyword", "unit" or "member"; or empty.
  std::string signature, doc;
};

/// One buffer, as file 0, with the files that it leads to. Offsets are within `sources().text(0)`.
class Analysis {
 public:
  explicit Analysis(Buffer buffer);

  const Sources& sources() const { return sources_; }
  const Outline& outline_of(FileId file);
  Meaning meaning_of(const syntax::Cursor& cursor);
  /// What could be typed here, by name. `only_members` gives nothing unless the place follows a `.`.
  std::map<std::string, Suggestion> suggestions(uint32_t offset, bool only_members) const;

 private:
  /// Elaborates the model, and gives the names that could stand in this one's place.
  std::map<std::string, Span> survey(const ast::Name& name, Meaning& meaning);
  /// Those of each block around the offset, innermost first.
  std::vector<const Declaration*> declarations_around(uint32_t offset);
  const Declaration* declared_at(Span name);
  /// The model or function whose member the name would set, as in `Lif[1] { tau_m = …` or `f(x = …`.
  const Declaration* owner_of(const syntax::Cursor& cursor);

  Buffer buffer_;
  Sources sources_;
  std::map<FileId, Outline> outlines_;
};

}  // namespace nnm::cli::lsp
