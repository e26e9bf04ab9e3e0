#include "compiler/nnmc/json.h"

#include <fmt/format.h>

#include <array>
#include <boost/json/serializer.hpp>
#include <cmath>

namespace nnm::cli {

namespace json = boost::json;

namespace {

/// Boost 1.81 would write 5.62 as `5.62E0`, and NaN as text that is not JSON.
class Writer {
 public:
  void add(const json::object& object, std::string_view separator = ", ") {
    for (const auto& member : object) {
      if (&member != object.begin()) text += separator;
      plain_.reset(member.key());
      drain();
      text += ": ";
      add(member.value());
    }
  }

  std::string text;

 private:
  void add(const json::value& value) {
    if (const auto* object = value.if_object()) {
      text += '{';
      add(*object);
      text += '}';
    } else if (const auto* array = value.if_array()) {
      text += '[';
      for (const json::value& element : *array) {
        if (&element != array->begin()) text += ", ";
        add(element);
      }
      text += ']';
    } else if (const auto* number = value.if_double()) {
      const std::string digits = std::isfinite(*number) ? fmt::to_string(*number) : "null";
      text += digits;
      if (digits.find_first_of(".en") == std::string::npos) text += ".0";
    } else {
      plain_.reset(&value);
      drain();
    }
  }

  void drain() {
    for (std::array<char, 256> piece; !plain_.done();) text += plain_.read(piece.data(), piece.size());
  }

  json::serializer plain_;
};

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
  Writer writer;
  writer.add(object, spread ? ",\n  " : ", ");
  return spread ? "{\n  " + writer.text + "\n}" : "{" + writer.text + "}";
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
