// What each pure operation computes. The interpreter and the constant folder both get their answers here.
#pragma once
#include <array>
#include <bit>
#include <cstddef>
#include <type_traits>

#include "compiler/kernel/kernel.h"

namespace nnm::kernel {

/// A value of any type, held as a `Constant` holds it.
using Cell = int64_t;

template <class T>
constexpr Cell to_cell(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<uint32_t>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<Cell>(value);
  } else {
    return value;
  }
}

template <class T>
constexpr T from_cell(Cell cell) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(cell));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(cell);
  } else {
    return static_cast<T>(cell);
  }
}

/// Lanes are evaluated a chunk at a time, which the C++ compiler turns into vector instructions.
inline constexpr size_t chunk_lanes = 4;

/// The lanes of an operand. A uniform one is a single chunk of equal cells, with a stride of 0.
struct Chunks {
  const Cell* cells = nullptr;
  size_t stride = 0;
};

/// Operands that the operation lacks must still be readable. The result may not overlap an operand.
using Evaluator = void (*)(Cell* result, const std::array<Chunks, 3>& operands, size_t chunk_count);

/// For the operations from `Add` to `Offset`, given the type of the last operand. Null if it takes no such types.
Evaluator evaluator(Op op, Type result, Type operand);

/// The same, for one lane.
Cell evaluate(Op op, Type result, Type operand, const std::array<Cell, 3>& operands);

/// Conversions between a double and a value of any type but `Pointer`.
Cell cell_of(Type type, double number);
double number_of(Type type, Cell cell);

}  // namespace nnm::kernel
