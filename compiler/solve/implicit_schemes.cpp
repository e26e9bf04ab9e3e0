#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/solve/schemes.h"

namespace nnm::solve {
namespace {

constexpr int most_iterations = 30;
/// Relative sizes of a correction. Convergence is quadratic, so after one below the first the error is near rounding,
/// and 32-bit arithmetic can reach it too. If the last is above the second, the iteration has failed.
constexpr double settled = 1e-6;
constexpr double acceptable = 1e-3;

struct Row {
  std::map<size_t, Term> entries;
  Term right;
};

/// Gaussian elimination on the diagonal, which is near 1 or above it. The shortest row goes first, to limit fill.
std::vector<Term> solve_rows(const Part& part, model::Block& block, std::vector<Row> rows) {
  const Term zero = part.builder.dt().real(0);
  Members remaining(rows.size());
  std::iota(remaining.begin(), remaining.end(), 0);
  Members order;
  while (!remaining.empty()) {
    const size_t pivot = std::ranges::min(remaining, {}, [&](size_t i) { return rows[i].entries.size(); });
    std::erase(remaining, pivot);
    order.push_back(pivot);
    Row& source = rows[pivot];
    const Term inverse = 1 / source.entries.extract(pivot).mapped();
    for (auto& [column, entry] : source.entries) entry = entry * inverse;
    source.right = source.right * inverse;
    for (const size_t i : remaining) {
      const auto eliminated = rows[i].entries.extract(pivot);
      if (!eliminated) continue;
      for (const auto& [column, entry] : source.entries) {
        Term& target = rows[i].entries.try_emplace(column, zero).first->second;
        target = target - eliminated.mapped() * entry;
      }
      rows[i].right = rows[i].right - eliminated.mapped() * source.right;
    }
  }
  std::vector<Term> solution(rows.size(), zero);
  std::ranges::reverse(order);
  for (const size_t i : order) {
    Term value = rows[i].right;
    for (const auto& [column, entry] : rows[i].entries) value = value - entry * solution[column];
    solution[i] = part.builder.let(block, part.state(i).name + ".correction", value);
  }
  return solution;
}

class ImplicitStepper {
 public:
  ImplicitStepper(const Part& part, double weight)
      : part_(part), builder_(part.builder), forms_(*part.system.forms), dt_(builder_.dt()), weight_(weight) {
    Rewriter start = part.system.stage(0);
    for (size_t i = 0; i < part.size(); ++i) {
      const State& state = part.state(i);
      const bool is_seen_held = state.held && !state.readers.empty();
      derivatives_.push_back(is_seen_held ? select(*state.held, dt_.real(0), part.derivatives[i])
                                          : part.derivatives[i]);
      first_slopes_.push_back(start(derivatives_.back()));
    }
  }

  std::vector<Term> run() {
    if (!std::ranges::all_of(derivatives_, [&](Term derivative) { return forms_.shape(derivative).linear; }))
      return iterate();
    std::vector<Term> next = part_.system.values();
    const std::vector<Term> changes = corrections(builder_.block(Phase::Advance), next);
    for (size_t i = 0; i < next.size(); ++i) next[i] = next[i] + changes[i];
    return next;
  }

 private:
  /// One step of Newton's method from `guess`.
  std::vector<Term> corrections(model::Block& block, const std::vector<Term>& guess) {
    Rewriter end = part_.system.stage(1, guess);
    std::vector<Row> rows;
    for (size_t i = 0; i < part_.size(); ++i) {
      const Term last = end(derivatives_[i]);
      const Term slope = last == first_slopes_[i] ? last : weight_ * last + (1 - weight_) * first_slopes_[i];
      const Term x = part_.state(i).value;
      Row row{{{i, dt_.real(1)}}, guess[i] == x ? dt_ * slope : dt_ * slope + (x - guess[i])};
      for (const size_t j : forms_.mentioned(derivatives_[i]))
        row.entries.insert_or_assign(j, (i == j ? 1 : 0) - weight_ * dt_ * end(forms_.slope(derivatives_[i], j)));
      rows.push_back(std::move(row));
    }
    return solve_rows(part_, block, std::move(rows));
  }

  std::vector<Term> iterate() {
    auto& pool = dt_.pool();
    std::vector<Term> guess;
    for (size_t i = 0; i < part_.size(); ++i) {
      const std::string& name = part_.state(i).name;
      guess.push_back(builder_.let(name + ".guess", part_.state(i).value));
      first_slopes_[i] = builder_.let(name + ".slope", first_slopes_[i]);
    }
    const Term is_settled = builder_.let("is_settled", Term(pool, pool.boolean(false)));
    const Term is_acceptable = builder_.let("is_acceptable", is_settled);

    model::Block body;
    const std::vector<Term> changes = corrections(body, guess);
    for (size_t i = 0; i < part_.size(); ++i) builder_.assign(body, guess[i], guess[i] + changes[i]);
    const auto all_within = [&](double tolerance) {
      Term all(pool, pool.boolean(true));
      for (size_t i = 0; i < part_.size(); ++i) {
        const Term scale = call(Op::Abs, part_.state(i).value) + call(Op::Abs, guess[i]);
        all = call(Op::And, all, call(Op::LessEqual, call(Op::Abs, changes[i]), tolerance * scale));
      }
      return all;
    };
    builder_.assign(body, is_settled, all_within(settled));
    builder_.assign(body, is_acceptable, all_within(acceptable));
    builder_.repeat(Phase::Advance, most_iterations, call(Op::Not, is_settled), std::move(body));
    builder_.block(Phase::Advance)
        .push_back(builder_.statement(model::If{call(Op::Not, is_acceptable).id(), explicit_step(guess), {}}));
    return guess;
  }

  /// For when the implicit equations have no solution, as in the upswing of an exponential spike: an Euler step, damped
  /// wherever a variable decays by itself.
  model::Block explicit_step(const std::vector<Term>& targets) {
    Rewriter start = part_.system.stage(0);
    model::Block block;
    for (size_t i = 0; i < part_.size(); ++i) {
      const Term decay = call(Op::Min, dt_ * start(forms_.slope(derivatives_[i], i)), dt_.real(0));
      builder_.assign(block, targets[i], part_.state(i).value + dt_ * first_slopes_[i] * call(Op::Exprel, decay));
    }
    return block;
  }

  const Part& part_;
  StepBuilder& builder_;
  LinearForms& forms_;
  Term dt_;
  double weight_;
  std::vector<Term> derivatives_;
  std::vector<Term> first_slopes_;
};

}  // namespace

std::vector<Term> implicit_step(const Part& part, double weight) { return ImplicitStepper(part, weight).run(); }

}  // namespace nnm::solve
