// What ends a run on a terminal. They are among the tools, so in a program that `nnmc build` made they are empty.
#pragma once
#include <boost/json/object.hpp>
#include <filesystem>

namespace nnm::cli {

/// A small raster or trace of one of the outline's outputs, if any suits.
std::string sketch(const std::filesystem::path& folder, const boost::json::object& outline);
std::string report_hint(const std::filesystem::path& folder);

}  // namespace nnm::cli
