#include "compiler/solve/propagator.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace nnm::solve {
namespace {

/// The interval starts 2^60 times shorter than wanted, where one term of the Taylor series is exact to rounding. Since
/// exp(A h) - I is kept and not exp(A h), nothing is lost by starting so small, and no norm has to be estimated.
constexpr int doublings = 60;

/// A share of a variance below which it is taken to be rounding error.
constexpr double negligible_variance = 1e-13;

/// When an entry can be computed, or nothing if it is always 0. Running the doubling on these finds the structure.
using Need = std::optional<Phase>;

bool is_zero(Need entry) { return !entry; }
bool is_zero(Term entry) { return entry.is(0); }
Need add(Need a, Need b) { return std::max(a, b); }
Term add(Term a, Term b) { return a + b; }
using solve::multiply_add;
Need multiply_add(Need a, Need b, Need c) { return a && b ? std::max({a, b, c}) : c; }

enum Integral : uint8_t { Change, Response, Covariance };
constexpr std::array integral_names{"change", "response", "covariance"};

template <class Entry>
using Integrals = std::array<Matrix<Entry>, 3>;

/// Visits the entries that are kept: of the covariance, only the lower triangle.
template <class Visit>
void for_each_entry(size_t size, const Visit& visit) {
  for (const Integral integral : {Change, Response, Covariance})
    for (size_t i = 0; i < size; ++i)
      for (size_t j = 0; j < (integral == Covariance ? i + 1 : size); ++j) visit(integral, i, j);
}

template <class Entry>
Matrix<Entry> sum(Matrix<Entry> a, const Matrix<Entry>& b) {
  for (size_t i = 0; i < a.size(); ++i)
    for (size_t j = 0; j < a.size(); ++j)
      if (!is_zero(b[i][j])) a[i][j] = add(a[i][j], b[i][j]);
  return a;
}

/// (I + change) * m.
template <class Entry>
Matrix<Entry> advanced(const Matrix<Entry>& change, const Matrix<Entry>& m) {
  Matrix<Entry> result = m;
  for (size_t i = 0; i < m.size(); ++i)
    for (size_t k = 0; k < m.size(); ++k)
      if (!is_zero(change[i][k]))
        for (size_t j = 0; j < m.size(); ++j)
          if (!is_zero(m[k][j])) result[i][j] = multiply_add(change[i][k], m[k][j], result[i][j]);
  return result;
}

template <class Entry>
Matrix<Entry> transposed(Matrix<Entry> m) {
  for (size_t i = 0; i < m.size(); ++i)
    for (size_t j = 0; j < i; ++j) std::swap(m[i][j], m[j][i]);
  return m;
}

template <class Entry>
Matrix<Entry> symmetric(Matrix<Entry> lower) {
  for (size_t i = 0; i < lower.size(); ++i)
    for (size_t j = 0; j < i; ++j) lower[j][i] = lower[i][j];
  return lower;
}

/// The integrals over twice the interval: those of the second half, plus those of the first carried through it.
template <class Entry>
Integrals<Entry> doubled(const Integrals<Entry>& half) {
  const auto& [change, response, lower] = half;
  const Matrix<Entry> covariance = symmetric(lower);
  return {sum(change, advanced(change, change)), sum(response, advanced(change, response)),
          sum(covariance, advanced(change, transposed(advanced(change, covariance))))};
}

/// A factor of a covariance that may be singular, for the variables in `order`. Its columns follow that order.
Matrix<Term> cholesky(const Matrix<Term>& covariance, const std::vector<size_t>& order, Term zero) {
  Matrix<Term> factor = square_matrix(covariance.size(), zero);
  for (size_t column = 0; column < order.size(); ++column) {
    const size_t j = order[column];
    const auto unexplained = [&](size_t i) {
      Term rest = covariance[i][j];
      for (size_t k = 0; k < column; ++k) rest = rest - factor[i][k] * factor[j][k];
      return rest;
    };
    const Term is_dependent = call(Op::LessEqual, unexplained(j), negligible_variance * covariance[j][j]);
    const Term deviation = call(Op::Sqrt, unexplained(j));
    for (size_t row = column; row < order.size(); ++row)
      factor[order[row]][column] =
          select(is_dependent, zero, row == column ? deviation : unexplained(order[row]) / deviation);
  }
  return factor;
}

class Doubler {
 public:
  Doubler(StepBuilder& builder, const LinearSystem& system, Term duration)
      : builder_(builder), size_(system.rates.size()), zero_(duration.real(0)) {
    first_order_.fill(square_matrix(size_, zero_));
    needs_.fill(square_matrix(size_, Need{}));
    for_each_entry(size_, [&](Integral integral, size_t i, size_t j) {
      const Term identity = zero_.real(i == j && system.forced[i] ? 1 : 0);
      const Term slope = std::array{system.rates[i][j], identity, system.diffusion[i][j]}[integral];
      if (is_zero(slope)) return;
      first_order_[integral][i][j] = duration * slope;
      needs_[integral][i][j] = builder.phase(slope);
    });
    for (Integrals<Need> previous; previous != needs_;) previous = std::exchange(needs_, doubled(needs_));
  }

  Propagator run() {
    const Matrix<Term> zeros = square_matrix(size_, zero_);
    Propagator result{zeros, zeros, zeros};
    for (const Phase phase : {Phase::PrepareShared, Phase::PrepareEach, Phase::Advance}) {
      bool is_needed = false;
      for_each_entry(size_,
                     [&](Integral integral, size_t i, size_t j) { is_needed |= needs_[integral][i][j] == phase; });
      if (is_needed) keep(phase, emit_loop(phase), result);
    }
    return result;
  }

 private:
  /// Entries of earlier phases are computed again, as the doubling needs them at every scale.
  Integrals<Term> emit_loop(Phase phase) {
    model::Block& block = builder_.block(phase);
    Integrals<Term> locals;
    locals.fill(square_matrix(size_, zero_));
    const auto declare = [&](Integral integral, size_t i, size_t j, std::string_view suffix) {
      return builder_.declare(phase, fmt::format("{}[{},{}]{}", integral_names[integral], i, j, suffix),
                              model::Type::Real, phase == Phase::Advance);
    };
    for_each_entry(size_, [&](Integral integral, size_t i, size_t j) {
      if (is_zero(needs_[integral][i][j]) || needs_[integral][i][j] > phase) return;
      const Term local = locals[integral][i][j] = declare(integral, i, j, "");
      const Term start = first_order_[integral][i][j];
      builder_.assign(block, local, start);
      // Scaled once it is in 64 bits, where it cannot underflow.
      if (!is_zero(start)) builder_.assign(block, local, std::ldexp(1.0, -doublings) * local);
    });
    const Integrals<Term> next = doubled(locals);
    model::Block body;
    model::Block commit;
    for_each_entry(size_, [&](Integral integral, size_t i, size_t j) {
      if (is_zero(locals[integral][i][j])) return;
      const Term temporary = declare(integral, i, j, ".next");
      builder_.assign(body, temporary, next[integral][i][j]);
      builder_.assign(commit, locals[integral][i][j], temporary);
    });
    body.insert(body.end(), commit.begin(), commit.end());
    builder_.repeat(phase, doublings, std::nullopt, std::move(body));
    return locals;
  }

  /// The variables that noise reaches and whose variance is known by `phase`. Earlier phases come first, so that their
  /// rows of the Cholesky factor need nothing from later ones.
  std::vector<size_t> noisy_variables(Phase phase) const {
    std::vector<size_t> order(size_);
    std::iota(order.begin(), order.end(), 0);
    const auto need = [&](size_t i) { return needs_[Covariance][i][i]; };
    std::erase_if(order, [&](size_t i) { return is_zero(need(i)) || need(i) > phase; });
    std::ranges::stable_sort(order, {}, need);
    return order;
  }

  void keep(Phase phase, const Integrals<Term>& locals, Propagator& result) {
    const Matrix<Term> spread = cholesky(symmetric(locals[Covariance]), noisy_variables(phase), zero_);
    const auto keep_entry = [&](Need need, Term value, Term& kept) {
      if (need == phase && !is_zero(value)) kept = phase == Phase::PrepareShared ? builder_.store(phase, value) : value;
    };
    for (size_t i = 0; i < size_; ++i)
      for (size_t j = 0; j < size_; ++j) {
        keep_entry(needs_[Change][i][j], locals[Change][i][j], result.change[i][j]);
        keep_entry(needs_[Response][i][j], locals[Response][i][j], result.response[i][j]);
        keep_entry(needs_[Covariance][i][i], spread[i][j], result.spread[i][j]);
      }
  }

  StepBuilder& builder_;
  size_t size_;
  Term zero_;
  Integrals<Term> first_order_;
  Integrals<Need> needs_;
};

}  // namespace

Propagator propagate(StepBuilder& builder, const LinearSystem& system, Term duration) {
  return Doubler(builder, system, duration).run();
}

}  // namespace nnm::solve
