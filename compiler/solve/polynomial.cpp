#include "compiler/solve/polynomial.h"

#include <algorithm>
#include <cmath>

namespace nnm::solve {
namespace {

constexpr size_t most_monomials = 8;
constexpr int highest_degree = 12;

Operands arithmetic_operands(Term term) {
  const bool is_arithmetic = term->op >= Op::Add && term->op <= Op::Negate && term->type == model::Type::Real;
  return is_arithmetic ? all_operands(term) : Operands{};
}

Monomial whole(Term term) { return {1, {{term.id(), 1}}}; }

Polynomial scaled(Polynomial polynomial, const Monomial& factor) {
  for (Monomial& monomial : polynomial) monomial = monomial * factor;
  return polynomial;
}

Polynomial sum(Polynomial a, const Polynomial& b) {
  for (const Monomial& added : b) {
    const auto like = std::ranges::find_if(a, [&](const Monomial& present) { return present.is_like(added); });
    if (like == a.end()) {
      a.push_back(added);
    } else if (nearly_equal(like->number, -added.number)) {
      a.erase(like);
    } else {
      like->number += added.number;
    }
  }
  return a;
}

bool is_small(const Monomial& monomial) {
  int degree = 0;
  for (const auto& power : monomial.powers) degree += std::abs(power.exponent);
  return degree <= highest_degree && std::isnormal(monomial.number);
}

}  // namespace

bool Monomial::is_like(const Monomial& other) const {
  return std::is_permutation(powers.begin(), powers.end(), other.powers.begin(), other.powers.end());
}

Term Monomial::term(model::Expressions& pool) const {
  Term result(pool, pool.real(number));
  for (const auto& [base, exponent] : powers) {
    const Term power = call(Op::Power, Term(pool, base), result.real(std::abs(exponent)));
    result = exponent > 0 ? result * power : result / power;
  }
  return result;
}

Monomial operator*(Monomial a, const Monomial& b) {
  a.number *= b.number;
  for (const auto& power : b.powers) {
    const auto same = std::ranges::find(a.powers, power.base, &Monomial::Power::base);
    if (same == a.powers.end()) {
      a.powers.push_back(power);
    } else if (same->exponent == -power.exponent) {
      a.powers.erase(same);
    } else {
      same->exponent += power.exponent;
    }
  }
  return a;
}

Monomial operator/(const Monomial& a, Monomial b) {
  for (auto& power : b.powers) power.exponent = -power.exponent;
  Monomial result = a * b;
  result.number = a.number / b.number;
  return result;
}

bool nearly_equal(double a, double b) { return std::abs(a - b) <= 2e-14 * std::abs(a); }

std::optional<Monomial> ratio(const Polynomial& a, const Polynomial& b) {
  if (a.size() != b.size()) return std::nullopt;
  for (const Monomial& partner : b) {
    const Monomial candidate = a.front() / partner;
    if (sum(a, scaled(b, candidate * Monomial{-1})).empty()) return candidate;
  }
  return std::nullopt;
}

const Polynomial& Polynomials::operator()(Term term) {
  return known_.get(term, arithmetic_operands, [&](Term each) {
    Polynomial result = compute(each);
    return result.size() <= most_monomials && std::ranges::all_of(result, is_small) ? result : Polynomial{whole(each)};
  });
}

Polynomial Polynomials::compute(Term term) const {
  if (const auto number = term.number()) return *number == 0 ? Polynomial{} : Polynomial{{*number}};
  const Operands operands = arithmetic_operands(term);
  if (operands.empty()) return {whole(term)};
  const Polynomial& a = known_[operands.front()];
  const Polynomial& b = known_[operands.back()];
  const auto last_as_monomial = [&] { return b.size() == 1 ? b.front() : whole(term.operand(1)); };
  switch (term->op) {
    case Op::Add: return sum(a, b);
    case Op::Subtract: return sum(a, scaled(b, {-1}));
    case Op::Multiply: return a.size() == 1 ? scaled(b, a.front()) : scaled(a, last_as_monomial());
    case Op::Divide: return scaled(a, Monomial{} / last_as_monomial());
    default: return scaled(a, {-1});
  }
}

}  // namespace nnm::solve
