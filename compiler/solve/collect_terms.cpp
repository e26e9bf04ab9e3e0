#include <algorithm>
#include <memory>
#include <ranges>
#include <tuple>
#include <unordered_set>

#include "compiler/solve/rearrange.h"

namespace nnm::solve {
namespace {

/// Bounds the work at each operation. A longer sum is written out, and becomes one addend.
constexpr size_t most_addends = 24;

struct Sum;

/// `coefficient * core * factor`. The coefficient is a shared constant. The factor, if present, is a sum that has not
/// been written out, since it can take in the coefficient at no cost.
struct Addend {
  Term coefficient;
  Term core;
  std::shared_ptr<const Sum> factor;

  bool is_unscaled() const { return coefficient.is(1) || coefficient.is(-1); }
};

struct Sum {
  Term constant;
  std::vector<Addend> addends;
};

Sum sum_of(Addend addend) { return {addend.core.real(0), {std::move(addend)}}; }
Sum atom(Term term) { return sum_of({term.real(1), term}); }
bool is_reciprocal(Term term) { return term->op == Op::Divide && term.operand(0).is(1); }
Term sign_of(Term term) { return term.real(term.is_negative() ? -1 : 1); }

Sum scaled(Sum sum, Term scale) {
  sum.constant = sum.constant * scale;
  for (Addend& addend : sum.addends) addend.coefficient = addend.coefficient * scale;
  return sum;
}

Sum added(Sum a, const Sum& b) {
  a.constant = a.constant + b.constant;
  a.addends.insert(a.addends.end(), b.addends.begin(), b.addends.end());
  return a;
}

/// With `keep_unscaled`, x + c * x stays as it is: alone it costs the same as (1 + c) * x, and keeps all of a small c.
void merge_like_addends(std::vector<Addend>& addends, bool keep_unscaled) {
  std::vector<Addend> merged;
  for (const Addend& addend : addends) {
    const auto like = std::ranges::find_if(merged, [&](const Addend& other) {
      return other.core == addend.core && !other.factor && !addend.factor &&
             !(keep_unscaled && other.is_unscaled() != addend.is_unscaled());
    });
    if (like == merged.end()) {
      merged.push_back(addend);
    } else {
      like->coefficient = like->coefficient + addend.coefficient;
    }
  }
  std::erase_if(merged, [](const Addend& addend) { return addend.coefficient.is(0); });
  addends = std::move(merged);
}

class Collector {
 public:
  Collector(StepBuilder& builder, std::span<const Term> roots) : builder_(builder) {
    const std::vector<Term> order = reached(roots, [&](Term term) { return operands(term); });
    for (const Term root : roots) ++uses_[root.id()];
    for (const Term term : std::views::reverse(order)) {
      const Op op = term->op;
      const bool saturates = op == Op::Exp || op == Op::Tanh || op == Op::Erf;
      const bool scales = op == Op::Negate || op == Op::Multiply || op == Op::Divide;
      for (const ExprId operand : operands(term)) {
        ++uses_[operand];
        if (saturates || (scales && saturating_arguments_.contains(term.id()))) saturating_arguments_.insert(operand);
      }
    }
  }

  Term operator()(Term root) {
    return written(sums_.get(
        root, [&](Term term) { return operands(term); }, [&](Term term) { return settled(term, collect(term)); }));
  }

 private:
  bool is_coefficient(Term term) {
    const Variation& variation = builder_.variation(term);
    return variation.is_shared_constant() && !variation.fallible;
  }

  /// Whether it must be computed for each element in each step.
  bool is_recurring(Term term) { return builder_.variation(term).by_element && builder_.variation(term).changing; }

  /// Times are large and close together, so they are subtracted before anything scales them.
  bool combines_times(Term term) {
    const auto is_time = [&](Term part) {
      return part->op == Op::Time || (part->operands.empty() && builder_.variation(part).wide);
    };
    return (term->op == Op::Add || term->op == Op::Subtract) && (is_time(term.operand(0)) || is_time(term.operand(1)));
  }

  Operands operands(Term term) {
    return is_coefficient(term) || combines_times(term) ? Operands{} : smooth_operands(term);
  }

  Sum collect(Term term) {
    if (is_coefficient(term)) return {term, {}};
    const Operands parts = operands(term);
    if (parts.empty()) return atom(term);
    const Sum& a = sums_[parts[0]];
    const Sum& b = sums_[parts[parts.size() > 1 ? 1 : 0]];
    switch (term->op) {
      case Op::Add: return added(a, b);
      case Op::Subtract: return added(a, scaled(b, term.real(-1)));
      case Op::Negate: return scaled(a, term.real(-1));
      case Op::Multiply: return parts[0] == parts[1] ? atom(written(a) * written(a)) : product(a, b);
      case Op::MultiplyAdd: return added(product(a, b), sums_[parts[2]]);
      case Op::Divide:
        // exp((v - threshold) / width) has a limit at a width of 0, which v / width - threshold / width would lose.
        if (saturating_arguments_.contains(term.id()) && !term.operand(1).number() && !a.addends.empty())
          return product(atom(written(a)), reciprocal(b));
        return product(a, reciprocal(b));
      default: return atom(with_operands(term, parts, [&](Term part) { return written(sums_[part.id()]); }));
    }
  }

  /// What has several users is computed once, unless each can take it in for nothing.
  Sum settled(Term term, Sum sum) {
    if (sum.addends.size() > most_addends) return atom(written(sum));
    if (uses_[term.id()] < 2) return sum;
    merge_like_addends(sum.addends, false);
    return sum.addends.size() > 1 ? atom(written(sum)) : without_factors(std::move(sum));
  }

  Term times(Term a, Term b) {
    if (is_reciprocal(b) && is_recurring(b)) return a / b.operand(1);
    if (is_reciprocal(a) && is_recurring(a)) return b / a.operand(1);
    return a * b;
  }

  /// The same value with only a sign outside its core.
  Addend absorbed(const Addend& addend) {
    const Term magnitude = addend.coefficient.magnitude();
    const Term core = times(addend.factor ? written(scaled(*addend.factor, magnitude)) : magnitude, addend.core);
    return {sign_of(addend.coefficient) * sign_of(core), core.magnitude()};
  }

  Sum without_factors(Sum sum) {
    for (Addend& addend : sum.addends)
      if (addend.factor) addend = absorbed(addend);
    return sum;
  }

  Addend as_addend(const Sum& sum) {
    const Term one = sum.constant.real(1);
    if (!sum.constant.is(0)) return {one, one, std::make_shared<Sum>(without_factors(sum))};
    return sum.addends.size() == 1 ? sum.addends.front() : Addend{one, written(sum)};
  }

  Sum product(const Sum& a, const Sum& b) {
    if (a.addends.empty()) return scaled(b, a.constant);
    if (b.addends.empty()) return scaled(a, b.constant);
    const Addend x = as_addend(a);
    Addend y = as_addend(b);
    // Taking the scales out of several factors could leave a product too small or large for 32 bits.
    if ((x.factor && y.factor) || (!x.is_unscaled() && !y.is_unscaled())) y = absorbed(y);
    return sum_of({x.coefficient * y.coefficient, times(x.core, y.core), x.factor ? x.factor : y.factor});
  }

  Sum reciprocal(const Sum& sum) {
    if (sum.addends.empty()) return {1 / sum.constant, {}};
    Addend divisor = as_addend(sum);
    if (divisor.factor) divisor = absorbed(divisor);
    return sum_of({1 / divisor.coefficient, is_reciprocal(divisor.core) ? divisor.core.operand(1) : 1 / divisor.core});
  }

  /// Writes c * x - c * y as c * (x - y), which costs no more and is exact where they are equal.
  void factor_coefficients(std::vector<Addend>& addends) {
    std::vector<Addend> factored;
    for (const Addend& addend : addends) {
      const auto same = std::ranges::find_if(factored, [&](const Addend& other) {
        return !addend.is_unscaled() && other.coefficient.magnitude() == addend.coefficient.magnitude() &&
               is_recurring(other.core) == is_recurring(addend.core);
      });
      if (same == factored.end()) {
        factored.push_back(addend);
      } else {
        same->core = same->core + sign_of(same->coefficient) * sign_of(addend.coefficient) * addend.core;
      }
    }
    addends = std::move(factored);
  }

  /// A chain of sums, each of which can later be fused with a product. It starts with what is computed least often.
  Term written(Sum sum) {
    sum = without_factors(std::move(sum));
    auto& addends = sum.addends;
    const auto recurs = [&](const Addend& addend) { return is_recurring(addend.core); };
    const bool has_start = !sum.constant.is(0) || !std::ranges::all_of(addends, recurs);
    merge_like_addends(addends, !has_start);
    factor_coefficients(addends);
    // An update names its state first; adding that last rounds the small terms least.
    std::ranges::reverse(addends);
    std::ranges::stable_sort(addends, {}, [&](const Addend& addend) {
      const bool needs_product = !addend.is_unscaled() || addend.core->op == Op::Multiply;
      return std::tuple(recurs(addend), builder_.variation(addend.core).by_element, !has_start && needs_product);
    });
    Term total = sum.constant;
    for (const Addend& addend : addends) total = total + times(addend.coefficient, addend.core);
    return total;
  }

  StepBuilder& builder_;
  std::unordered_map<ExprId, size_t> uses_;
  std::unordered_set<ExprId> saturating_arguments_;
  Memo<Sum> sums_;
};

}  // namespace

void collect_terms(StepBuilder& builder, std::span<Term> roots) {
  Collector collect(builder, roots);
  for (Term& root : roots)
    if (root->type == model::Type::Real) root = collect(root);
}

}  // namespace nnm::solve
