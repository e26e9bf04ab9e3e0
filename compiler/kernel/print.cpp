#include <fmt/format.h>

#include <array>
#include <iterator>
#include <string_view>

#include "compiler/kernel/evaluate.h"
#include "compiler/kernel/kernel.h"

namespace nnm::kernel {
namespace {

constexpr auto op_names = std::to_array<std::string_view>(
    {"constant",   "globals",      "arguments",    "closure", "add",         "subtract",   "multiply",    "divide",
     "negate",     "multiply_add", "multiply_low", "min",     "max",         "abs",        "sqrt",        "floor",
     "ceil",       "round_even",   "and",          "or",      "xor",         "shift_left", "shift_right", "less",
     "less_equal", "equal",        "select",       "convert", "reinterpret", "offset",     "load_stable", "load",
     "store",      "local",        "get",          "set",     "append",      "if",         "loop",        "leave",
     "lanes",      "call",         "check"});
static_assert(op_names.size() == static_cast<size_t>(Op::Check) + 1);

constexpr auto type_names = std::to_array<std::string_view>({"none", "bool", "i32", "i64", "f32", "f64", "pointer"});

/// A constant stands for itself.
std::string operand_text(const Kernel& kernel, ValueId id) {
  const Instruction& value = kernel[id];
  if (value.op != Op::Constant) return fmt::format("%{}", static_cast<uint32_t>(id));
  switch (value.type) {
    case Type::Bool: return fmt::to_string(value.immediate != 0);
    case Type::F32: return fmt::to_string(from_cell<float>(value.immediate));
    case Type::F64: return fmt::to_string(from_cell<double>(value.immediate));
    default: return fmt::to_string(value.immediate);
  }
}

void print_block(const Kernel& kernel, const Block& block, int indent, std::string& text) {
  const auto out = std::back_inserter(text);
  text += " {\n";
  for (const ValueId id : block) {
    const Instruction& instruction = kernel[id];
    if (instruction.op == Op::Constant) continue;
    text.append(indent + 2, ' ');
    if (instruction.type != Type::None) {
      fmt::format_to(out, "{}: {}{} = ", operand_text(kernel, id), instruction.varying ? "varying " : "",
                     type_names[static_cast<size_t>(instruction.type)]);
    }
    text += op_names[static_cast<size_t>(instruction.op)];
    if (instruction.op == Op::Call || instruction.op == Op::Check) fmt::format_to(out, " #{}", instruction.immediate);
    const char* separator = " ";
    for (const ValueId operand : instruction.operands) {
      text += separator + operand_text(kernel, operand);
      separator = ", ";
    }
    if (instruction.is_rare_branch()) text += " rarely";
    if (instruction.op == Op::Lanes && instruction.immediate == padded) text += " padded";
    if (has_body(instruction.op)) print_block(kernel, instruction.body, indent + 2, text);
    text += '\n';
  }
  text.append(indent, ' ') += '}';
}

}  // namespace

std::string print(const Kernel& kernel) {
  std::string text = "kernel " + kernel.name;
  print_block(kernel, kernel.body, 0, text);
  return text + '\n';
}

}  // namespace nnm::kernel
