#include "runtime/output/text.h"

#include <fmt/format.h>

#include "runtime/support/host.h"

namespace nnm::runtime {
namespace {

constexpr int64_t longest_whole_axis = 10;
constexpr int64_t shown_at_each_end = 3;

std::string with_unit(const std::string& text, const Unit& unit) {
  return unit.name.empty() ? text : text + " " + unit.name;
}

std::string show_element(Slot element, Operand::Type type, const Unit& unit, const std::string& format) {
  if (format.empty() && type == Operand::Type::Bool) return element.integer != 0 ? "true" : "false";
  if (format.empty() && type == Operand::Type::Int) return fmt::to_string(element.integer);
  double value = type == Operand::Type::Real ? in_unit(element.real, unit) : static_cast<double>(element.integer);
  // The sign of a zero or a NaN is an accident of the arithmetic.
  if (value == 0 || std::isnan(value)) value = std::abs(value);
  try {
    return fmt::format(fmt::runtime("{:" + (format.empty() ? ".6g" : format) + "}"), value);
  } catch (const fmt::format_error&) {
    throw Error(Error::Cause::Model, {}, "invalid-format", fmt::format("`{}` is not a format for a number", format),
                "write a precision and a type, as in `.3f`");
  }
}

std::string show_array(std::span<const Slot> elements, std::span<const int64_t> shape, const Operand& operand,
                       const std::string& format) {
  if (shape.empty()) return show_element(elements[0], operand.type, operand.unit, format);
  const int64_t length = shape[0];
  std::string text = "[";
  for (int64_t index = 0; index < length; ++index) {
    if (index > 0) text += ", ";
    if (length > longest_whole_axis && index == shown_at_each_end) {
      text += "..., ";
      index = length - shown_at_each_end;
    }
    const size_t stride = elements.size() / length;
    text += show_array(elements.subspan(index * stride, stride), shape.subspan(1), operand, format);
  }
  return text + "]";
}

std::string show_operand(const Machine& machine, const Operand& operand, const std::string& format) {
  return with_unit(show_array(machine.elements(operand), machine.shape(operand), operand, format), operand.unit);
}

}  // namespace

std::string show_real(double value, const Unit& unit) {
  return with_unit(show_element({.real = value}, Operand::Type::Real, unit, {}), unit);
}

std::string show_count(int64_t count) { return fmt::format("{}", fmt::group_digits(static_cast<uint64_t>(count))); }

std::string show_text(const Machine& machine, const Text& text) {
  std::string shown;
  for (const TextPiece& piece : text) {
    shown += piece.text;
    if (piece.value) shown += show_operand(machine, *piece.value, piece.format);
  }
  return shown;
}

Result make_result(const Machine& machine, std::string name, const Operand& operand) {
  const std::span<const Slot> elements = machine.elements(operand);
  require_memory(static_cast<double>(elements.size_bytes()), fmt::format("the result `{}`", name));
  Result result{.name = std::move(name),
                .type = operand.type,
                .unit = operand.unit.name,
                .shape = machine.shape(operand),
                .values = {elements.begin(), elements.end()},
                .text = show_operand(machine, operand, {})};
  if (operand.type == Operand::Type::Real) {
    for (Slot& value : result.values)
      value.real = in_unit(operand.is_single ? shorten_single(value.real) : value.real, operand.unit);
  }
  return result;
}

}  // namespace nnm::runtime
