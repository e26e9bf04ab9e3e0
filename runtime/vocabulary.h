// The few notions that the compiler's model and the runtime both name.
#pragma once
#include <cstdint>
#include <string>

namespace nnm::runtime {

/// How to show an SI value: it is `(value - offset) / (factor * 10^power_of_ten)` of this unit.
struct Unit {
  std::string name;  ///< Empty for a plain number.
  int power_of_ten = 0;
  double factor = 1;  ///< 60 for `minute`.
  double offset = 0;  ///< 273.15 for `degC`.
};

enum class Rule : uint8_t { All, OneToOne, Probability, Indegree, Outdegree, Total, Pairs };

enum class Reduction : uint8_t { Sum, Mean, Std, Min, Max, Argmin, Argmax, Any, All };

/// The functions of whole arrays that the runtime computes. Each gives an array. The comments give the arguments.
enum class ArrayFunction : uint8_t {
  Product,  ///< (matrix or vector, matrix or vector).
  Sort,     ///< (array, axis), as are the next three.
  Argsort,
  Cumsum,
  Median,       ///< The axis is kept, with length 1.
  Histogram,    ///< (array, bins, low, high).
  Nonzero,      ///< (vector).
  Solve,        ///< (square matrix, vector or matrix).
  Qr,           ///< (matrix) -> the rows of Q, then those of R.
  Eigh,         ///< (symmetric matrix) -> a row of eigenvalues, then a matrix whose columns are the eigenvectors.
  Fft,          ///< (real parts, imaginary parts, whether to invert) -> a row of each.
  SpikeCounts,  ///< (times, indices, neurons, start, stop, window, recorded since, now) -> neuron by window.
  IntervalCv,   ///< (as SpikeCounts) -> for each neuron; NaN if it has under two intervals.
  Load,         ///< ().
  Table,        ///< () -> a vector that the compiler supplies.
  Host,         ///< (arguments..., the result's extents...) -> what the host's function of that name gives.
};

}  // namespace nnm::runtime
