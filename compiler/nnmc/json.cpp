#include "compiler/nnmc/json.h"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <cmath>

namespace nnm::cli {

namespace json = boost::json;

namespace {

/// Boost 1.81 would write 5.62 as `5.62E0`, and NaN as text that is not JSON.
std::string text_of(const json::value& value) {
  if (const auto* object = value.if_object()) return json_text(*object);
  if (const auto* number = value.if_double()) {
    const std::string digits = fmt::to_string(*number);
    if (!std::isfinite(*number)) return "null";
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }
  if (!value.is_array()) return json::serialize(value);
  std::vector<std::string> elements;
  for (const json::value& element : value.as_array()) elements.push_back(text_of(element));
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

json::value nested(const Result& result, size_t axis, size_t& next) {
  if (axis == result.shape.size()) {
    const size_t place = next++;
    if (result.type == NNM_REAL) return result.values[place];
    return result.type == NNM_INT ? json::value(result.integers[place]) : json::value(result.integers[place] != 0);
  }
  json::array row;
  for (int64_t index = 0; index < result.shape[axis]; ++index) row.push_back(nested(result, axis + 1, next));
  return row;
}

}  // namespace

std::string json_text(const json::object& object, bool spread) {
  std::vector<std::string> members;
  for (const auto& member : object) members.push_back(json::serialize(member.key()) + ": " + text_of(member.value()));
  return spread ? fmt::format("{{\n  {}\n}}", fmt::join(members, ",\n  "))
                : fmt::format("{{{}}}", fmt::join(members, ", "));
}

json::array describe(std::span<const Error::Diagnostic> errors) {
  json::array all;
  for (const Error::Diagnostic& error : errors) {
    json::object entry{{"kind", error.kind}, {"message", error.message}};
    if (error.line > 0) entry.insert({{"file", error.file}, {"line", error.line}, {"column", error.column}});
    if (!error.help.empty()) entry["help"] = error.help;
    all.push_back(std::move(entry));
  }
  return all;
}

json::object values_of(std::span<const Result> results) {
  json::object values;
  for (const Result& result : results) {
    size_t next = 0;
    values[result.name] = nested(result, 0, next);
  }
  return values;
}

json::object units_of(std::span<const Result> results) {
  json::object units;
  for (const Result& result : results) units[result.name] = result.unit;
  return units;
}

}  // namespace nnm::cli
