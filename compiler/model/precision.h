#pragma once
#include "compiler/model/expression.h"

namespace nnm::model {

/// A real at 32 or at 64 bits, whatever the run's precision. Arithmetic on one at 64 keeps them, as that on times does.
inline ExprId with_bits(Expressions& pool, ExprId value, int bits) {
  return pool.intern({.op = Op::Convert, .number = static_cast<double>(bits), .operands = {value}});
}

/// What `with_bits` asked for, or else 0.
inline int bits_of(const Expr& expr) { return expr.op == Op::Convert ? static_cast<int>(expr.number) : 0; }

}  // namespace nnm::model
