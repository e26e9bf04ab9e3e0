#pragma once
#include <filesystem>
#include <optional>

#include "compiler/diagnostics/diagnostics.h"

namespace nnm::syntax {

/// Adds a file to `sources`, or reports why it cannot be read. `mention` is where a model names it, if one does.
std::optional<FileId> read_file(Sources& sources, const std::filesystem::path& path, std::optional<Span> mention,
                                Diagnostics& diagnostics);

}  // namespace nnm::syntax
