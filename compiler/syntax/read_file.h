#pragma once
#include <filesystem>
#include <optional>

#include "compiler/diagnostics/diagnostics.h"

namespace nnm::syntax {

/// NMODL has no stated encoding, and the comments of old files are in Latin-1.
enum class Encoding : uint8_t { Utf8, Utf8OrLatin1 };

/// Adds a file to `sources`, or reports why it cannot be read. `mention` is where a model names it, if one does.
std::optional<FileId> read_file(Sources& sources, const std::filesystem::path& path, std::optional<Span> mention,
                                Diagnostics& diagnostics, Encoding encoding = Encoding::Utf8);

}  // namespace nnm::syntax
