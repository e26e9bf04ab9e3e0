// NEURON's mechanism files, as NNM. Nothing outside this folder knows more of NMODL than this.
#pragma once
#include <filesystem>
#include <functional>
#include <optional>

#include "compiler/diagnostics/diagnostics.h"

namespace nnm::nmodl {

/// Adds an included file to the sources, or reports at `mention` why it cannot.
using OpenFile = std::function<std::optional<FileId>(const std::filesystem::path& path, Span mention)>;

bool is_mechanism_file(const std::filesystem::path& path);

/// The text of a `channel` that does what the mechanism does. Gives nothing after reporting why there is none.
std::optional<std::string> translate(const Sources& sources, FileId file, const OpenFile& open,
                                     Diagnostics& diagnostics);

}  // namespace nnm::nmodl
