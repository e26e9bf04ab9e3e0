// Gaussian elimination with partial pivoting. It halves the matrix again and again, so nearly all its work is
// `multiply`.
#pragma once
#include "runtime/products/multiply.h"

namespace nnm::runtime {

/// Replaces `known` by the `x` for which `matrix @ x` was `known`, and the diagonal of `matrix` by the pivots. Where
/// one of those is 0, `x` means nothing. The matrix is square, and the rows of both are contiguous.
void solve_in_place(Matrix<double> matrix, Matrix<double> known);

}  // namespace nnm::runtime
