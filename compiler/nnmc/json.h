#pragma once
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <span>

#include "nnm/nnm.hpp"

namespace nnm::cli {

/// Numbers keep all their digits and no more, and those that JSON lacks are null. `spread` gives each key a line.
std::string json_text(const boost::json::object& object, bool spread = false);

boost::json::array describe(std::span<const Error::Diagnostic> errors);
/// By name.
boost::json::object values_of(std::span<const Result> results);
boost::json::object units_of(std::span<const Result> results);

}  // namespace nnm::cli
