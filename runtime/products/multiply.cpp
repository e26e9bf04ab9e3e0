// Each row of the left factor gets a mask of its terms that are not zero. A term adds a multiple of a row of the right
// factor, of which one block at a time stays in the nearest cache, to sums that stay in registers. Rows
// without zeros are done several together, which adds the same terms in the same order with fewer loads.
#include "runtime/products/multiply.h"

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/support/clones.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {
namespace {

constexpr int64_t most_vectors = 8;
/// A block has a row of a panel for each bit of a mask: half of the smallest usual cache.
constexpr int64_t block_depth = 64;
/// This many rows of the left factor are masked at once.
constexpr int64_t block_height = 1024;
/// Two vectors of sums for each of this many rows fill the registers.
constexpr int together = 6;

template <class T, int64_t vector_bytes>
class Multiplication {
 public:
  [[gnu::always_inline]] void run(Matrix<T> left, Matrix<T> right, Matrix<T> result, bool replaces) {
    for (int64_t row = 0; row < left.rows; row += block_height) {
      const int64_t height = std::min(block_height, left.rows - row);
      for (int64_t first = 0; first < std::max<int64_t>(left.columns, 1); first += block_depth) {
        const int64_t depth = std::min(block_depth, left.columns - first);
        const Matrix<T> terms = left.part(row, first, height, depth);
        terms.column_stride == 1 ? mask_along_rows(terms) : mask_down_columns(terms);
        const int64_t widest = panel * (block_depth / std::max<int64_t>(depth, 1));
        for (int64_t column = 0; column < right.columns; column += widest) {
          const int64_t width = std::min(widest, right.columns - column);
          add_block(terms, right.part(first, column, depth, width), result.part(row, column, height, width),
                    replaces && first == 0);
        }
      }
    }
  }

 private:
  static constexpr int64_t lanes = vector_bytes / sizeof(T), panel = most_vectors * lanes, word_bits = 8 * sizeof(T);
  using Vector [[gnu::vector_size(vector_bytes), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
  using Word = std::conditional_t<sizeof(T) == sizeof(uint32_t), uint32_t, uint64_t>;
  using Words [[gnu::vector_size(vector_bytes)]] = Word;

  /// Sets `bits` in the lanes of `found` whose values are not zero.
  [[gnu::always_inline]] static void find(const T* values, const Words& bits, Words& found) {
    found |= __builtin_convertvector(*reinterpret_cast<const Vector*>(values) != 0, Words) & bits;
  }

  [[gnu::always_inline]] void mask_along_rows(Matrix<T> left) {
    Words first_bits;
    for (int lane = 0; lane < lanes; ++lane) first_bits[lane] = Word{1} << lane;
    for (int64_t row = 0; row < left.rows; ++row) {
      const T* const values = &left(row, 0);
      uint64_t mask = 0;
      int64_t place = 0;
      for (; place + word_bits <= left.columns; place += word_bits) {
        Words found{};
#pragma GCC unroll 16
        for (int64_t part = 0; part < word_bits; part += lanes) find(values + place + part, first_bits << part, found);
        Word word = 0;
#pragma GCC unroll 8
        for (int lane = 0; lane < lanes; ++lane) word |= found[lane];
        mask |= uint64_t{word} << place;
      }
      for (; place < left.columns; ++place) mask |= uint64_t{values[place] != 0} << place;
      masks_[row] = mask;
    }
  }

  [[gnu::always_inline]] void mask_down_columns(Matrix<T> left) {
    std::fill_n(masks_.begin(), left.rows, 0);
    int64_t row = 0;
    for (; left.row_stride == 1 && row + lanes <= left.rows; row += lanes)
      for (int64_t first = 0; first < left.columns; first += word_bits) {
        Words found{}, bit = Words{} + 1;
        for (int64_t place = first; place < std::min(first + word_bits, left.columns); ++place, bit += bit)
          find(&left(row, place), bit, found);
        for (int lane = 0; lane < lanes; ++lane) masks_[row + lane] |= uint64_t{found[lane]} << first;
      }
    for (; row < left.rows; ++row)
      for (int64_t place = 0; place < left.columns; ++place) masks_[row] |= uint64_t{left(row, place) != 0} << place;
  }

  [[gnu::always_inline]] Matrix<T> pack(Matrix<T> right) {
    const int64_t stride = round_up(right.columns, lanes);
    for (int64_t row = 0; row < right.rows; ++row) {
      T* const packed = &packed_[row * stride];
      int64_t column = 0;
      for (; right.column_stride == 1 && column + lanes <= right.columns; column += lanes)
        *reinterpret_cast<Vector*>(packed + column) = *reinterpret_cast<const Vector*>(&right(row, column));
#pragma GCC unroll 4
      for (; column < right.columns; ++column) packed[column] = right(row, column);
      for (; column < stride; ++column) packed[column] = 0;
    }
    return {packed_.data(), right.rows, right.columns, stride};
  }

  struct Terms {
    const T* factors;
    int64_t stride;
    uint64_t mask;
  };

  template <int vectors>
  [[gnu::always_inline]] static void add_terms(Terms terms, const T* rows, int64_t stride, T* result, bool replaces) {
    Vector sums[vectors] = {};  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attributes.
    auto* stored = reinterpret_cast<Vector*>(result);
    if (!replaces) {
#pragma GCC unroll 8
      for (int part = 0; part < vectors; ++part) sums[part] = stored[part];
    }
    for (uint64_t left = terms.mask; left != 0; left &= left - 1) {
      const int64_t place = std::countr_zero(left);
      const auto* row = reinterpret_cast<const Vector*>(rows + place * stride);
      const T factor = terms.factors[place * terms.stride];
#pragma GCC unroll 8
      for (int part = 0; part < vectors; ++part) sums[part] += factor * row[part];
    }
#pragma GCC unroll 8
    for (int part = 0; part < vectors; ++part) stored[part] = sums[part];
  }

  /// As `add_terms<2>` for each of `together` rows that have no zeros.
  [[gnu::always_inline]] static void add_dense(Matrix<T> left, const T* rows, int64_t stride, Matrix<T> result,
                                               bool replaces) {
    Vector sums[together][2];  // NOLINT(modernize-avoid-c-arrays): as above.
#pragma GCC unroll 6
    for (int row = 0; row < together; ++row) {
      const auto* stored = reinterpret_cast<const Vector*>(&result(row, 0));
      __builtin_prefetch(&result(row + together, 2 * lanes - 1), 1);
      sums[row][0] = replaces ? Vector{} : stored[0];
      sums[row][1] = replaces ? Vector{} : stored[1];
    }
    for (int64_t place = 0; place < left.columns; ++place) {
      const auto* parts = reinterpret_cast<const Vector*>(rows + place * stride);
      const Vector first = parts[0], second = parts[1];
#pragma GCC unroll 6
      for (int row = 0; row < together; ++row) {
        sums[row][0] += left(row, place) * first;
        sums[row][1] += left(row, place) * second;
      }
    }
#pragma GCC unroll 6
    for (int row = 0; row < together; ++row) {
      auto* stored = reinterpret_cast<Vector*>(&result(row, 0));
      stored[0] = sums[row][0];
      stored[1] = sums[row][1];
    }
  }

  [[gnu::always_inline]] bool are_dense(Matrix<T> left, int64_t first) const {
    if (first + together > left.rows || left.columns == 0) return false;
    const uint64_t full = UINT64_MAX >> (block_depth - left.columns);
    for (int row = 0; row < together; ++row)
      if (masks_[first + row] != full) return false;
    return true;
  }

  [[gnu::always_inline]] void add_block(Matrix<T> left, Matrix<T> right, Matrix<T> result, bool replaces) {
    // Packing pays once several rows use the block, and pads its last vector.
    constexpr int64_t fewest_worth_packing = 4;
    if (result.rows >= fewest_worth_packing || right.column_stride != 1 || right.columns % lanes != 0)
      right = pack(right);
    const int64_t paired = right.columns / (2 * lanes) * (2 * lanes);
    for (int64_t row = 0, dense_until = 0; row < result.rows; ++row) {
      if (row >= dense_until && are_dense(left, row)) {
        dense_until = row + together;
        for (int64_t column = 0; column < paired; column += 2 * lanes)
          add_dense(left.part(row, 0, together, left.columns), right.data + column, right.row_stride,
                    result.part(row, column, together, 2 * lanes), replaces);
      }
      const Terms terms{&left(row, 0), left.column_stride, masks_[row]};
      if (terms.mask == 0 && !replaces) continue;
      T* const sums = &result(row, 0);
      int64_t column = row < dense_until ? paired : 0;
      for (; column + panel <= right.columns; column += panel)
        add_terms<most_vectors>(terms, right.data + column, right.row_stride, sums + column, replaces);
      for (; column + 2 * lanes <= right.columns; column += 2 * lanes)
        add_terms<2>(terms, right.data + column, right.row_stride, sums + column, replaces);
      if (column == right.columns) continue;
      std::array<T, 2 * lanes> rest{};
      const int64_t count = right.columns - column;
      count > lanes ? add_terms<2>(terms, right.data + column, right.row_stride, rest.data(), true)
                    : add_terms<1>(terms, right.data + column, right.row_stride, rest.data(), true);
      for (int64_t lane = 0; lane < count; ++lane)
        sums[column + lane] = (replaces ? 0 : sums[column + lane]) + rest[lane];
    }
  }

  alignas(vector_bytes) std::array<T, block_depth * panel> packed_;
  std::array<uint64_t, block_height> masks_;
};

template <int64_t vector_bytes, class T>
[[gnu::always_inline]] inline void multiply_by(Matrix<T> left, Matrix<T> right, Matrix<T> result, bool replaces) {
  Multiplication<T, vector_bytes> work;
  work.run(left, right, result, replaces);
}

#ifdef NNM_WIDE_VERSION
NNM_WIDEST_VERSION void run(Matrix<float> left, Matrix<float> right, Matrix<float> result, bool replaces) {
  multiply_by<64>(left, right, result, replaces);
}
NNM_WIDEST_VERSION void run(Matrix<double> left, Matrix<double> right, Matrix<double> result, bool replaces) {
  multiply_by<64>(left, right, result, replaces);
}
NNM_WIDE_VERSION void run(Matrix<float> left, Matrix<float> right, Matrix<float> result, bool replaces) {
  multiply_by<32>(left, right, result, replaces);
}
NNM_WIDE_VERSION void run(Matrix<double> left, Matrix<double> right, Matrix<double> result, bool replaces) {
  multiply_by<32>(left, right, result, replaces);
}
#endif
NNM_BASE_VERSION void run(Matrix<float> left, Matrix<float> right, Matrix<float> result, bool replaces) {
  multiply_by<32>(left, right, result, replaces);
}
NNM_BASE_VERSION void run(Matrix<double> left, Matrix<double> right, Matrix<double> result, bool replaces) {
  multiply_by<32>(left, right, result, replaces);
}

}  // namespace

void multiply(Matrix<float> left, Matrix<float> right, Matrix<float> result, bool replaces) {
  run(left, right, result, replaces);
}

void multiply(Matrix<double> left, Matrix<double> right, Matrix<double> result, bool replaces) {
  run(left, right, result, replaces);
}

}  // namespace nnm::runtime
