// Products with a vector are the inner loop of most learning, so they have loops for the processor's widest vectors.
#include <algorithm>
#include <cstring>

#include "runtime/functions/functions.h"
#include "runtime/support/clones.h"

namespace nnm::runtime::functions {
namespace {

constexpr int64_t lanes = 4;
using Lanes [[gnu::vector_size(lanes * sizeof(double)), gnu::aligned(sizeof(double)), gnu::may_alias]] = double;

/// Each row is summed in the same order, however many are done together.
template <int rows>
[[gnu::always_inline]] inline void multiply_rows(const double* matrix, const double* vector, int64_t length,
                                                 double* result) {
  Lanes sums[rows] = {};  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the type's attributes.
  int64_t column = 0;
  for (; column + lanes <= length; column += lanes) {
    const Lanes factors = *reinterpret_cast<const Lanes*>(vector + column);
#pragma GCC unroll 4
    for (int row = 0; row < rows; ++row)
      sums[row] += *reinterpret_cast<const Lanes*>(matrix + row * length + column) * factors;
  }
#pragma GCC unroll 4
  for (int row = 0; row < rows; ++row) {
    double sum = (sums[row][0] + sums[row][1]) + (sums[row][2] + sums[row][3]);
    for (int64_t rest = column; rest < length; ++rest) sum += matrix[row * length + rest] * vector[rest];
    result[row] = sum;
  }
}

NNM_CLONED void matrix_times_vector(const double* matrix, const double* vector, int64_t rows, int64_t columns,
                                    double* result) {
  constexpr int together = 4;
  int64_t row = 0;
  for (; row + together <= rows; row += together)
    multiply_rows<together>(matrix + row * columns, vector, columns, result + row);
  for (; row < rows; ++row) multiply_rows<1>(matrix + row * columns, vector, columns, result + row);
}

NNM_CLONED void vector_times_matrix(const double* vector, const double* matrix, int64_t rows, int64_t columns,
                                    double* result) {
  std::fill_n(result, columns, 0.0);
  for (int64_t row = 0; row < rows; ++row, matrix += columns) {
    const double factor = vector[row];
    int64_t column = 0;
    for (; column + lanes <= columns; column += lanes)
      *reinterpret_cast<Lanes*>(result + column) += factor * *reinterpret_cast<const Lanes*>(matrix + column);
    for (; column < columns; ++column) result[column] += factor * matrix[column];
  }
}

}  // namespace

void product(Call& call) {
  const View left = call.array(0);
  const View right = call.array(1);
  const int64_t inner = left.extent(left.rank() - 1);
  call.require(inner == right.extent(0), "wrong-shape",
               "needs the last axis on its left to match the first on its right, but they have {} and {} elements",
               inner, right.extent(0));
  if (right.rank() == 1)
    matrix_times_vector(left.data(), right.data(), left.extent(0), inner, call.result({left.extent(0)}).data());
  else if (left.rank() == 1)
    vector_times_matrix(left.data(), right.data(), inner, right.extent(1), call.result({right.extent(1)}).data());
  else
    multiply_matrices(left, right, call.result({left.extent(0), right.extent(1)}));
}

}  // namespace nnm::runtime::functions
