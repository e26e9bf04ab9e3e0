// Expressions and calls.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/syntax/nmodl/execution.h"

namespace nnm::nmodl {
namespace {

/// A function with a longer body than this reads better as a list of `let`s.
constexpr int largest_function = 60;

std::string in_nnm(const std::string& word) {
  static const std::map<std::string, std::string> others{{"&&", "and"},   {"||", "or"},    {"!", "not"},
                                                         {"fabs", "abs"}, {"fmin", "min"}, {"fmax", "max"}};
  return others.contains(word) ? others.at(word) : word;
}

}  // namespace

Formula Execution::evaluate(const Expr& expr) {
  count_work(expr.span, 1);
  switch (expr.kind) {
    case Expr::Kind::Number: return formulas_.number(read_number(expr.text, expr.span));
    case Expr::Kind::Call: return call(expr);
    case Expr::Kind::Variable:
      if (const auto defined = mechanism_.defines.find(expr.text); defined != mechanism_.defines.end())
        return formulas_.number(read_number(defined->second, expr.span));
      return values_.at(key_of(expr));
    case Expr::Kind::Operator: break;
  }
  ++depth_;
  std::vector<Formula> operands;
  operands.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) operands.push_back(evaluate(operand));
  --depth_;
  return expr.text == "+" && operands.size() == 1 ? operands[0] : formulas_.apply(in_nnm(expr.text), operands);
}

Formula Execution::call(const Expr& call) {
  const Routine* routine = mechanism_.find(call.text);
  std::vector<Formula> given;
  given.reserve(call.operands.size());
  for (const Expr& argument : call.operands) given.push_back(number(argument));
  if (routine == nullptr) return call_builtin(call, given);
  if (routine->kind != "FUNCTION" && routine->kind != "PROCEDURE")
    refuse(call.span, fmt::format("a call of a `{}` block", routine->kind), "use `SOLVE`");
  if (given.size() != routine->parameters.size())
    reject(call.span, fmt::format("`{}` takes {} arguments, and is given {}", call.text, routine->parameters.size(),
                                  given.size()));
  if (std::ranges::count(calls_, routine) > 0) refuse(call.span, fmt::format("`{}`, which calls itself", call.text));
  const Formula whole = call_as_function(*routine, given, call.span);
  return whole != nullptr ? whole : expand(*routine, given, call.span);
}

Formula Execution::call_builtin(const Expr& call, const std::vector<Formula>& given) {
  const auto is = [&](std::string_view name, size_t count) { return call.text == name && given.size() == count; };
  const Formula zero = formulas_.number(0), one = formulas_.number(1);
  const auto of = [&](const char* name, Formula value) { return formulas_.builtin(name, {value}); };
  // This only tells a variable-step integrator where to stop.
  if (is("at_time", 1)) return zero;
  if (is("state_discontinuity", 2) && call.operands[0].kind == Expr::Kind::Variable) {
    assign(call.operands[0], given[1]);
    return zero;
  }
  if (is("pow", 2)) return formulas_.apply("^", given);
  if (is("atan", 1)) return formulas_.builtin("atan2", {given[0], one});
  if (is("erfc", 1)) return formulas_.subtract(one, of("erf", given[0]));
  if (is("sinh", 1)) return formulas_.multiply(of("tanh", given[0]), of("cosh", given[0]));
  // Arbor's.
  if (is("exprelr", 1)) return formulas_.divide(one, of("exprel", given[0]));
  if (const Formula result = formulas_.builtin(in_nnm(call.text), given)) return result;
  refuse(call.span, fmt::format("the function `{}`", call.text),
         "the file does not define it, and it is no function of mathematics with so many arguments");
}

Formula Execution::expand(const Routine& routine, std::span<const Formula> given, Span span) {
  Formula result = nullptr;
  calls_.push_back(&routine);
  in_scope(true, [&] {
    declare(routine.name.text, formulas_.number(0));
    for (size_t k = 0; k < given.size(); ++k) {
      declare(routine.parameters[k].variable.text, given[k]);
      suggest_name(given[k], routine.parameters[k].variable.text, false);
    }
    run(routine.body);
    result = values_.at(key_of({Expr::Kind::Variable, span, routine.name.text}));
  });
  calls_.pop_back();
  return result;
}

/// Null unless it can be written as an `fn`: it is short, changes nothing, and reads only its arguments and settings.
Formula Execution::call_as_function(const Routine& routine, std::span<const Formula> given, Span span) {
  if (routine.kind != "FUNCTION" || is_receiving_ || always_expanded_.contains(&routine) ||
      std::ranges::all_of(given, &Node::is_known))
    return nullptr;
  std::vector<Formula> arguments;
  arguments.reserve(given.size());
  for (const Declaration& parameter : routine.parameters)
    arguments.push_back(formulas_.leaf({.kind = Node::Kind::Argument,
                                        .text = fmt::format("{} {}", parameter.variable.text, routine.name.text),
                                        .has_argument = true}));
  count_work(span, values_.size());
  const auto before = std::tuple(values_, scopes_, calls_, system_, open_choices_, depth_);
  const auto is_foreign = [&](Formula part) {
    return part->kind == Node::Kind::Argument && !part->text.ends_with(" " + routine.name.text);
  };
  const std::function<bool(Formula)> reads_foreign = [&](Formula part) {
    return part->has_argument &&
           (is_foreign(part) ||
            std::ranges::any_of(part->kind == Node::Kind::Function ? part->given() : std::span(part->operands),
                                reads_foreign));
  };
  Formula body = nullptr;
  try {
    body = expand(routine, arguments, span);
  } catch (const Refusal&) {
    // It may need its arguments' values, as for an index. Any other fault will show again.
    body = nullptr;
  }
  if (body != nullptr && values_ == std::get<0>(before) && body->is_setting && body->has_argument &&
      body->size <= largest_function && !reads_foreign(body))
    return formulas_.call(routine.name.text, body, arguments, given);
  std::tie(values_, scopes_, calls_, system_, open_choices_, depth_) = before;
  always_expanded_.insert(&routine);
  return nullptr;
}

}  // namespace nnm::nmodl
