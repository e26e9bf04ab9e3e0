#include "compiler/sema/calls.h"

#include <algorithm>
#include <cmath>

#include "compiler/sema/cell.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {
namespace {

std::string usage(const Builtin& signature) {
  std::vector<std::string> parts = signature.parameters;
  for (size_t position = signature.required; position < parts.size(); ++position)
    if (parts[position] != "...") parts[position] += " = ...";
  return fmt::format("it is called as `{}({})`", signature.name, fmt::join(parts, ", "));
}

/// Folding makes NaN of `x / (exp(x) - 1)` at 0. With its arguments as variables, the solver can find the limit.
Value evaluate_body(Scope& inside, const ast::Function& node) {
  Context& context = inside.context;
  const auto constant = [&](const Value& value) {
    const auto* quantity = std::get_if<Quantity>(&value);
    return quantity != nullptr ? context.model.expressions.constant(quantity->expr) : std::nullopt;
  };
  Value result = evaluate(inside, *node.body);
  if (!std::isnan(constant(result).value_or(0))) return result;
  for (const ast::Parameter& parameter : node.parameters)
    if (std::optional<Value>& value = inside.find_here(parameter.name.text)->value; value && constant(*value))
      std::get<Quantity>(*value).expr = add_setting(context, parameter.name, std::get<Quantity>(*value));
  return evaluate(inside, *node.body);
}

Value expand(Scope& caller, const Function& function, const ast::Call& call, Span span) {
  Context& context = caller.context;
  const ast::Function& node = *function.node;
  context.used_declarations.insert(&node);
  Scope inside(function.scope, caller.place);
  bind_parameters(caller, inside, node.name, node.parameters, call, span, [](const ast::Name&, Value value) {
    if (auto* quantity = std::get_if<Quantity>(&value)) quantity->is_assignable = false;
    return value;
  });
  if (std::ranges::find(context.expanding, &node) != context.expanding.end())
    throw Reported(context.error(span, "circular-definition", "the function `{}` calls itself", node.name.text)
                       .help("a function is expanded where it is used, so it cannot recurse"));
  const bool is_outermost = context.expanding.empty();
  if (is_outermost) {
    context.outermost_call = span;
    context.expanded_operations = 0;
  }
  const size_t earlier_errors = context.diagnostics.size();
  std::optional<Value> result;
  context.expanding.push_back(&node);
  attempt([&] { result = evaluate_body(inside, node); });
  context.expanding.pop_back();
  if (result) return *result;
  if (is_outermost)
    context.diagnostics.note_since(earlier_errors, span, fmt::format("in this call of `{}`", node.name.text));
  throw Reported();
}

}  // namespace

Arguments::Arguments(Scope& scope, const Builtin& signature, std::span<const ast::Argument> arguments, Span call)
    : scope(scope), context(scope.context), callee(signature.name), span(call) {
  const auto& names = signature.parameters;
  const bool takes_more = !names.empty() && names.back() == "...";
  given_.resize(names.size() - (takes_more ? 1 : 0));
  const auto misuse = [&](Span where, const std::string& message) -> Diagnostic& {
    return context.error(where, "bad-arguments", "{}", message).help(usage(signature));
  };
  size_t next = 0;
  bool failed = false;
  for (const ast::Argument& argument : arguments) {
    size_t position = next++;
    if (argument.name) {
      position = std::ranges::find(names, argument.name->text) - names.begin();
      if (position == names.size())
        throw Reported(
            misuse(argument.name->span, fmt::format("`{}` has no parameter `{}`", callee, argument.name->text))
                .help(did_you_mean(argument.name->text, names)));
      if (has(position))
        throw Reported(misuse(argument.name->span, fmt::format("`{}` is given twice", names[position])));
    } else if (position >= signature.positional) {
      if (!takes_more) throw Reported(misuse(argument.value->span, fmt::format("too many arguments for `{}`", callee)));
      position = given_.size();
      given_.emplace_back();
    } else if (has(position)) {
      throw Reported(misuse(argument.value->span, fmt::format("`{}` is given twice", names[position])));
    }
    failed |= !attempt([&] { given_[position] = Given{evaluate(scope, *argument.value), argument.value->span}; });
  }
  if (failed) throw Reported();
  for (size_t position = 0; position < signature.required; ++position)
    if (!has(position))
      throw Reported(misuse(call, fmt::format("`{}` needs a value for `{}`", callee, names[position])));
}

model::ExprId Arguments::plain(size_t position) const {
  const Operand operand = (*this)[position];
  require_measure(context, operand, {fmt::format("`{}`", callee)});
  return as_real(context, operand);
}

std::filesystem::path Arguments::path(size_t position) const {
  const auto& name = std::get<String>(at(position).value);
  const std::filesystem::path file = context.sources.name(name.origin);
  return (file.parent_path() / name.text).lexically_normal();
}

void bind_parameters(Scope& caller, Scope& inside, const ast::Name& callee, std::span<const ast::Parameter> parameters,
                     const ast::Call& call, Span span, const std::function<Value(const ast::Name&, Value)>& keep) {
  Context& context = caller.context;
  Builtin signature{.name = callee.text, .positional = parameters.size()};
  for (const ast::Parameter& parameter : parameters) {
    signature.parameters.push_back(parameter.name.text);
    if (!parameter.default_value) signature.required = signature.parameters.size();
  }
  const Arguments arguments(caller, signature, call.arguments, span);
  for (size_t position = 0; position < parameters.size(); ++position) {
    const ast::Parameter& parameter = parameters[position];
    Arguments::Given given = arguments.has(position) ? arguments.at(position)
                                                     : Arguments::Given{evaluate(inside, *parameter.default_value),
                                                                        parameter.default_value->span};
    if (parameter.type) {
      const std::string& type = parameter.type->text;
      if (type != "int" && type != "bool" && type != "real")
        throw Reported(context.error(parameter.type->span, "unknown-name", "unknown type `{}`", type)
                           .help("the types are `int`, `bool` and `real`"));
      Operand operand = as_operand(context, given.value, given.span);
      const model::Type number = type == "int" ? model::Type::Int : model::Type::Real;
      operand.expr =
          as_type(context, operand, type == "bool" ? model::Type::Bool : number, context.quote(parameter.name.span));
      given.value = Quantity(operand);
    }
    inside.define(parameter.name, keep(parameter.name, std::move(given.value)));
  }
}

bool can_be_called(const Symbol& symbol) {
  // Only the library's names have neither a value yet nor a place in the source.
  if (!symbol.value) return symbol.span == Span{};
  return std::holds_alternative<Function>(*symbol.value) || std::holds_alternative<Procedure>(*symbol.value) ||
         std::holds_alternative<const Builtin*>(*symbol.value);
}

Value evaluate_callee(Scope& scope, const ast::Expr& callee, std::string_view what) {
  const auto* name = callee.as<ast::Name>();
  if (name == nullptr) return evaluate(scope, callee);
  for (Scope* outer = &scope; outer != nullptr; outer = outer->parent()) {
    Symbol* symbol = outer->find(*name);
    const auto* place = symbol != nullptr && symbol->value ? std::get_if<Neurons>(&*symbol->value) : nullptr;
    if (place != nullptr && place->location && (place->location->branch || place->location->is_sampler)) return *place;
    if (symbol != nullptr && can_be_called(*symbol)) return outer->value_of(*symbol, *name);
  }
  return look_up(scope, *name, what);
}

Value evaluate_call(Scope& scope, const ast::Call& call, Span span) {
  Context& context = scope.context;
  const Value callee = evaluate_callee(scope, *call.callee, "function");
  if (const auto* function = std::get_if<Function>(&callee)) return expand(scope, *function, call, span);
  if (const auto* const* builtin = std::get_if<const Builtin*>(&callee)) {
    Arguments arguments(scope, **builtin, call.arguments, span);
    return (*builtin)->apply(arguments);
  }
  if (const auto* place = std::get_if<Neurons>(&callee); place != nullptr && place->location)
    return point_on(scope, *place, call, span);
  if (const auto* procedure = std::get_if<Procedure>(&callee))
    return call_procedure(scope, *procedure, call, span, true).value_or(Quantity{});
  throw Reported(context
                     .error(call.callee->span, "wrong-kind", "{} is {}, which cannot be called",
                            context.quote(call.callee->span), kind_of(callee))
                     .help(std::holds_alternative<Quantity>(callee) ? "multiply with `*`, or index with `[ ]`" : ""));
}

}  // namespace nnm::sema
