#include "compiler/sema/host_text.h"

#include <algorithm>

#include "compiler/sema/arrays.h"
#include "compiler/sema/units.h"
#include "compiler/sema/variables.h"
#include "compiler/syntax/parse.h"
#include "runtime/functions/compute.h"

namespace nnm::sema {
namespace {

bool is_exponent(const ast::Expr& expr) {
  if (const auto* unary = expr.as<ast::Unary>()) return is_exponent(*unary->operand);
  if (const auto* binary = expr.as<ast::Binary>())
    return binary->op == ast::BinaryOperator::Divide && is_exponent(*binary->left) && is_exponent(*binary->right);
  return expr.as<ast::Number>() != nullptr;
}

/// An annotation ignores a factor, as in `2*mV`, which here would give wrong numbers.
bool is_made_of_units(const ast::Expr& expr) {
  if (const auto* number = expr.as<ast::Number>()) return number->digits == "1" && number->unit.empty();
  const auto* binary = expr.as<ast::Binary>();
  if (binary == nullptr) return expr.as<ast::Name>() != nullptr;
  return is_made_of_units(*binary->left) &&
         (binary->op == ast::BinaryOperator::Power ? is_exponent(*binary->right) : is_made_of_units(*binary->right));
}

Measure read_measure(Scope& scope, const ast::Expr& expr) {
  Context& context = scope.context;
  if (is_made_of_units(expr)) {
    Measure measure = annotated_measure(scope, expr);
    if (!measure.dimension.empty() || measure.spelling.empty()) return measure;
  }
  throw Reported(context.error(expr.span, "unknown-unit", "{} is not a unit", context.quote(expr.span))
                     .help("write names of units, as in `nS/cm^2` or `1/ms`, or `1` for a plain number"));
}

}  // namespace

std::string without_blanks(std::string_view path) {
  std::string result(path);
  std::erase_if(result, [](char letter) { return letter == ' ' || letter == '\t'; });
  return result;
}

Span add_host_text(Context& context, std::string text) {
  const FileId file = context.sources.add(host_source, std::move(text));
  return {file, 0, static_cast<uint32_t>(context.sources.text(file).size())};
}

ast::ExprPtr parse_host_text(Context& context, Span span) {
  ast::ExprPtr expr = syntax::parse_expression(context.sources, span, context.diagnostics);
  if (!expr) throw Reported();
  return expr;
}

Interface::Argument HostType::describe() const {
  return {display_unit(measure.dimension, {&measure.spelling, 1}), static_cast<int>(axes.size())};
}

HostType read_host_type(Scope& scope, const ast::Expr& expr) {
  const auto* array = expr.as<ast::Index>();
  if (array == nullptr) return {read_measure(scope, expr)};
  check_axes(scope.context, static_cast<int>(array->subscripts.size()), expr.span);
  return {read_measure(scope, *array->object), array->subscripts};
}

std::optional<NamedUnit> read_unit(Sources& sources, std::string text, Diagnostics& diagnostics) {
  if (without_blanks(text).empty()) return NamedUnit{};
  Context context(sources, diagnostics);
  std::optional<NamedUnit> result;
  attempt([&] {
    const Measure measure =
        read_measure(context.keep_scope(nullptr, {}), *parse_host_text(context, add_host_text(context, text)));
    result = {HostType{measure}.describe().unit, measure.dimension};
  });
  return result;
}

model::ExprId ask_host(Context& context, const ast::Name& subject, int rank, std::span<const model::ExprId> operands) {
  return context.node(model::Op::Compute, model::Type::Real, rank, operands,
                      static_cast<int64_t>(context.site(subject.span, subject.text)),
                      static_cast<double>(model::ArrayFunction::Host));
}

Operand given_value(Scope& scope, const Override& setting) {
  Context& context = scope.context;
  const auto& [number, rank, unit_length, is_open] = setting.numbers.value();
  const Span unit{setting.value.file, setting.value.end - unit_length, setting.value.end};
  const Measure measure = unit_length > 0 ? read_measure(scope, *parse_host_text(context, unit)) : Measure{};
  const model::ExprId value = rank > 0 ? ask_host(context, {setting.name, setting.value}, rank, {})
                                       : context.real(value_in_si(fmt::to_string(number), measure.spelling));
  return {{value, measure}, setting.value};
}

}  // namespace nnm::sema
