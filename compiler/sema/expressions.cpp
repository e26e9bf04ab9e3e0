#include "compiler/sema/expressions.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins_sonata.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/limits.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/survey.h"
#include "compiler/sema/units.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::Op;
using model::Type;

namespace {

/// In `1 mS/cm^2*m`, the last factor could be metres or a gate.
void check_factor_is_unambiguous(Scope& scope, const ast::Expr& expr, const ast::Name& factor) {
  Context& context = scope.context;
  const Symbol* symbol = factor.text.size() == 1 ? scope.find(factor) : nullptr;
  if (symbol == nullptr) return;
  const std::string_view before =
      context.sources.text({expr.span.file, expr.span.begin + (expr.parenthesised ? 1 : 0), factor.span.begin - 1});
  const std::string_view sign = context.sources.text({expr.span.file, factor.span.begin - 1, factor.span.begin});
  throw Reported(
      context.error(factor.span, "ambiguous-unit", "`{}` here could be the unit or the name declared", factor.text)
          .note(symbol->span, fmt::format("`{}` is declared here", factor.text))
          .help(fmt::format("write `{0} {1} {2}` for the name, or `{0} {1} 1 {2}` for the unit", before, sign,
                            factor.text)));
}

Quantity evaluate_number(Scope& scope, const ast::Expr& expr, const ast::Number& number, bool negated) {
  Context& context = scope.context;
  Measure measure;
  for (const ast::UnitFactor& factor : number.unit) {
    if (&factor != number.unit.data()) check_factor_is_unambiguous(scope, expr, factor.name);
    if (factor.name.text == celsius && (number.unit.size() > 1 || factor.exponent != 1))
      throw Reported(context.error(factor.name.span, "absolute-temperature", "`degC` cannot be part of another unit")
                         .help("a difference of temperature is in `K`"));
    measure = measure * power(unit_measure(factor.name.text), factor.exponent);
  }
  const double value = value_in_si((negated ? "-" : "") + number.digits, measure.spelling);
  if (!std::isfinite(value) || is_extreme(measure))
    throw Reported(context.error(expr.span, "number-too-large", "this number is too large to compute with"));
  if (!number.unit.empty()) {
    if (!is_celsius(measure)) context.remember_spelling(measure.spelling);
    return {context.real(value), measure};
  }
  if (value == 0) return {context.real(value), context.dimensions.unknown()};
  int64_t whole = 0;
  const char* end = number.digits.data() + number.digits.size();
  const auto parsed = std::from_chars(number.digits.data(), end, whole);
  // Beyond 2^53, only an int keeps every digit.
  if (parsed.ptr == end && whole > int64_t{1} << 53) return {context.integer(negated ? -whole : whole)};
  return {context.real(value)};
}

Value evaluate_unary(Scope& scope, const ast::Expr& expr, const ast::Unary& unary) {
  Context& context = scope.context;
  // `-5 degC` is five degrees below freezing, not minus 278 K.
  if (const auto* number = unary.operand->as<ast::Number>();
      number != nullptr && unary.op == ast::UnaryOperator::Negate)
    return evaluate_number(scope, *unary.operand, *number, true);
  const Operand operand = evaluate_operand(scope, *unary.operand);
  if (unary.op == ast::UnaryOperator::Not) return Quantity{context.apply(Op::Not, {as_condition(context, operand)})};
  if (unary.op == ast::UnaryOperator::Plus) return Quantity{operand.expr, operand.measure};
  return negate(context, {operand, expr.span});
}

/// Equality of what is not a number: text, a column of text, or neurons as in `pre != post`.
std::optional<Quantity> compare_others(Context& context, const ast::Binary& binary, const Value& left,
                                       const Value& right) {
  const auto* a = std::get_if<Neurons>(&left);
  const auto* b = std::get_if<Neurons>(&right);
  const bool tests_equal = binary.op == ast::BinaryOperator::Equal;
  if (!tests_equal && binary.op != ast::BinaryOperator::NotEqual) return std::nullopt;
  if (const auto *first = std::get_if<String>(&left), *second = std::get_if<String>(&right); first && second)
    return Quantity{context.model.expressions.boolean((first->text == second->text) == tests_equal)};
  if (const auto same = compare_column(context, left, right, join(binary.left->span, binary.right->span)))
    return tests_equal ? *same : Quantity{context.apply(model::Op::Not, {same->expr})};
  if (a == nullptr || b == nullptr) return std::nullopt;
  if (a->group != b->group) return Quantity{context.model.expressions.boolean(!tests_equal)};
  return combine(context, binary.op, {{indices_of(context, *a)}, binary.left->span},
                 {{indices_of(context, *b)}, binary.right->span});
}

/// A value, and the calls of procedures that it needs, which are to be made only if it is.
struct Branch {
  Operand value;
  model::Block calls;
};

Branch evaluate_branch(Scope& scope, const ast::Expr& expr) {
  Branch branch;
  branch.calls = collect_calls(scope, [&](Scope& inside) { branch.value = evaluate_operand(inside, expr); });
  return branch;
}

Quantity choose_branch(Scope& scope, const Operand& condition, Branch if_true, Branch if_false) {
  Context& context = scope.context;
  Quantity chosen = choose(context, condition, if_true.value, if_false.value);
  if (if_true.calls.empty() && if_false.calls.empty()) return chosen;
  const model::Expr& kind = context.model[chosen.expr];
  if (context.model[condition.expr].rank > 0) {
    for (Branch* branch : {&if_true, &if_false})
      std::ranges::move(branch->calls, std::back_inserter(*scope.place.block));
    return chosen;
  }
  const model::ExprId result = add_local(scope, {"chosen", condition.span}, {kind.type}, kind.rank).expr;
  for (Branch* branch : {&if_true, &if_false}) {
    if (context.model[branch->value.expr].rank != kind.rank)
      throw Reported(context.error(branch->value.span, "wrong-shape",
                                   "a choice that calls a procedure needs the same number of axes on both sides"));
    const Operand plain{{branch->value.expr}, branch->value.span};
    branch->calls.push_back({plain.span, model::Assign{result, as_type(context, plain, kind.type, "")}});
  }
  scope.add(condition.span,
            model::If{as_condition(context, condition), std::move(if_true.calls), std::move(if_false.calls)});
  return {result, chosen.measure};
}

Quantity evaluate_logic(Scope& scope, const ast::Binary& binary) {
  Context& context = scope.context;
  std::optional<Operand> left;
  attempt([&] { left = evaluate_operand(scope, *binary.left); });
  Branch right = evaluate_branch(scope, *binary.right);
  if (!left) throw Reported();
  if (right.calls.empty()) return combine(context, binary.op, *left, right.value);
  const bool is_and = binary.op == ast::BinaryOperator::And;
  right.value = {{as_condition(context, right.value)}, right.value.span};
  const Branch decided{{{context.model.expressions.boolean(!is_and)}, left->span}};
  return is_and ? choose_branch(scope, *left, right, decided) : choose_branch(scope, *left, decided, right);
}

Value evaluate_binary(Scope& scope, const ast::Binary& binary) {
  Context& context = scope.context;
  if (binary.op == ast::BinaryOperator::And || binary.op == ast::BinaryOperator::Or)
    return evaluate_logic(scope, binary);
  std::optional<Value> left;
  attempt([&] { left = evaluate(scope, *binary.left); });
  const Value right = evaluate(scope, *binary.right);
  if (!left) throw Reported();
  if (auto same = compare_others(context, binary, *left, right)) return *same;
  return combine(context, binary.op, as_operand(context, *left, binary.left->span),
                 as_operand(context, right, binary.right->span));
}

bool compares_with_text(const ast::Expr& condition) {
  const auto* binary = condition.as<ast::Binary>();
  return binary != nullptr && (binary->left->as<ast::Text>() != nullptr || binary->right->as<ast::Text>() != nullptr);
}

/// Both sides of a choice between numbers are checked, so that a mistake shows whatever the settings. One that is made
/// by text, or between other things, is part of the model's structure, and its other side need not make sense.
Value evaluate_conditional(Scope& scope, const ast::Conditional& node) {
  Context& context = scope.context;
  const Operand condition = evaluate_operand(scope, *node.condition);
  const auto known = context.model.expressions.constant(condition.expr);
  const bool is_decided = known && context.model[condition.expr].type == Type::Bool;
  const bool starts_with_false = is_decided && *known == 0;
  const ast::Expr& first = starts_with_false ? *node.if_false : *node.if_true;
  if (is_decided && compares_with_text(*node.condition)) return evaluate(scope, first);

  Value value;
  model::Block calls = collect_calls(scope, [&](Scope& inside) { value = evaluate(inside, first); });
  if (is_decided && calls.empty() && !std::holds_alternative<Quantity>(value)) return value;
  Branch one{as_operand(context, value, first.span), std::move(calls)};
  Branch other = evaluate_branch(scope, starts_with_false ? *node.if_true : *node.if_false);
  if (starts_with_false) std::swap(one, other);
  return choose_branch(scope, condition, std::move(one), std::move(other));
}

Value dispatch(Scope& scope, const ast::Expr& expr) {
  if (const auto* node = expr.as<ast::Binary>()) return evaluate_binary(scope, *node);
  if (const auto* node = expr.as<ast::Name>()) return evaluate_name(scope, *node);
  if (const auto* node = expr.as<ast::Number>()) return evaluate_number(scope, expr, *node, false);
  if (const auto* node = expr.as<ast::Text>()) return evaluate_string_literal(scope, *node, expr.span);
  if (const auto* node = expr.as<ast::Unary>()) return evaluate_unary(scope, expr, *node);
  if (const auto* node = expr.as<ast::Conditional>()) return evaluate_conditional(scope, *node);
  if (const auto* node = expr.as<ast::Call>()) return evaluate_call(scope, *node, expr.span);
  if (const auto* node = expr.as<ast::Member>()) return evaluate_member(scope, *node);
  if (const auto* node = expr.as<ast::Index>()) return evaluate_index(scope, *node);
  if (const auto* node = expr.as<ast::Array>()) return evaluate_array(scope, *node, expr.span);
  throw Reported(scope.context.error(expr.span, "wrong-kind", "a slice can only stand between square brackets"));
}

void check_limits(Context& context, Span span, int depth) {
  if (depth > deepest_expression) {
    if (!std::exchange(context.is_too_complex, true))
      context.error(span, "too-complex", "this expands to a chain of more than {} operations", deepest_expression)
          .help("use an array and a reduction, or a loop");
    throw Reported();
  }
  if (!context.expanding.empty() && ++context.expanded_operations > most_expanded_operations) {
    if (context.expanded_operations == most_expanded_operations + 1)
      context.error(context.outermost_call, "too-complex", "this call expands to more than {} operations",
                    most_expanded_operations);
    throw Reported();
  }
  constexpr int most_in_all = 30 * most_expanded_operations;
  const ProcedureFacts& facts = procedure_facts(context);
  if ((!context.expanding.empty() || !facts.open.empty()) && ++context.operations_in_calls > most_in_all) {
    if (context.operations_in_calls == most_in_all + 1)
      context
          .error(context.expanding.empty() ? facts.open.front()->call : context.outermost_call, "too-complex",
                 "the model's calls expand to more than {} operations in all", most_in_all)
          .help("call a function once, on an array or in a loop");
    throw Reported();
  }
}

}  // namespace

Value evaluate(Scope& scope, const ast::Expr& expr) {
  Context& context = scope.context;
  const Nesting nesting(context.depth);
  check_limits(context, expr.span, context.depth);
  Value value = dispatch(scope, expr);
  if (context.survey != nullptr) context.survey->see_expression(scope, expr, value);
  if (const auto* quantity = std::get_if<Quantity>(&value)) {
    if (context.height(quantity->expr) > deepest_expression) check_limits(context, expr.span, deepest_expression + 1);
    if (is_extreme(quantity->measure))
      throw Reported(
          context.error(expr.span, "number-too-large", "the powers in this expression's unit are too large"));
  }
  return value;
}

Operand evaluate_operand(Scope& scope, const ast::Expr& expr) {
  return as_operand(scope.context, evaluate(scope, expr), expr.span);
}

model::ExprId evaluate_condition(Scope& scope, const ast::Expr& expr) {
  const Operand condition = evaluate_operand(scope, expr);
  require_rank(scope.context, condition, 0, "a condition");
  return as_condition(scope.context, condition);
}

}  // namespace nnm::sema
