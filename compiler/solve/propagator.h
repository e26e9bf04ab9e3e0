// The matrix exponential, as statements that compute it when the coefficients are known.
#pragma once
#include <vector>

#include "compiler/solve/step_builder.h"

namespace nnm::solve {

template <class Entry>
using Matrix = std::vector<std::vector<Entry>>;

template <class Entry>
Matrix<Entry> square_matrix(size_t size, Entry fill) {
  return Matrix<Entry>(size, std::vector<Entry>(size, fill));
}

/// x' = rates * x + forcing + noise, where the forcing is constant.
struct LinearSystem {
  Matrix<Term> rates;
  std::vector<bool> forced;  ///< Which equations have a forcing.
  Matrix<Term> diffusion;    ///< The covariance that the noise adds in unit time.
};

/// x grows by `change * x + response * forcing + spread * n`, where n is a vector of standard normal numbers.
struct Propagator {
  Matrix<Term> change, response, spread;
};

/// Each entry is computed in the earliest phase that has the coefficients it depends on, and is the constant 0 if the
/// system's structure makes it so. No step divides by a difference of rates, so rates may coincide. Entries from
/// `PrepareEach` are locals of that block, and it is left to `hoist_constants` to store what `advance` needs of them.
Propagator propagate(StepBuilder& builder, const LinearSystem& system, Term duration);

}  // namespace nnm::solve
