// Strings: those that are known before the run, and those that show values as it goes.
#include <cmath>

#include "compiler/sema/expressions.h"

namespace nnm::sema {

namespace {

/// Text, or a plain number that is known before the run.
std::string show_known(Scope& scope, const ast::TextPiece& piece) {
  Context& context = scope.context;
  const Value value = evaluate(scope, *piece.value);
  if (const auto* string = std::get_if<String>(&value)) return string->text;
  const Operand operand = as_operand(context, value, piece.value->span);
  const auto number = known_value(context, operand.expr);
  if (!number)
    throw Reported(context
                       .error(operand.span, "not-constant", "this text must be known before the run, but {} is not",
                              context.quote(operand.span))
                       .help("write the text in place, in `print`, `assert` or `write`"));
  const model::Unit unit = context.unit_now(operand.measure);
  const double shown = (*number - unit.offset) / unit.factor / std::pow(10.0, unit.power_of_ten);
  return fmt::format(fmt::runtime("{:" + (piece.format.empty() ? ".6g" : piece.format) + "}"), shown) +
         (unit.name.empty() ? "" : " ") + unit.name;
}

}  // namespace

String evaluate_string_literal(Scope& scope, const ast::Text& text, Span span) {
  constexpr size_t longest = 1'000'000;
  String result{.origin = span.file};
  for (const ast::TextPiece& piece : text.pieces) {
    result.text += piece.text;
    if (piece.value) result.text += show_known(scope, piece);
    if (result.text.size() > longest)
      throw Reported(scope.context.error(span, "too-complex", "text can be at most {} bytes long", longest));
  }
  return result;
}

String evaluate_string(Scope& scope, const ast::Expr& expr) {
  Context& context = scope.context;
  const Value value = evaluate(scope, expr);
  if (const auto* string = std::get_if<String>(&value)) return *string;
  throw Reported(context.error(expr.span, "wrong-kind", "text is needed here, but {} is {}", context.quote(expr.span),
                               kind_of(value)));
}

model::Text evaluate_text(Scope& scope, const ast::Expr& expr) {
  Context& context = scope.context;
  model::Text text;
  const auto show = [&](const ast::Expr& shown, const std::string& format) {
    const Value value = evaluate(scope, shown);
    if (const auto* string = std::get_if<String>(&value)) {
      text.push_back({string->text});
    } else {
      const Operand operand = as_operand(context, value, shown.span);
      text.push_back({"", operand.expr, context.unit(operand.measure), format});
    }
  };
  const auto* literal = expr.as<ast::Text>();
  if (literal == nullptr) {
    show(expr, "");
    return text;
  }
  for (const ast::TextPiece& piece : literal->pieces) {
    text.push_back({piece.text});
    if (piece.value) show(*piece.value, piece.format);
  }
  return text;
}

}  // namespace nnm::sema
