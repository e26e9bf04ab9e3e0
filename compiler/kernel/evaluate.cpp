#include "compiler/kernel/evaluate.h"

#include <cmath>
#include <limits>

// Baseline x86-64 has no instruction for fused multiply-add or rounding, and calling libm for each lane is slow.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define NNM_FOR_EACH_PROCESSOR [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define NNM_FOR_EACH_PROCESSOR
#endif

namespace nnm::kernel {
namespace {

template <class T, class Function>
NNM_FOR_EACH_PROCESSOR void for_each_lane(Cell* result, const std::array<Chunks, 3>& operands, size_t chunk_count) {
  constexpr Function function;
  auto [a, b, c] = operands;
  for (; chunk_count > 0; --chunk_count) {
#pragma GCC ivdep
    for (size_t lane = 0; lane < chunk_lanes; ++lane) {
      result[lane] =
          to_cell(function(from_cell<T>(a.cells[lane]), from_cell<T>(b.cells[lane]), from_cell<T>(c.cells[lane])));
    }
    result += chunk_lanes;
    a.cells += a.stride;
    b.cells += b.stride;
    c.cells += c.stride;
  }
}

template <class T, class Function>
Evaluator over(Function) {
  return for_each_lane<T, Function>;
}

/// Integers do their arithmetic unsigned, where it wraps.
template <class T>
constexpr auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value);
  } else {
    return value;
  }
}

template <class T>
Evaluator number_evaluator(Op op) {
  switch (op) {
    case Op::Add: return over<T>([](T a, T b, T) { return T(wrapping(a) + wrapping(b)); });
    case Op::Subtract: return over<T>([](T a, T b, T) { return T(wrapping(a) - wrapping(b)); });
    case Op::Multiply: return over<T>([](T a, T b, T) { return T(wrapping(a) * wrapping(b)); });
    case Op::Negate: return over<T>([](T a, T, T) { return T(-wrapping(a)); });
    case Op::Min: return over<T>([](T a, T b, T) { return a < b ? a : b; });
    case Op::Max: return over<T>([](T a, T b, T) { return a > b ? a : b; });
    case Op::Less: return over<T>([](T a, T b, T) { return a < b; });
    case Op::LessEqual: return over<T>([](T a, T b, T) { return a <= b; });
    case Op::Equal: return over<T>([](T a, T b, T) { return a == b; });
    default: return nullptr;
  }
}

template <class T>
Evaluator float_evaluator(Op op) {
  switch (op) {
    case Op::Divide: return over<T>([](T a, T b, T) { return a / b; });
    case Op::MultiplyAdd: return over<T>([](T a, T b, T c) { return std::fma(a, b, c); });
    case Op::Abs: return over<T>([](T a, T, T) { return std::abs(a); });
    case Op::Sqrt: return over<T>([](T a, T, T) { return std::sqrt(a); });
    case Op::Floor: return over<T>([](T a, T, T) { return std::floor(a); });
    case Op::Ceil: return over<T>([](T a, T, T) { return std::ceil(a); });
    case Op::RoundEven: return over<T>([](T a, T, T) { return std::nearbyint(a); });
    default: return number_evaluator<T>(op);
  }
}

Evaluator bitwise_evaluator(Op op) {
  switch (op) {
    case Op::And: return over<Cell>([](Cell a, Cell b, Cell) { return a & b; });
    case Op::Or: return over<Cell>([](Cell a, Cell b, Cell) { return a | b; });
    case Op::Xor: return over<Cell>([](Cell a, Cell b, Cell) { return a ^ b; });
    case Op::Equal: return number_evaluator<Cell>(op);
    default: return nullptr;
  }
}

template <class T>
Evaluator integer_evaluator(Op op) {
  constexpr T last_bit = std::numeric_limits<T>::digits;
  switch (op) {
    case Op::Divide: return over<T>([](T a, T b, T) { return b == 0 ? T{0} : b == -1 ? T(-wrapping(a)) : a / b; });
    case Op::MultiplyAdd: return over<T>([](T a, T b, T c) { return T(wrapping(a) * wrapping(b) + wrapping(c)); });
    case Op::Abs: return over<T>([](T a, T, T) { return a < 0 ? T(-wrapping(a)) : a; });
    case Op::ShiftLeft: return over<T>([](T a, T b, T) { return T(wrapping(a) << (b & last_bit)); });
    case Op::ShiftRight: return over<T>([](T a, T b, T) { return T(wrapping(a) >> (b & last_bit)); });
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise_evaluator(op);
    default: return number_evaluator<T>(op);
  }
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_signed_v<To> && std::is_integral_v<To>) {
    // Inactive lanes may hold a float that does not fit, and converting that is undefined in C++.
    constexpr To lowest = std::numeric_limits<To>::min();
    return value >= From(lowest) && value < -From(lowest) ? To(value) : lowest;
  } else {
    return To(value);
  }
}

template <class To, class From>
Evaluator conversion() {
  return over<From>([](From a, From, From) { return convert<To>(a); });
}

template <class From>
Evaluator converter(Type to) {
  switch (to) {
    case Type::Bool: return conversion<bool, From>();
    case Type::I32: return conversion<int32_t, From>();
    case Type::I64: return conversion<int64_t, From>();
    case Type::F32: return conversion<float, From>();
    case Type::F64: return conversion<double, From>();
    default: return nullptr;
  }
}

Evaluator converter(Type to, Type from) {
  switch (from) {
    case Type::Bool:
    case Type::I32:
    case Type::I64: return converter<int64_t>(to);
    case Type::F32: return converter<float>(to);
    case Type::F64: return converter<double>(to);
    default: return nullptr;
  }
}

Evaluator reinterpreter(Type to, Type from) {
  if (to <= Type::Bool || from <= Type::Bool || size_in_bytes(to) != size_in_bytes(from)) return nullptr;
  if (to == Type::F32) return conversion<uint32_t, Cell>();
  return converter<Cell>(to == Type::I32 ? Type::I32 : Type::I64);
}

}  // namespace

Evaluator evaluator(Op op, Type result, Type operand) {
  switch (op) {
    case Op::Select: return over<Cell>([](Cell a, Cell b, Cell c) { return a != 0 ? b : c; });
    case Op::Convert: return converter(result, operand);
    case Op::Reinterpret: return reinterpreter(result, operand);
    case Op::Offset: return operand == Type::I64 ? number_evaluator<Cell>(Op::Add) : nullptr;
    case Op::MultiplyLow:
      if (operand != Type::I64) return nullptr;
      return over<uint32_t>([](uint32_t a, uint32_t b, uint32_t) { return Cell(uint64_t{a} * b); });
    default: break;
  }
  switch (operand) {
    case Type::Bool: return bitwise_evaluator(op);
    case Type::I32: return integer_evaluator<int32_t>(op);
    case Type::I64: return integer_evaluator<int64_t>(op);
    case Type::F32: return float_evaluator<float>(op);
    case Type::F64: return float_evaluator<double>(op);
    case Type::Pointer: return op == Op::Equal ? bitwise_evaluator(op) : nullptr;
    default: return nullptr;
  }
}

Cell evaluate(Op op, Type result, Type operand, const std::array<Cell, 3>& operands) {
  using Chunk = std::array<Cell, chunk_lanes>;
  const Chunk a{operands[0]}, b{operands[1]}, c{operands[2]};
  Chunk answer{};
  evaluator(op, result, operand)(answer.data(), {{{a.data()}, {b.data()}, {c.data()}}}, 1);
  return answer[0];
}

Cell cell_of(Type type, double number) { return evaluate(Op::Convert, type, Type::F64, {to_cell(number)}); }

double number_of(Type type, Cell cell) { return from_cell<double>(evaluate(Op::Convert, Type::F64, type, {cell})); }

}  // namespace nnm::kernel
