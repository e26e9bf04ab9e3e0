// `multiply` only adds, so the multipliers below the diagonal are kept negated, and so is the solution at first.
#include "runtime/products/elimination.h"

#include <algorithm>
#include <cmath>

#include "runtime/support/memory.h"

namespace nnm::runtime {
namespace {

using Reals = Matrix<double>;

/// This many columns are eliminated without a product.
constexpr int64_t narrow = 8;

int64_t half_of(int64_t size) { return size > narrow ? round_up(size / 2, narrow) : size / 2; }
Reals rows_of(Reals matrix, int64_t first, int64_t count) { return matrix.part(first, 0, count, matrix.columns); }

/// Repeats on `rest` the steps whose multipliers lie below the diagonal of `steps`, which has as many rows.
void apply_steps(Reals steps, Reals rest) {
  if (steps.columns > 1) {
    const int64_t half = half_of(steps.columns), others = steps.columns - half;
    apply_steps(steps.part(0, 0, steps.columns, half), rows_of(rest, 0, steps.columns));
    apply_steps(steps.part(half, half, others, others), rows_of(rest, half, others));
  }
  if (const int64_t below = steps.rows - steps.columns; below > 0)
    multiply(rows_of(steps, steps.columns, below), rows_of(rest, 0, steps.columns), rows_of(rest, steps.columns, below),
             false);
}

void eliminate_narrow(Reals matrix, Reals known, int64_t first, int64_t end) {
  for (int64_t column = first; column < end; ++column) {
    int64_t best = column;
    double largest = 0;
    for (int64_t row = column; row < matrix.rows; ++row) {
      if (const double size = std::abs(matrix(row, column)); size > largest) {
        largest = size;
        best = row;
      }
    }
    for (const Reals each : {matrix, known})
      if (best != column) std::swap_ranges(&each(best, 0), &each(best, each.columns), &each(column, 0));
    const double* const pivot_row = &matrix(column, 0);
    for (int64_t row = column + 1; row < matrix.rows; ++row) {
      double* const values = &matrix(row, 0);
      const double multiplier = values[column] /= -pivot_row[column];
      for (int64_t later = column + 1; later < end; ++later) values[later] += multiplier * pivot_row[later];
    }
  }
}

/// Works within these columns, but exchanges whole rows.
void eliminate(Reals matrix, Reals known, int64_t first, int64_t end) {
  if (end - first <= narrow) return eliminate_narrow(matrix, known, first, end);
  const int64_t middle = first + half_of(end - first), height = matrix.rows - first;
  eliminate(matrix, known, first, middle);
  apply_steps(matrix.part(first, first, height, middle - first), matrix.part(first, middle, height, end - middle));
  eliminate(matrix, known, middle, end);
}

/// Gives the negative of the solution.
void substitute_back(Reals upper, Reals known) {
  if (upper.rows == 1) {
    for (int64_t column = 0; column < known.columns; ++column) known(0, column) /= -upper(0, 0);
    return;
  }
  const int64_t half = half_of(upper.rows), others = upper.rows - half;
  substitute_back(upper.part(half, half, others, others), rows_of(known, half, others));
  multiply(upper.part(0, half, half, others), rows_of(known, half, others), rows_of(known, 0, half), false);
  substitute_back(upper.part(0, 0, half, half), rows_of(known, 0, half));
}

}  // namespace

void solve_in_place(Reals matrix, Reals known) {
  eliminate(matrix, known, 0, matrix.columns);
  apply_steps(matrix, known);
  substitute_back(matrix, known);
  // Unlike negation, subtraction makes no negative zeros.
  for (int64_t row = 0; row < known.rows; ++row)
    for (int64_t column = 0; column < known.columns; ++column) known(row, column) = 0 - known(row, column);
}

}  // namespace nnm::runtime
