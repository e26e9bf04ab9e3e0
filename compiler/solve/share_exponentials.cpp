#include <algorithm>
#include <cmath>
#include <tuple>

#include "compiler/solve/polynomial.h"
#include "compiler/solve/rearrange.h"

namespace nnm::solve {
namespace {

/// The n-th power of a value has n times its error and that of the products, so this keeps within about 20 ULP.
constexpr int highest_power = 12;
/// The shared exponential may be this root of the shallowest one that it serves.
constexpr int deepest_root = 4;
/// A power stays within e^10 of the value that it stands for, of the e^88 that 32 bits can hold.
constexpr double largest_offset = 10;
/// How many exponentials of the next steeper slopes are tried for each base.
constexpr size_t most_candidates = 32;

/// An exponential whose argument is `varying + offset`.
struct Exponential {
  Term term;
  Polynomial varying;
  double offset = 0;
  uint64_t family = 0;  ///< Equal for arguments that can be in proportion.
  double steepness = 0;
};

/// exp(offset) * base^exponent.
struct Power {
  Term base;
  int exponent;
  double offset;

  Power reciprocal() const { return {base, -exponent, -offset}; }

  Term term() const {
    Term product = base.real(1);
    Term square = base;
    for (int rest = std::abs(exponent); rest > 0; rest /= 2, square = square * square)
      if (rest % 2 == 1) product = product * square;
    return exponent > 0 ? std::exp(offset) * product : std::exp(offset) / product;
  }
};

using Powers = std::unordered_map<ExprId, Power>;

std::vector<Exponential> find_exponentials(StepBuilder& builder, std::span<const Term> roots) {
  Polynomials polynomials;
  std::vector<Exponential> found;
  for (const Term term : reached(roots, smooth_operands)) {
    if (term->op != Op::Exp || !builder.variation(term).changing) continue;
    Exponential exponential{term};
    for (const Monomial& monomial : polynomials(term.operand(0))) {
      if (monomial.powers.empty()) {
        exponential.offset = monomial.number;
        continue;
      }
      exponential.varying.push_back(monomial);
      exponential.steepness = std::max(exponential.steepness, std::abs(monomial.number));
      for (const auto& power : monomial.powers) exponential.family += static_cast<uint64_t>(power.base);
    }
    found.push_back(std::move(exponential));
  }
  std::ranges::stable_sort(found, {}, [](const Exponential& each) { return std::tuple(each.family, each.steepness); });
  return found;
}

/// Those of the candidates, and the first among them, that are powers of the first's `root`-th root.
Powers powers_of_root(std::span<const Exponential> candidates, int root, const Powers& taken) {
  const Exponential& first = candidates.front();
  std::vector<std::tuple<ExprId, int, double>> members;
  int balance = 0;
  for (const Exponential& candidate : candidates) {
    if (candidate.family != first.family) break;
    const auto multiple = ratio(candidate.varying, first.varying);
    if (!multiple || !multiple->powers.empty() || taken.contains(candidate.term.id())) continue;
    const double exponent = std::round(multiple->number * root);
    const double offset = candidate.offset - exponent / root * first.offset;
    if (!nearly_equal(multiple->number * root, exponent) || std::abs(exponent) > highest_power ||
        std::abs(offset) > largest_offset)
      continue;
    members.emplace_back(candidate.term.id(), static_cast<int>(exponent), offset);
    balance += exponent > 0 ? 1 : -1;
  }
  if (members.size() < 2) return {};
  // A negative power costs a division, so the base takes the sign of the majority.
  const int sign = balance < 0 ? -1 : 1;
  const Term base = call(Op::Exp, (static_cast<double>(sign) / root) * first.term.operand(0));
  Powers powers;
  for (const auto& [id, exponent, offset] : members) powers.emplace(id, Power{base, sign * exponent, offset});
  return powers;
}

Powers choose_powers(std::span<const Exponential> exponentials) {
  Powers chosen;
  for (size_t k = 0; k < exponentials.size(); ++k) {
    if (chosen.contains(exponentials[k].term.id())) continue;
    const auto candidates = exponentials.subspan(k, std::min(most_candidates, exponentials.size() - k));
    Powers best;
    for (int root = 1; root <= deepest_root; ++root)
      if (Powers powers = powers_of_root(candidates, root, chosen); powers.size() > best.size())
        best = std::move(powers);
    chosen.merge(best);
  }
  return chosen;
}

/// x / (exp(x) - 1) from exp(-x), with no more divisions. It is B(-x) - x below zero and B(-x) * exp(-x) above, as each
/// of these fails far out on the other side.
Term bernoulli_from_reciprocal(Term x, Term exp_minus_x) {
  return call(Op::Bernoulli, -x, exp_minus_x) * call(Op::Min, exp_minus_x, x.real(1)) + call(Op::Max, -x, x.real(0));
}

}  // namespace

void share_exponentials(StepBuilder& builder, std::span<Term> roots) {
  const Powers powers = choose_powers(find_exponentials(builder, roots));
  if (powers.empty()) return;
  Rewriter rewrite(smooth_operands, [&](Term original, Term rebuilt) {
    const bool is_bernoulli = original->op == Op::Bernoulli;
    const auto found = powers.find(is_bernoulli ? original->operands[1] : original.id());
    if (found == powers.end()) return rebuilt;
    const Power& power = found->second;
    if (!is_bernoulli) return power.term();
    return power.exponent > 0 ? rebuilt : bernoulli_from_reciprocal(rebuilt.operand(0), power.reciprocal().term());
  });
  for (Term& root : roots) root = rewrite(root);
}

}  // namespace nnm::solve
