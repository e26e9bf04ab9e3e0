// Linear equations, solved as formulas.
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
    for (size_t column = row + 1; column < count; ++column)
      rest = formulas.subtract(rest, formulas.multiply(rows[row].slopes[column], solution[column]));
    solution[row] = formulas.divide(rest, rows[row].slopes[row]);
  }
  return solution;
}

}  // namespace nnm::nmodl
