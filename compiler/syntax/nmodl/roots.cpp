// Equations, solved as formulas.
#include <algorithm>
#include <cmath>

#include "compiler/syntax/nmodl/formula.h"

namespace nnm::nmodl {
namespace {

template <class Combine>
LinearForm each_part(const LinearForm& a, const LinearForm& b, Combine combine) {
  LinearForm result{combine(a.constant, b.constant)};
  for (size_t k = 0; k < a.slopes.size(); ++k) result.slopes.push_back(combine(a.slopes[k], b.slopes[k]));
  return result;
}

/// Null if the unknown is under anything but arithmetic.
Formula derivative(Formulas& formulas, Formula value, Formula unknown) {
  const Formula zero = formulas.number(0);
  std::map<Formula, Formula> slopes{{unknown, formulas.number(1)}};
  const auto slope_of = [&](Formula part) { return slopes.contains(part) ? slopes.at(part) : zero; };
  for (const Formula node : reachable({&value, 1})) {
    if (std::ranges::none_of(node->operands, [&](Formula part) { return slopes.contains(part); })) continue;
    const std::string sign = node->kind == Node::Kind::Operator ? node->text : "";
    const Formula a = node->operands.front(), b = node->operands.back(), da = slope_of(a), db = slope_of(b);
    if (sign == "+" || sign == "-")
      slopes[node] = node->operands.size() == 1 ? formulas.apply(sign, {da}) : formulas.apply(sign, {da, db});
    else if (sign == "*")
      slopes[node] = formulas.add(formulas.multiply(da, b), formulas.multiply(a, db));
    else if (sign == "/")
      slopes[node] = formulas.divide(formulas.subtract(da, formulas.multiply(node, db)), b);
    else if (sign == "^" && db == zero)
      slopes[node] = formulas.multiply(
          formulas.multiply(b, formulas.apply("^", {a, formulas.subtract(b, formulas.number(1))})), da);
    else
      return nullptr;
  }
  return slope_of(value);
}

/// Whether no value is still moving.
Formula is_settled(Formulas& formulas, std::span<const Formula> values, std::span<const Formula> changes) {
  constexpr double tolerance = 1e-6;
  Formula all = nullptr;
  for (size_t k = 0; k < values.size(); ++k) {
    const Formula bound = formulas.multiply(formulas.number(tolerance), formulas.builtin("abs", {values[k]}));
    const Formula holds = formulas.apply("<=", {formulas.builtin("abs", {changes[k]}), bound});
    all = all == nullptr ? holds : formulas.apply("and", {all, holds});
  }
  return all;
}

}  // namespace

std::optional<LinearForm> linear_form(Formulas& formulas, Formula value, std::span<const Formula> unknowns) {
  const std::vector<Formula> zeros(unknowns.size(), formulas.number(0));
  std::map<Formula, LinearForm> forms;  // Only of what mentions an unknown.
  for (size_t k = 0; k < unknowns.size(); ++k)
    (forms[unknowns[k]] = {formulas.number(0), zeros}).slopes[k] = formulas.number(1);
  const auto varies = [&](Formula part) { return forms.contains(part); };
  const auto form_of = [&](Formula part) { return varies(part) ? forms.at(part) : LinearForm{part, zeros}; };
  for (const Formula node : reachable({&value, 1})) {
    if (std::ranges::none_of(node->operands, varies)) continue;
    const std::string sign = node->kind == Node::Kind::Operator ? node->text : "";
    const Formula first = node->operands.front(), last = node->operands.back();
    const bool is_sum = sign == "+" || sign == "-";
    const bool is_scaled = (sign == "*" && varies(first) != varies(last)) || (sign == "/" && !varies(last));
    if (!is_sum && !is_scaled && !(sign == "if" && !varies(first))) return std::nullopt;
    forms[node] =
        each_part(form_of(sign == "if" ? node->operands[1] : first), form_of(last), [&](Formula a, Formula b) {
          if (sign == "if") return formulas.apply(sign, {first, a, b});
          if (node->operands.size() == 1) return formulas.apply(sign, {a});
          return formulas.apply(sign, {is_sum || varies(first) ? a : first, is_sum || varies(last) ? b : last});
        });
  }
  return form_of(value);
}

std::optional<std::vector<Formula>> solve_linear(Formulas& formulas, std::vector<LinearForm> rows) {
  const size_t count = rows.size();
  for (size_t column = 0; column < count; ++column) {
    const auto pivot = std::ranges::max_element(std::span(rows).subspan(column), {}, [&](const LinearForm& row) {
      return std::isfinite(row.slopes[column]->sample) ? std::abs(row.slopes[column]->sample) : 0;
    });
    if (pivot->slopes[column]->sample == 0) return std::nullopt;
    std::swap(rows[column], *pivot);
    for (LinearForm& row : std::span(rows).subspan(column + 1)) {
      const Formula factor = formulas.divide(row.slopes[column], rows[column].slopes[column]);
      row = each_part(row, rows[column], [&](Formula own, Formula pivots) {
        return formulas.subtract(own, formulas.multiply(factor, pivots));
      });
      row.slopes[column] = formulas.number(0);
    }
  }
  std::vector<Formula> solution(count);
  for (size_t row = count; row-- > 0;) {
    Formula rest = formulas.apply("-", {rows[row].constant});
    // The deepest term goes last, which keeps the chain short.
    for (size_t column = count - 1; column > row; --column)
      rest = formulas.subtract(rest, formulas.multiply(rows[row].slopes[column], solution[column]));
    solution[row] = formulas.divide(rest, rows[row].slopes[row]);
  }
  return solution;
}

std::optional<std::vector<Formula>> solve_by_newton(Formulas& formulas, std::span<const Formula> residuals,
                                                    std::span<const Formula> unknowns, std::vector<Formula> guess) {
  constexpr int most_steps = 30, spare_steps = 4, deepest = 900;
  constexpr size_t most_formulas = 100'000;
  std::vector<LinearForm> tangents;
  for (const Formula residual : residuals) {
    LinearForm& row = tangents.emplace_back(LinearForm{residual});
    for (const Formula unknown : unknowns) row.slopes.push_back(derivative(formulas, residual, unknown));
    if (std::ranges::count(row.slopes, nullptr) > 0) return std::nullopt;
  }
  for (int step = 0, settled_steps = 0; step < most_steps && formulas.size() < most_formulas; ++step) {
    std::map<Formula, Formula> here;
    for (size_t k = 0; k < unknowns.size(); ++k) here[unknowns[k]] = guess[k];
    std::vector<LinearForm> rows = tangents;
    for (LinearForm& row : rows)
      row = each_part(row, row, [&](Formula part, Formula /*same*/) { return formulas.substitute(part, here); });
    const auto changes = solve_linear(formulas, std::move(rows));
    if (!changes) return std::nullopt;
    for (size_t k = 0; k < guess.size(); ++k)
      suggest_name(guess[k] = formulas.add(guess[k], (*changes)[k]), "guess", true);
    const Formula settled = is_settled(formulas, guess, *changes);
    if (settled->depth > deepest) break;
    if (settled->sample == 0 || ++settled_steps <= spare_steps) continue;
    suggest_name(settled, "is_settled", true);
    const Formula invalid = formulas.builtin("sqrt", {formulas.number(-1)});
    for (Formula& value : guess) value = formulas.apply("if", {settled, value, invalid});
    return guess;
  }
  return std::nullopt;
}

}  // namespace nnm::nmodl
