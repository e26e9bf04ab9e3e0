#pragma once
#include <optional>
#include <string>

#include "compiler/diagnostics/diagnostics.h"

namespace nnm::syntax {

/// The bytes of a file in the standard layout. Only spaces and blank lines change: where a line breaks is the author's
/// choice, and so are CRLF and a byte-order mark. Gives nothing if the file has syntax errors, after reporting them.
std::optional<std::string> format(Sources& sources, std::string name, std::string bytes, Diagnostics& diagnostics);

}  // namespace nnm::syntax
