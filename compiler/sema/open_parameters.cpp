#include "compiler/sema/open_parameters.h"

#include "compiler/sema/arrays.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/host_text.h"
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

}  // namespace

std::optional<Literal> read_literal(std::string text) {
  Sources sources;
  Diagnostics ignored;
  Context context(sources, ignored);
  std::optional<Literal> literal;
  attempt([&] {
    const ast::ExprPtr expr = parse_host_text(context, add_host_text(context, std::move(text)));
    const ast::Number* number = number_in(*expr);
    if (number == nullptr) return;
    const model::Expr& value = context.model[evaluate_operand(context.keep_scope(nullptr, {}), *expr).expr];
    if (value.type != model::Type::Real) return;
    // A plain zero goes with any unit.
    literal = {value.number, number->unit.empty() && value.number == 0 ? "0" : "1"};
    for (const auto& [name, exponent] : number->unit) literal->form += fmt::format(" {}^{}", name.text, exponent);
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
