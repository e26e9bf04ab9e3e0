// Numbers with their units, and strings.
#include <fmt/core.h>

#include <charconv>

#include "compiler/syntax/tree_builder.h"

namespace nnm::syntax {
namespace {

/// Far beyond physics, and small enough that exponents and powers of ten cannot overflow.
constexpr unsigned max_unit_exponent = 99;
constexpr size_t max_unit_factors = 32;
constexpr unsigned max_format_digits = 99;

std::optional<unsigned> whole_number(std::string_view digits, unsigned limit) {
  unsigned value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  return error == std::errc() && stop == end && value <= limit ? std::optional(value) : std::nullopt;
}

}  // namespace

/// A factor whose exponent is no small whole number is split off: `2 mV/ms^0.5` is `(2 mV / (1 ms)^0.5)`.
ast::ExprPtr TreeBuilder::quantity(Parser::QuantityContext* context) {
  ast::ExprPtr result = make_expression(span(context), ast::Number{name(context->start).text});
  std::vector<ast::UnitFactor>& unit = std::get<ast::Number>(result->node).unit;
  const std::vector<Parser::UnitFactorContext*> factors = context->unitFactor();
  if (factors.size() > max_unit_factors) {
    reporter_.error(span(context), "unit-too-long",
                    fmt::format("a unit may have at most {} factors", max_unit_factors));
    return result;
  }
  for (Parser::UnitFactorContext* factor : factors) {
    const bool divides = tokens_[factor->start->getTokenIndex() - 1].type == Lexer::UNIT_OVER;
    const std::optional<unsigned> size =
        factor->NUMBER() != nullptr ? whole_number(name(factor->NUMBER()).text, max_unit_exponent) : 1;
    if (size) {
      const int sign = divides == (factor->MINUS() != nullptr) ? 1 : -1;
      unit.push_back({name(factor->start), sign * static_cast<int>(*size)});
    } else {
      const auto op = divides ? ast::BinaryOperator::Divide : ast::BinaryOperator::Multiply;
      result = make_expression(span(context), ast::Binary{op, std::move(result), fractional_power(factor)});
      tallest_ += 3;
    }
  }
  return result;
}

ast::ExprPtr TreeBuilder::fractional_power(Parser::UnitFactorContext* context) const {
  const ast::Name unit = name(context->start);
  const ast::Name digits = name(context->NUMBER());
  ast::ExprPtr exponent = make_expression(digits.span, ast::Number{digits.text});
  if (context->MINUS() != nullptr) {
    exponent = make_expression(digits.span, ast::Unary{ast::UnaryOperator::Negate, std::move(exponent)});
  }
  return make_expression(span(context),
                         ast::Binary{ast::BinaryOperator::Power, make_expression(unit.span, ast::Number{"1", {{unit}}}),
                                     std::move(exponent)});
}

ast::ExprPtr TreeBuilder::text(Parser::TextContext* context) {
  ast::Text result;
  ast::TextPiece piece;
  for (antlr4::tree::ParseTree* child : context->children) {
    if (auto* hole = dynamic_cast<Parser::HoleContext*>(child)) {
      piece.value = expression(hole->expression());
      if (hole->FORMAT() != nullptr) piece.format = format(token(hole->FORMAT()->getSymbol()).span);
      result.pieces.push_back(std::exchange(piece, {}));
      continue;
    }
    const Token& part = token(static_cast<antlr4::tree::TerminalNode*>(child)->getSymbol());
    if (part.type == Lexer::CHARACTERS) piece.text += reporter_.text(part.span);
    if (part.type == Lexer::ESCAPE) piece.text += unescape(part.span);
  }
  if (!piece.text.empty() || result.pieces.empty()) result.pieces.push_back(std::move(piece));
  return make_expression(span(context), std::move(result));
}

std::string_view TreeBuilder::unescape(Span escape) {
  const std::string_view meant = reporter_.text(escape).substr(1);
  if (meant == "n") return "\n";
  if (meant == "t") return "\t";
  if (meant != "\\" && meant != "\"" && meant != "{" && meant != "}") {
    reporter_.error(escape, "invalid-escape", reporter_.quoted(escape) + " is not an escape")
        .help(R"(the escapes are `\n`, `\t`, `\"` and `\\`; in a path, write `/`)");
  }
  return meant;
}

std::string TreeBuilder::format(Span where) {
  const std::string_view text = reporter_.text(where);
  if (!text.starts_with('.') || text.find_last_of("feg") != text.size() - 1 ||
      !whole_number(text.substr(1, text.size() - 2), max_format_digits)) {
    reporter_.error(where, "invalid-format", reporter_.quoted(where) + " is not a format")
        .help(fmt::format("write `.3f` for three decimals, `.3e` for an exponent or `.3g` for three digits, up to {}",
                          max_format_digits));
  }
  return std::string(text);
}

}  // namespace nnm::syntax
