#pragma once
#include <boost/json/object.hpp>

#include "runtime/formats/input_file.h"

namespace nnm::runtime::formats {

/// A file that holds one JSON object. Comments and trailing commas are allowed.
boost::json::object read_json(InputFile& file, std::string_view refusal_if_binary = "this is not a JSON file");

}  // namespace nnm::runtime::formats
