// How the Language Server Protocol writes messages, files and places.
#pragma once
#include <iosfwd>
#include <optional>

#include "compiler/diagnostics/sources.h"
#include "compiler/nnmc/json.h"

namespace nnm::cli::lsp {

/// The next message's text, or nothing at the end of the input. Throws `Error` if the stream is not the protocol.
std::optional<std::string> read_message(std::istream& input);
void write_message(boost::json::object message);

/// A buffer that is no file, such as `untitled:1`, keeps its URI as its name.
std::string path_of(std::string_view uri);
/// An editor can only show files, so the library's text, or a translation, is first put in the user's cache.
/// Throws `Error`.
std::string uri_of(const Sources& sources, FileId file);

/// Lines count from 0, and columns in units of UTF-16.
boost::json::object range_of(const Sources& sources, Span span);
/// In file 0. A place past the end of its line, or of the file, means that end.
uint32_t offset_of(const Sources& sources, const boost::json::value& position);

}  // namespace nnm::cli::lsp
