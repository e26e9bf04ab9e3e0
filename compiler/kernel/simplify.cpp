#include "compiler/kernel/simplify.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/kernel/evaluate.h"

namespace nnm::kernel {
namespace {

bool is_constant(const Kernel& kernel, ValueId id) { return kernel[id].op == Op::Constant; }

/// Tells 0.0 from -0.0.
bool is_number(const Kernel& kernel, ValueId id, double number) {
  return is_constant(kernel, id) && kernel[id].immediate == cell_of(kernel[id].type, number);
}

/// Whether the first two operands may change places.
bool commutes(Op op) {
  return op == Op::Add || op == Op::Multiply || op == Op::MultiplyAdd || op == Op::MultiplyLow || op == Op::And ||
         op == Op::Or || op == Op::Xor || op == Op::Equal;
}

/// Puts a constant second, and otherwise the older value first, so that equal sums look equal.
void order_operands(const Kernel& kernel, Instruction& instruction) {
  const auto rank = [&](ValueId id) { return std::pair(is_constant(kernel, id), id); };
  auto& operands = instruction.operands;
  if (commutes(instruction.op) && rank(operands[1]) < rank(operands[0])) std::swap(operands[0], operands[1]);
}

std::optional<ValueId> existing_equal(const Kernel& kernel, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  const ValueId first = operands.front(), last = operands.back();
  const Instruction& inner = kernel[first];
  const auto last_is = [&](double number) { return is_number(kernel, last, number); };
  const auto given = [](bool condition, ValueId id) { return condition ? std::optional(id) : std::nullopt; };
  switch (instruction.op) {
    case Op::Add: return given(last_is(-0.0), first);
    case Op::Subtract:
    case Op::ShiftLeft:
    case Op::ShiftRight:
    case Op::Offset: return given(last_is(0), first);
    case Op::Multiply: return is_integer(instruction.type) && last_is(0) ? last : given(last_is(1), first);
    case Op::Divide: return given(last_is(1), first);
    case Op::Min:
    case Op::Max: return given(first == last, first);
    case Op::And: return last_is(0) ? last : given(last_is(-1) || first == last, first);
    case Op::Or: return last_is(-1) ? last : given(last_is(0) || first == last, first);
    case Op::Xor:
      return inner.op == Op::Xor && inner.operands[1] == last ? inner.operands[0] : given(last_is(0), first);
    case Op::Select:
      if (is_constant(kernel, first)) return inner.immediate != 0 ? operands[1] : last;
      return given(operands[1] == last, last);
    case Op::Negate:
    case Op::Reinterpret:
      if (inner.op != instruction.op) return std::nullopt;
      return given(kernel[inner.operands[0]].type == instruction.type, inner.operands[0]);
    default: return std::nullopt;
  }
}

/// Only a power of two has a reciprocal that multiplies to the same bits as it divides.
std::optional<Cell> exact_reciprocal(const Instruction& divisor) {
  if (divisor.op != Op::Constant || !is_float(divisor.type)) return std::nullopt;
  constexpr int exponent_limit = 120;  // Well inside the normal range of F32.
  const double number = number_of(divisor.type, divisor.immediate);
  int exponent = 0;
  if (std::abs(std::frexp(number, &exponent)) != 0.5 || std::abs(exponent) > exponent_limit) return std::nullopt;
  return cell_of(divisor.type, 1 / number);
}

}  // namespace

std::variant<ValueId, Instruction> simplify(const Kernel& kernel, Instruction instruction,
                                            const std::function<ValueId(Type, int64_t)>& constant) {
  auto& operands = instruction.operands;
  if (operands.empty() || instruction.op == Op::LoadStable) return instruction;
  if (std::ranges::all_of(operands, [&](ValueId id) { return is_constant(kernel, id); })) {
    std::array<Cell, 3> cells{};
    std::ranges::transform(operands, cells.begin(), [&](ValueId id) { return kernel[id].immediate; });
    return constant(instruction.type, evaluate(instruction.op, instruction.type, kernel[operands.back()].type, cells));
  }
  order_operands(kernel, instruction);
  if (const auto existing = existing_equal(kernel, instruction)) return *existing;

  const auto becomes = [&](Op op, std::initializer_list<ValueId> new_operands) {
    instruction.op = op;
    operands = new_operands;
    return simplify(kernel, instruction, constant);
  };
  switch (instruction.op) {
    case Op::Divide:
      if (const auto reciprocal = exact_reciprocal(kernel[operands[1]])) {
        return becomes(Op::Multiply, {operands[0], constant(instruction.type, *reciprocal)});
      }
      break;
    case Op::Multiply:  // Processors have adders to spare.
      if (is_number(kernel, operands[1], 2)) return becomes(Op::Add, {operands[0], operands[0]});
      break;
    case Op::MultiplyAdd:
      if (is_number(kernel, operands[1], 1)) return becomes(Op::Add, {operands[0], operands[2]});
      if (is_number(kernel, operands[2], -0.0)) return becomes(Op::Multiply, {operands[0], operands[1]});
      break;
    case Op::Select:
      if (const Instruction& test = kernel[operands[0]]; test.op == Op::Xor && is_number(kernel, test.operands[1], 1)) {
        return becomes(Op::Select, {test.operands[0], operands[2], operands[1]});
      }
      break;
    default: break;
  }
  return instruction;
}

}  // namespace nnm::kernel
