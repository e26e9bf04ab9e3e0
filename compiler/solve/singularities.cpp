// Finds products in which exp(x) - 1 is on one side of the fraction bar and factors of x are on the other.
#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/solve/polynomial.h"
#include "compiler/solve/solve.h"

namespace nnm::solve {
namespace {

/// Bounds the work at each product. Parts beyond it stay whole.
constexpr int most_splits = 48;

bool is_product(Term term) {
  return term->type == model::Type::Real &&
         (term->op == Op::Multiply || term->op == Op::Divide || term->op == Op::Negate);
}

bool is_sum(Term term) { return term->type == model::Type::Real && (term->op == Op::Add || term->op == Op::Subtract); }

/// A product as a number, the factors above the bar and the factors below it.
struct Fraction {
  double number = 1;
  std::vector<Term> above, below;

  std::vector<Term>& side(bool is_above) { return is_above ? above : below; }

  void include(Term product, bool is_above) {
    std::vector<std::pair<Term, bool>> pending{{product, is_above}};
    for (int splits = 0; !pending.empty();) {
      const auto [term, up] = pending.back();
      pending.pop_back();
      if (const auto value = term.number()) {
        number = up ? number * *value : number / *value;
      } else if (!is_product(term) || ++splits > most_splits) {
        side(up).push_back(term);
      } else {
        if (term->op == Op::Negate) number = -number;
        if (term->op != Op::Negate) pending.emplace_back(term.operand(1), up == (term->op == Op::Multiply));
        pending.emplace_back(term.operand(0), up);
      }
    }
  }

  /// The factors below come first, as they are the more often constant.
  Term term(model::Expressions& pool) const {
    Term divisor(pool, pool.real(1));
    std::vector<Term> kept = above;
    for (const Term factor : below) {
      if (const auto same = std::ranges::find(kept, factor); same != kept.end()) {
        kept.erase(same);
      } else {
        divisor = divisor * factor;
      }
    }
    Term result = number / divisor;
    for (const Term factor : kept) result = result * factor;
    return result;
  }
};

/// `scale * (exp(argument) - 1)`.
struct Vanishing {
  Monomial scale;
  Term argument;
};

class Remover {
 public:
  explicit Remover(const model::Model& model) : model_(model) {}

  Term operator()(Term term) {
    if (!is_product(term) || !has_exponential(term)) return term;
    Fraction fraction;
    fraction.include(term, true);
    int changes = 0;
    while (changes < most_splits && (pair_one(fraction, false) || pair_one(fraction, true) || invert_exprel(fraction)))
      ++changes;
    if (changes == 0) return term;
    const Term result = fraction.term(term.pool());
    return result->rank == term->rank ? result : term;
  }

 private:
  bool has_exponential(Term root) {
    const auto descend = [](Term term) { return is_product(term) || is_sum(term) ? all_operands(term) : Operands{}; };
    return has_exponential_.get(root, descend, [&](Term term) {
      return term->op == Op::Exp || term->op == Op::Expm1 || term->op == Op::Exprel ||
             std::ranges::any_of(descend(term), [&](ExprId operand) { return has_exponential_[operand]; });
    });
  }

  std::optional<Vanishing> as_vanishing(Term factor) {
    if (factor->op == Op::Expm1) return Vanishing{{}, factor.operand(0)};
    if (!is_sum(factor) || !has_exponential(factor)) return std::nullopt;
    const Polynomial& sum = polynomials_(factor);
    if (sum.size() != 2) return std::nullopt;
    for (size_t k = 0; k < 2; ++k) {
      const Monomial quotient = sum[k] / sum[1 - k];
      if (!nearly_equal(quotient.number, -1) || quotient.powers.size() != 1) continue;
      const Term base(factor.pool(), quotient.powers.front().base);
      if (base->op == Op::Exp && quotient.powers.front().exponent == 1)
        return Vanishing{sum[1 - k] * Monomial{-1}, base.operand(0)};
    }
    return std::nullopt;
  }

  /// What `factor` is as a multiple of `wanted`, if the two are zero together.
  std::optional<Monomial> multiple_of(Term factor, Term wanted) {
    const Polynomial& form = polynomials_(wanted);
    const auto multiple = ratio(polynomials_(factor), form);
    return multiple && (form.size() > 1 || multiple->powers.empty()) ? multiple : std::nullopt;
  }

  /// The time since a spike is infinite before the first, and so cannot be taken out of an exponential.
  bool may_be_infinite(Term factor) {
    for (const Monomial& monomial : polynomials_(factor))
      for (const auto& power : monomial.powers)
        if (model_[power.base].op == Op::Own && model_[model_[power.base].variable()].is_time) return true;
    return false;
  }

  /// Divides one side of `fraction` by `x`. Gives nothing unless that cancels a factor.
  std::optional<Fraction> cancel(Fraction fraction, bool above, Term x) {
    Fraction parts;
    parts.include(x, true);
    bool cancelled = false;
    for (const Term wanted : parts.above) {
      std::vector<Term>& side = fraction.side(above);
      std::optional<Monomial> multiple;
      const auto match = std::ranges::find_if(side, [&](Term factor) {
        multiple = multiple_of(factor, wanted);
        return multiple.has_value();
      });
      if (multiple) {
        side.erase(match);
        fraction.include(multiple->term(x.pool()), above);
        cancelled = true;
      } else if (may_be_infinite(wanted)) {
        return std::nullopt;
      } else {
        fraction.include(wanted, !above);
      }
    }
    for (const Term divisor : parts.below) fraction.include(divisor, above);
    fraction.include(x.real(parts.number), !above);
    return cancelled ? std::optional(std::move(fraction)) : std::nullopt;
  }

  /// Uses exp(x) - 1 = x * exprel(x) on one factor.
  bool pair_one(Fraction& fraction, bool above) {
    for (size_t k = 0; k < fraction.side(above).size(); ++k) {
      const auto vanishing = as_vanishing(fraction.side(above)[k]);
      if (!vanishing) continue;
      Fraction rest = fraction;
      rest.side(above)[k] = call(Op::Exprel, vanishing->argument);
      auto reduced = cancel(std::move(rest), !above, vanishing->argument);
      if (!reduced) continue;
      fraction = std::move(*reduced);
      fraction.include(vanishing->scale.term(vanishing->argument.pool()), above);
      return true;
    }
    return false;
  }

  static bool invert_exprel(Fraction& fraction) {
    const auto found = std::ranges::find_if(fraction.below, [](Term factor) { return factor->op == Op::Exprel; });
    if (found == fraction.below.end()) return false;
    fraction.above.push_back(bernoulli(found->operand(0)));
    fraction.below.erase(found);
    return true;
  }

  const model::Model& model_;
  Polynomials polynomials_;
  Memo<bool> has_exponential_;
};

}  // namespace

void remove_singularities(model::Model& model) {
  Remover remover(model);
  Rewriter rewrite(all_operands, [&](Term /*original*/, Term rebuilt) { return remover(rebuilt); });
  model::for_each_expression(model, [&](ExprId& root) { root = rewrite(Term(model.expressions, root)).id(); });
}

}  // namespace nnm::solve
