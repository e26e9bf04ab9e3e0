#include "compiler/sema/quantities.h"

#include <algorithm>
#include <cmath>

#include "compiler/sema/units.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;

namespace {

bool is_whole_constant(const Context& context, ExprId expr) {
  const auto value = context.model.expressions.constant(expr);
  return value && *value == std::floor(*value) && std::abs(*value) <= 0x1p53;
}

constexpr int bits_of_count = 31, bits_of_int = 63;

/// How many bits an int can need, or nothing if it comes from one that the model declared.
std::optional<int> implied_bits(Context& context, ExprId id, int depth = 0) {
  constexpr int deepest = 6;
  const model::Expr& expr = context.model[id];
  const auto& implied = context.whole_bits;
  switch (expr.op) {
    case Op::Constant: {
      const double size = std::abs(static_cast<double>(expr.id));
      return size > 0x1p53 ? std::nullopt : std::optional(std::ilogb(size + 1) + 1);
    }
    case Op::Read: return implied.contains(expr.variable()) ? std::optional(implied.at(expr.variable())) : std::nullopt;
    case Op::Own:
      return context.model[expr.variable()].role == model::Variable::Role::Internal ? std::optional(bits_of_count)
                                                                                    : std::nullopt;
    case Op::Convert: return 1;
    case Op::Over:
    case Op::Subscript: return implied_bits(context, expr.operands[0], depth);
    default: break;
  }
  if (!model::is_elementwise(expr.op) || expr.op >= Op::Whole) return bits_of_count;
  if (depth == deepest) return bits_of_int;
  int bits = 0;
  for (const ExprId operand : expr.operands) {
    if (context.model[operand].type != Type::Int) continue;
    const auto part = implied_bits(context, operand, depth + 1);
    if (!part) return std::nullopt;
    bits = expr.op == Op::Multiply ? bits + *part : std::max(bits, *part);
  }
  return bits;
}

std::string advice_for(Context& context, const Operand& operand, const Measure& wanted) {
  const Dimension has = context.dimensions.settle(operand.measure.dimension);
  const Dimension needs = context.dimensions.settle(wanted.dimension);
  const Dimension missing = multiply(needs, has, -1);
  const std::string_view text = context.sources.text(operand.span);
  const bool is_short = context.quote(operand.span).starts_with('`');
  const std::string example(is_short ? text : "...");
  const bool needs_brackets = example.find_first_of("+-.", 1) != std::string::npos && !example.starts_with('(');
  const std::string enclosed = needs_brackets ? "(" + example + ")" : example;
  const std::string unit = context.unit_now(wanted).name;
  if (has.empty() && context.model.expressions.constant(operand.expr) && !unit.starts_with('1') &&
      text.find_first_not_of("-0123456789.eE") == std::string_view::npos)
    return fmt::format("give it a unit, as in `{} {}`", example, unit);
  if (missing == Dimension{{second, -1}} && !(needs.empty() && context.model.expressions.constant(operand.expr)))
    return fmt::format("divide by a time, as in `{} / tau`", enclosed);
  if (missing == Dimension{{second, 1}}) return "multiply by a time";
  if (needs.empty())
    return fmt::format("divide by a unit to get a plain number, as in `{} / 1 {}`", enclosed,
                       context.unit_now(operand.measure).name);
  return {};
}

}  // namespace

Operand as_operand(Context& context, const Value& value, Span span) {
  if (const auto* quantity = std::get_if<Quantity>(&value)) return {*quantity, span};
  Diagnostic& error =
      context.error(span, "wrong-kind", "a number is needed here, but {} is {}", context.quote(span), kind_of(value));
  if (std::holds_alternative<Function>(value) || std::holds_alternative<const Builtin*>(value))
    error.help("call it, with its arguments in parentheses");
  if (std::holds_alternative<Neurons>(value)) error.help("name one of their variables, or count them with `size`");
  if (std::holds_alternative<Spikes>(value)) error.help("read its `times` or `indices`, or the neurons' `spike_count`");
  throw Reported(error);
}

std::string describe(const Context& context, const Measure& measure) {
  const std::string name = context.unit_now(measure).name;
  return name.empty() ? "no unit" : "unit " + name;
}

void require_measure(Context& context, const Operand& operand, const Need& need) {
  if (context.dimensions.unify(operand.measure.dimension, need.measure.dimension)) return;
  const std::string wanted = describe(context, need.measure);
  Diagnostic& error = context.error(operand.span, "unit-mismatch", "{} needs {}, but {} has {}", need.subject,
                                    wanted == "no unit" ? "a plain number" : wanted, context.quote(operand.span),
                                    describe(context, operand.measure));
  if (need.declared && *need.declared != Span{})
    error.note(*need.declared, fmt::format("{} is declared here", context.quote(*need.declared)));
  throw Reported(error.help(advice_for(context, operand, need.measure)));
}

void require_rate(Context& context, const Operand& operand) {
  require_measure(context, operand, {"a rate", {power(context.time(operand.span), -1).dimension, {{"Hz", 1}}}});
  if (known_value(context, operand.expr).value_or(0) < 0)
    throw Reported(context.error(operand.span, "bad-rate", "a rate cannot be negative"));
}

void require_rank(Context& context, const Operand& operand, int most, std::string_view subject) {
  const int rank = context.model[operand.expr].rank;
  if (rank <= most) return;
  if (most == 0)
    throw Reported(context
                       .error(operand.span, "wrong-shape", "{} must be a single value, but {} is an array", subject,
                              context.quote(operand.span))
                       .help(context.model[operand.expr].type == Type::Bool
                                 ? "reduce it with `any` or `all`, or pick an element"
                                 : "pick an element, or reduce it with `sum`, `mean` or the like"));
  throw Reported(context.error(operand.span, "wrong-shape", "{} can have {} {}, but {} has {}", subject, most,
                               most == 1 ? "axis" : "axes", context.quote(operand.span), rank));
}

ExprId as_real(Context& context, const Quantity& quantity) {
  return context.model.expressions.convert(quantity.expr, Type::Real);
}

ExprId as_whole(Context& context, const Operand& operand, const std::string& subject) {
  require_measure(context, operand, {subject});
  const model::Expr& expr = context.model[operand.expr];
  if (expr.type != Type::Real) return context.model.expressions.convert(operand.expr, Type::Int);
  const ExprId whole =
      context.node(Op::Whole, Type::Int, expr.rank, {operand.expr}, context.site(operand.span, subject));
  if (expr.op == Op::Constant && context.model[whole].op != Op::Constant)
    throw Reported(
        context.error(operand.span, "not-whole", "{} must be a whole number, but this is {}", subject, expr.number));
  return whole;
}

ExprId as_condition(Context& context, const Operand& operand) {
  if (context.model[operand.expr].type == Type::Bool) return operand.expr;
  if (!context.dimensions.unify(operand.measure.dimension, {}))
    throw Reported(context
                       .error(operand.span, "unit-mismatch", "a condition is needed here, but {} has {}",
                              context.quote(operand.span), describe(context, operand.measure))
                       .help("compare it with something"));
  return context.apply(Op::Not, {context.apply(Op::Equal, {as_real(context, operand), context.real(0)})});
}

ExprId as_steps(Context& context, const Operand& operand, const std::string& subject) {
  require_measure(context, operand, {subject, context.time(operand.span)});
  require_rank(context, operand, 0, subject);
  const ExprId duration = as_real(context, operand);
  if (known_value(context, duration).value_or(0) < 0)
    throw Reported(context.error(operand.span, "bad-duration", "{} cannot be negative", subject));
  return context.node(Op::Steps, Type::Int, 0, {duration}, context.site(operand.span, subject));
}

ExprId as_type(Context& context, const Operand& operand, Type type, const std::string& subject) {
  if (type == Type::Bool) return as_condition(context, operand);
  return type == Type::Int ? as_whole(context, operand, subject) : as_real(context, operand);
}

void note_implied_whole(Context& context, ExprId variable, ExprId value) {
  if (context.model[value].type != Type::Int) return;
  if (const auto bits = implied_bits(context, value)) context.whole_bits[context.model[variable].variable()] = *bits;
}

bool could_overflow(Context& context, ExprId a, ExprId b) {
  const auto first = implied_bits(context, a);
  const auto second = implied_bits(context, b);
  return first && second && *first + *second >= bits_of_int;
}

Type promote(Context& context, std::span<Operand> operands) {
  const auto is_real = [&](const Operand& operand) { return context.model[operand.expr].type == Type::Real; };
  const auto fits_int = [&](const Operand& operand) {
    return !is_real(operand) || (is_whole_constant(context, operand.expr) && operand.measure.spelling.empty());
  };
  const bool is_int = std::ranges::all_of(operands, fits_int) && !std::ranges::all_of(operands, is_real);
  for (Operand& operand : operands)
    operand.expr = is_int ? as_whole(context, {{operand.expr}, operand.span}, "") : as_real(context, operand);
  return is_int ? Type::Int : Type::Real;
}

}  // namespace nnm::sema
