// Linear algebra, by Eigen except where the runtime's own products are faster.
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <limits>

#include "runtime/functions/functions.h"
#include "runtime/products/elimination.h"

namespace nnm::runtime::functions {
namespace {

using Matrix = Eigen::MatrixXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A vector is one column.
Eigen::Map<const RowMajor> as_matrix(const View& array) {
  return {array.data(), array.extent(0), array.rank() > 1 ? array.extent(1) : 1};
}

bool is_finite(const View& array) {
  return std::ranges::all_of(array, [](double value) { return std::isfinite(value); });
}

Eigen::Map<RowMajor> matrix_result(Call& call, int64_t rows, int64_t columns) {
  return {call.result({rows, columns}).data(), rows, columns};
}

Eigen::Map<const RowMajor> first_argument(const Call& call) {
  constexpr double working_copies = 4;
  const View array = call.array(0);
  call.require(!array.empty(), "empty-array", "needs at least one value, but the matrix is empty");
  call.require(is_finite(array), "not-finite", "needs finite values, but the matrix holds one that is not");
  require_memory(working_copies * static_cast<double>(array.size_bytes()), "this matrix", Error::Cause::Run,
                 call.info.site);
  return as_matrix(array);
}

Eigen::Map<const RowMajor> square_argument(const Call& call) {
  const auto matrix = first_argument(call);
  call.require(matrix.rows() == matrix.cols(), "wrong-shape", "needs a square matrix, but this is {} by {}",
               matrix.rows(), matrix.cols());
  return matrix;
}

}  // namespace

void multiply_matrices(const View& left, const View& right, std::span<double> result) {
  // The faster product skips zeros, which is right unless they would have met an infinity or a NaN.
  if (is_finite(right)) {
    const auto in_rows = [](const double* data, int64_t rows, int64_t columns) {
      return runtime::Matrix<double>{const_cast<double*>(data), rows, columns, columns};
    };
    const int64_t rows = left.extent(0), inner = left.extent(1), columns = right.extent(1);
    return multiply(in_rows(left.data(), rows, inner), in_rows(right.data(), inner, columns),
                    in_rows(result.data(), rows, columns), true);
  }
  // Row-major memory holds the transpose in Eigen's own order, for which the decompositions need its product anyway.
  const auto transposed = [](const View& array) {
    return Eigen::Map<const Matrix>(array.data(), array.extent(1), array.extent(0));
  };
  Eigen::Map<Matrix>(result.data(), right.extent(1), left.extent(0)).noalias() = transposed(right) * transposed(left);
}

void solve(Call& call) {
  const auto matrix = square_argument(call);
  const View known = call.array(1);
  call.require(known.extent(0) == matrix.rows(), "wrong-shape", "has {} equations, but {} rows on their right",
               matrix.rows(), known.extent(0));
  const int64_t size = matrix.rows(), columns = as_matrix(known).cols();
  const std::span<double> result = known.rank() > 1 ? call.result({size, columns}) : call.result({size});
  // An odd number of cache lines in each row, so that a column does not crowd into a few sets of the cache.
  const int64_t stride = round_up(size, 8) | 8;
  Buffer<double> room(size * stride);
  Eigen::Map<RowMajor, 0, Eigen::OuterStride<>> factors(room.data(), size, size, stride);
  Eigen::RowVectorXd largest = Eigen::RowVectorXd::Zero(size);
  for (int64_t row = 0; row < size; ++row) {
    // With rows of one size, equations on very different scales are not taken for dependent ones.
    const double scale = 1 / matrix.row(row).cwiseAbs().maxCoeff();
    factors.row(row) = scale * matrix.row(row);
    Eigen::Map<RowMajor>(result.data(), size, columns).row(row) = scale * as_matrix(known).row(row);
    largest = largest.cwiseMax(factors.row(row).cwiseAbs());
  }
  solve_in_place({room.data(), size, size, stride}, {result.data(), size, columns, columns});
  const double rounding = std::numeric_limits<double>::epsilon() * static_cast<double>(size);
  call.require((factors.diagonal().cwiseAbs().array() > rounding * largest.transpose().array()).all(),
               "singular-matrix", "needs a matrix that can be inverted, but this one is singular");
}

void qr(Call& call) {
  const Matrix matrix = first_argument(call);
  const int64_t rows = matrix.rows();
  const int64_t columns = matrix.cols();
  call.require(rows >= columns, "wrong-shape", "needs at least as many rows as columns, but this matrix is {} by {}",
               rows, columns);
  const Eigen::HouseholderQR<Matrix> factors(matrix);
  Matrix q = Matrix::Identity(rows, columns);
  q.applyOnTheLeft(factors.householderQ());
  Matrix r = factors.matrixQR().topRows(columns).triangularView<Eigen::Upper>();
  // A positive diagonal makes the answer unique, and that of Gram and Schmidt.
  for (int64_t column = 0; column < columns; ++column) {
    if (r(column, column) >= 0) continue;
    r.row(column) *= -1;
    q.col(column) *= -1;
  }
  matrix_result(call, rows + columns, columns) << q, r;
}

void eigh(Call& call) {
  constexpr double tolerance = 1e-9;
  const Matrix matrix = square_argument(call);
  call.require((matrix - matrix.transpose()).cwiseAbs().maxCoeff() <= tolerance * matrix.cwiseAbs().maxCoeff(),
               "not-symmetric", "needs a symmetric matrix, but this one differs from its transpose");
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix);
  auto result = matrix_result(call, matrix.rows() + 1, matrix.cols());
  result << solver.eigenvalues().transpose(), solver.eigenvectors();
  for (int64_t column = 0; column < matrix.cols(); ++column) {
    auto vector = result.col(column).tail(matrix.rows());
    if (-vector.minCoeff() > vector.maxCoeff() + tolerance) vector *= -1;
  }
}

}  // namespace nnm::runtime::functions
