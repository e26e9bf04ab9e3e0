#include "compiler/sema/variables.h"

#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/open_parameters.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/units.h"
#include "compiler/syntax/unit_names.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;
using Role = model::Variable::Role;

namespace {

using Store = std::function<ExprId(const Quantity&)>;

ExprId freeze_expression(Context& context, const Quantity& value, const Store& store) {
  const model::Expr& expr = context.model[value.expr];
  if (expr.op == Op::Constant || (expr.op == Op::Read && context.immutable.contains(expr.variable())))
    return value.expr;
  if (expr.op != Op::Slice) return store(value);
  auto bounds = expr.operands;
  for (ExprId& bound : bounds) bound = freeze_expression(context, {bound}, store);
  return context.model.expressions.rebuild(value.expr, {bounds.data(), bounds.size()});
}

/// A function's results, as parts of a stored array rather than of the one that computes them.
Bundle with_whole(Context& context, Bundle results, ExprId computed, ExprId stored) {
  Scope& members = context.keep_scope(nullptr, {});
  for (const std::string& name : results.members->names_here()) {
    auto part = std::get<Quantity>(results.members->value_of(*results.members->find_here(name), {name}));
    part.expr = context.model.expressions.rewrite(part.expr, [&](ExprId id) { return id == computed ? stored : id; });
    members.define({name}, part);
  }
  results.members = &members;
  results.whole = stored;
  return results;
}

Value freeze_with(Context& context, const ast::Name& name, Value value, const Store& store) {
  if (auto* quantity = std::get_if<Quantity>(&value))
    return Quantity{freeze_expression(context, *quantity, store), quantity->measure, false, name.span};
  if (const auto* bundle = std::get_if<Bundle>(&value); bundle != nullptr && bundle->whole)
    return with_whole(context, *bundle, *bundle->whole, store({*bundle->whole}));
  if (Neurons* neurons = neurons_of(value))
    for (Neurons::Pick& pick : neurons->picks)
      // A synapse's ends never change, and its delay finds what is read of them by these leaves.
      if (const Op op = context.model[pick.subscript].op; op != Op::Pre && op != Op::Post)
        pick.subscript = freeze_expression(context, {pick.subscript}, store);
  return value;
}

}  // namespace

Measure annotated_measure(Scope& scope, const ast::Expr& unit) {
  Context& context = scope.context;
  if (const auto* name = unit.as<ast::Name>()) {
    if (syntax::parse_unit_name(name->text)) return unit_measure(name->text);
    std::vector<std::string> candidates = syntax::unit_names();
    candidates.insert(candidates.end(), {"int", "bool", "real"});
    throw Reported(context.error(unit.span, "unknown-unit", "`{}` is neither a unit nor a type", name->text)
                       .help(did_you_mean(name->text, candidates)));
  }
  const auto* binary = unit.as<ast::Binary>();
  if (binary == nullptr) return evaluate_operand(scope, unit).measure;
  const Measure left = annotated_measure(scope, *binary->left);
  if (binary->op == ast::BinaryOperator::Multiply) return left * annotated_measure(scope, *binary->right);
  if (binary->op == ast::BinaryOperator::Divide) return left / annotated_measure(scope, *binary->right);
  if (binary->op == ast::BinaryOperator::Power) return raise(context, left, evaluate_operand(scope, *binary->right));
  throw Reported(context.error(unit.span, "unknown-unit", "{} is not a unit", context.quote(unit.span)));
}

Signature signature_of(Scope& scope, const ast::Binding& binding, const std::optional<Operand>& value) {
  Context& context = scope.context;
  Signature signature{.measure = value ? value->measure : context.dimensions.unknown()};
  if (!binding.annotation) return signature;
  const auto* name = binding.annotation->as<ast::Name>();
  const std::string_view word = name != nullptr ? std::string_view(name->text) : "";
  if (word == "int" || word == "bool")
    signature = {word == "int" ? Type::Int : Type::Bool};
  else if (word != "real")
    signature.measure = annotated_measure(scope, *binding.annotation);
  if (value) require_measure(context, *value, {context.quote(binding.label.name.span), signature.measure});
  return signature;
}

Quantity add_variable(Context& context, const ast::Name& name, Role role, const Signature& signature, int rank,
                      std::optional<model::GroupId> group) {
  const auto variable = context.model.add(model::Variable{.name = name.text,
                                                          .span = name.span,
                                                          .role = role,
                                                          .type = signature.type,
                                                          .group = group,
                                                          .rank = static_cast<uint8_t>(rank),
                                                          .unit = context.unit(signature.measure)});
  context.model[variable].varies_by_copy =
      context.model.copies && group && (role == Role::State || role == Role::Input);
  return {context.model.value_of(variable), signature.measure, true, name.span};
}

ExprId add_internal(Context& context, model::GroupId group, const ast::Name& name, Type type) {
  const ExprId own = add_variable(context, name, Role::Internal, {type}, 0, group).expr;
  model::Variable& variable = context.model[context.model[own].variable()];
  variable.varies_by_element = variable.changes_while_running = variable.is_time = true;
  variable.varies_by_copy = context.model.copies.has_value();
  return own;
}

Quantity add_local(Scope& scope, const ast::Name& name, const Signature& signature, int rank) {
  if (scope.place.element && rank > 0)
    scope.context.refuse_unimplemented(name.span, "arrays that belong to a neuron's handler");
  Context& context = scope.context;
  Quantity local = add_variable(context, name, scope.place.element ? Role::Local : Role::State, signature, rank);
  const std::vector<ProcedureBody*>& open = procedure_facts(context).open;
  if (const auto number = open.empty() || scope.place.element ? std::nullopt : open.back()->number)
    context.model.procedures[*number].locals.push_back(context.model[local.expr].variable());
  return local;
}

ExprId add_setting(Context& context, const ast::Name& name, const Quantity& value) {
  const model::Expr& expr = context.model[value.expr];
  const ExprId read = add_variable(context, name, Role::Param, {expr.type, value.measure}, expr.rank).expr;
  context.model.settings.push_back({name.span, model::Assign{read, value.expr}});
  const model::VariableId variable = context.model[read].variable();
  const auto open = find_open_source(context, value.expr);
  context.settings.emplace(variable, open ? *open : simplify_known(context, value.expr, read));
  context.immutable.insert(variable);
  note_implied_whole(context, read, value.expr);
  return read;
}

bool is_formula_of_time(const Context& context, ExprId id) {
  return model::mentions(context.model, id, {Op::Time}) ||
         std::ranges::any_of(model::mentioned_variables(context.model, id),
                             [&](model::VariableId read) { return context.formulas_of_time.contains(read); });
}

Value freeze(Scope& scope, const ast::Name& name, Value value) {
  Context& context = scope.context;
  return freeze_with(context, name, std::move(value), [&](const Quantity& part) {
    const model::Expr& expr = context.model[part.expr];
    const auto is_immutable = [&](model::VariableId variable) { return context.immutable.contains(variable); };
    // A neuron has nowhere to store an array, but one that cannot change can be worked out at each use.
    if (scope.place.element && expr.rank > 0 &&
        std::ranges::all_of(model::mentioned_variables(context.model, part.expr), is_immutable))
      return part.expr;
    const ExprId local = add_local(scope, name, {expr.type, part.measure}, expr.rank).expr;
    scope.add(name.span, model::Assign{local, part.expr});
    context.immutable.insert(context.model[local].variable());
    if (is_formula_of_time(context, part.expr)) context.formulas_of_time.insert(context.model[local].variable());
    note_implied_whole(context, local, part.expr);
    return local;
  });
}

Value freeze_as_setting(Context& context, const ast::Name& name, Value value) {
  return freeze_with(context, name, std::move(value),
                     [&](const Quantity& part) { return add_setting(context, name, part); });
}

}  // namespace nnm::sema
