// Products of matrices whose left factor is often mostly zeros, as spikes and rectified rates are.
//
// The order in which an element of a result adds its terms does not depend on which rows are done together.
#pragma once
#include <cstdint>

namespace nnm::runtime {

template <class T>
struct Matrix {
  T* data = nullptr;
  int64_t rows = 0, columns = 0;
  int64_t row_stride = 0, column_stride = 1;

  T& operator()(int64_t row, int64_t column) const { return data[row * row_stride + column * column_stride]; }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix part(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {&(*this)(row, column), height, width, row_stride, column_stride};
  }
};

/// Adds `left @ right` to `result`, or replaces it. The rows of `result` must be contiguous.
void multiply(Matrix<float> left, Matrix<float> right, Matrix<float> result, bool replaces);
void multiply(Matrix<double> left, Matrix<double> right, Matrix<double> result, bool replaces);

}  // namespace nnm::runtime
