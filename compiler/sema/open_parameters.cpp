#include "compiler/sema/open_parameters.h"

#include <charconv>
#include <cmath>

#include "compiler/sema/arrays.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/host_text.h"
#include "compiler/sema/units.h"
#include "runtime/functions/compute.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

namespace {

constexpr std::string_view open_mark = "open ";

bool is_open_source(const Context& context, const model::Expr& expr) {
  return expr.op == Op::Compute && expr.number == static_cast<double>(model::ArrayFunction::Host) &&
         context.model[static_cast<model::SiteId>(expr.id)].subject.starts_with(open_mark);
}

const ast::Number* number_in(const ast::Expr& expr) {
  const auto* sign = expr.as<ast::Unary>();
  return (sign != nullptr && sign->op == ast::UnaryOperator::Negate ? *sign->operand : expr).as<ast::Number>();
}

/// The digits that a text starts with, if their value has no bearing on what kind of literal it is.
std::string_view ordinary_digits(std::string_view text) {
  constexpr double largest_exact = 0x1p53;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_ordinary = error == std::errc() && value != 0 && std::abs(value) < largest_exact && end[-1] != '.';
  return is_ordinary ? std::string_view(text.data(), end) : std::string_view();
}

}  // namespace

std::optional<Literal> LiteralReader::read(std::string_view text) {
  constexpr size_t most_remembered = 64;
  const std::string_view digits = ordinary_digits(text), rest = text.substr(digits.size());
  if (const auto known = endings_.find(rest); known != endings_.end() && !digits.empty())
    if (const double value = value_in_si(digits, known->second.unit); std::isnormal(value))
      return Literal{value, known->second.form};

  Sources sources;
  Diagnostics ignored;
  Context context(sources, ignored);
  std::optional<Literal> literal;
  attempt([&] {
    const ast::ExprPtr expr = parse_host_text(context, add_host_text(context, std::string(text)));
    const ast::Number* number = number_in(*expr);
    if (number == nullptr) return;
    const Operand operand = evaluate_operand(context.keep_scope(nullptr, {}), *expr);
    const model::Expr& value = context.model[operand.expr];
    if (value.type != model::Type::Real) return;
    // A plain zero goes with any unit.
    literal = {value.number, number->unit.empty() && value.number == 0 ? "0" : "1"};
    for (const auto& [name, exponent] : number->unit) literal->form += fmt::format(" {}^{}", name.text, exponent);
    if (ignored.empty() && digits.substr(digits.starts_with('-') ? 1 : 0) == number->digits &&
        endings_.size() < most_remembered)
      endings_.emplace(rest, Ending{operand.measure.spelling, literal->form});
  });
  return ignored.empty() ? literal : std::nullopt;
}

std::string open_subject(std::string_view parameter) { return fmt::format("{}{}", open_mark, parameter); }

ExprId open_value(Context& context, const Override& setting, ExprId literal) {
  if (context.model[literal].type != model::Type::Real)
    throw Reported(context.error(setting.value, "not-constant", "only a real parameter can be left open"));
  return pick_along(context, ask_host(context, {open_subject(setting.name), setting.value}, 1, {}), 0, 0,
                    setting.value);
}

std::optional<ExprId> find_open_source(const Context& context, ExprId expr) {
  std::optional<ExprId> source;
  context.model.expressions.contains(expr, [&](const model::Expr& part) {
    if (part.op == Op::Subscript && is_open_source(context, context.model[part.operands[0]])) source = part.operands[0];
    if (part.op != Op::Read) return source.has_value();
    const auto setting = context.settings.find(part.variable());
    if (setting != context.settings.end() && is_open_source(context, context.model[setting->second]))
      source = setting->second;
    return source.has_value();
  });
  return source;
}

bool refuse_open(Context& context, ExprId expr) {
  const auto source = find_open_source(context, expr);
  if (source) {
    const model::Site& site = context.model[static_cast<model::SiteId>(context.model[*source].id)];
    context.error(site.span, "not-constant", "the model needs this parameter's value to be compiled");
  }
  return source.has_value();
}

}  // namespace nnm::sema
