#include "compiler/sema/procedures.h"

#include <algorithm>

#include "compiler/sema/access.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/limits.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"
#include "compiler/syntax/walk.h"

namespace nnm::sema {

using model::ExprId;
using model::Type;
using Role = model::Variable::Role;

namespace {

constexpr size_t most_versions = 200;
constexpr size_t deepest_calls = 100;

/// Whether a block assigns to a name, or to part of what it stands for.
bool assigns(const ast::Block& block, const std::string& name) {
  return syntax::any_item(block, [&](const ast::Item& item) {
    const auto* assignment = item.as<ast::Assignment>();
    if (assignment == nullptr) return false;
    const ast::Expr* target = assignment->target.get();
    while (const auto* index = target->as<ast::Index>()) target = index->object.get();
    return target->as<ast::Name>() != nullptr && target->as<ast::Name>()->text == name;
  });
}

/// The part of an argument that is passed at run time: a quantity, or the indices of some of a population's neurons.
template <class Held>
auto* passed_part(Held& value) {
  auto* neurons = neurons_of(value);
  if (auto* quantity = std::get_if<Quantity>(&value)) return &quantity->expr;
  return neurons != nullptr && !neurons->picks.empty() ? &neurons->picks[0].subscript : nullptr;
}

/// Makes arguments that differ only in their values alike.
Value normalise(Context& context, const ast::Parameter& parameter, Value value, Span call) {
  // Values are real unless declared.
  if (auto* quantity = std::get_if<Quantity>(&value); quantity != nullptr && !parameter.type)
    if (const model::Expr& expr = context.model[quantity->expr]; expr.type == Type::Int && expr.rank == 0)
      quantity->expr = as_real(context, *quantity);
  if (Neurons* neurons = neurons_of(value); neurons != nullptr && !neurons->picks.empty())
    neurons->picks = {{indices_of(context, *neurons), context.site(call)}};
  if (const auto* bundle = std::get_if<Bundle>(&value);
      bundle != nullptr && (bundle->whole || (bundle->neurons && !bundle->neurons->picks.empty())))
    throw Reported(context.error(call, "wrong-kind", "`{}` cannot be {}", parameter.name.text, bundle->kind)
                       .help("pass its members"));
  return value;
}

/// What tells two arguments of one kind apart while the model is compiled.
struct Identity {
  struct Key {
    const void* node = nullptr;
    const Scope* scope = nullptr;
    std::string text;
    FileId origin{};
    std::optional<Location> location;

    bool operator==(const Key&) const = default;
  };

  Key operator()(const Quantity& /*quantity*/) const { return {}; }
  Key operator()(const Replay& /*replay*/) const { return {}; }
  Key operator()(const String& string) const { return {.text = string.text, .origin = string.origin}; }
  Key operator()(const Neurons& neurons) const {
    return {.node = &model[neurons.group],
            .location = neurons.location ? std::optional(*neurons.location) : std::nullopt};
  }
  Key operator()(const Spikes& spikes) const { return (*this)(spikes.neurons); }
  Key operator()(const Bundle& bundle) const { return {.scope = bundle.members}; }
  Key operator()(const Family& family) const { return {.scope = family.members}; }
  Key operator()(const Builtin* builtin) const { return {builtin}; }
  template <class Node>
  Key operator()(const Closure<Node>& closure) const {
    return {closure.node, closure.scope};
  }

  const model::Model& model;
};

/// With `may_infer`, a dimension that is still unknown, such as that of `0`, takes the parameter's.
bool fits(Context& context, const Value& argument, const Value& parameter, bool may_infer) {
  const Identity identity{context.model};
  if (argument.index() != parameter.index() || std::visit(identity, argument) != std::visit(identity, parameter))
    return false;
  const ExprId* given = passed_part(argument);
  const ExprId* taken = passed_part(parameter);
  if (given == nullptr || taken == nullptr) return given == taken;
  if (context.model[*given].type != context.model[*taken].type ||
      context.model[*given].rank != context.model[*taken].rank)
    return false;
  const auto* quantity = std::get_if<Quantity>(&argument);
  if (quantity == nullptr) return true;
  const Dimension& has = quantity->measure.dimension;
  const Dimension& needs = std::get<Quantity>(parameter).measure.dimension;
  return may_infer ? context.dimensions.unify(has, needs)
                   : context.dimensions.resolve(multiply(has, needs, -1)).empty();
}

void require_room(Context& context, const ast::Procedure& node, bool is_exceeded) {
  ProcedureFacts& facts = procedure_facts(context);
  if (!context.is_too_complex && (is_exceeded || facts.open.size() >= deepest_calls)) {
    context.error(node.name.span, "too-complex", "the calls of `{}` expand to too much code", node.name.text);
    context.is_too_complex = true;
  }
  if (context.is_too_complex) throw Reported();
}

/// `outside` has the names that the procedure sees, and the place where its body runs.
model::Block check_body(Scope& outside, ProcedureBody& body) {
  Context& context = outside.context;
  const ast::Procedure& node = *body.node;
  std::vector<ProcedureBody*>& open = procedure_facts(context).open;
  const size_t earlier_errors = context.diagnostics.size();
  model::Block block;
  Scope inside(&outside);
  inside.place.block = &block;
  inside.place.in_loop = false;
  open.push_back(&body);
  for (size_t position = 0; position < body.parameters.size(); ++position) {
    const ast::Name& name = node.parameters[position].name;
    Symbol& symbol = inside.define(name, body.parameters[position]);
    const auto* quantity = std::get_if<Quantity>(&body.parameters[position]);
    if (quantity == nullptr || !assigns(node.body, name.text)) continue;
    attempt([&] {
      const model::Expr& given = context.model[quantity->expr];
      const bool stays_whole = given.type == Type::Bool || node.parameters[position].type;
      const Quantity copy =
          add_local(inside, name, {stays_whole ? given.type : Type::Real, quantity->measure}, given.rank);
      inside.add(name.span, model::Assign{copy.expr, context.model.expressions.convert(quantity->expr,
                                                                                       context.model[copy.expr].type)});
      symbol.value = copy;
    });
  }
  std::ranges::move(check_block(inside, node.body), std::back_inserter(block));
  open.pop_back();
  if (open.empty())
    context.diagnostics.note_since(earlier_errors, body.call, fmt::format("in this call of `{}`", node.name.text));
  if (body.result)
    inside.add(
        node.name.span,
        model::Refuse{"missing-value", fmt::format("`{}` reached its end without returning a value", node.name.text)});
  if (body.has_returned) {
    skip_after_returns(block, *body.has_returned);
    block.insert(block.begin(),
                 {node.name.span, model::Assign{*body.has_returned, context.model.expressions.boolean(false)}});
  }
  return block;
}

/// The version of one of the file's procedures that takes such arguments.
ProcedureBody& version_for(Context& context, const Procedure& procedure, std::vector<Value> arguments, Span call) {
  const ast::Procedure& node = *procedure.node;
  ProcedureFacts& facts = procedure_facts(context);
  std::deque<ProcedureBody>& versions = facts.checked[&node];
  for (ProcedureBody& version : versions) {
    const bool is_recursion = std::ranges::count(facts.open, &version) > 0;
    const auto matches = [&](const Value& argument, const Value& parameter) {
      return fits(context, argument, parameter, is_recursion);
    };
    if (std::ranges::equal(arguments, version.parameters, matches)) return version;
  }
  require_room(context, node, versions.size() == most_versions);
  const auto number = static_cast<uint32_t>(context.model.procedures.size());
  model::Procedure& compiled = context.model.procedures.emplace_back(node.name.text, node.name.span);
  for (size_t position = 0; position < arguments.size(); ++position) {
    ExprId* passed = passed_part(arguments[position]);
    if (passed == nullptr) continue;
    const ast::Name& name = node.parameters[position].name;
    *passed = add_variable(context, name, Role::State, {context.model[*passed].type}, context.model[*passed].rank).expr;
    compiled.parameters.push_back(context.model[*passed].variable());
    if (auto* quantity = std::get_if<Quantity>(&arguments[position]))
      *quantity = {*passed, quantity->measure, false, name.span};
  }
  ProcedureBody& version = versions.emplace_back(&node, call, number, std::move(arguments));
  Scope outside(procedure.scope, {.kind = Place::Kind::Statement, .stream = "proc " + node.name.text});
  compiled.body = check_body(outside, version);
  if (version.result) compiled.result = context.model[version.result->expr].variable();
  return version;
}

Quantity result_of(Context& context, const ProcedureBody& body, Span call) {
  if (body.result) return *body.result;
  if (!body.returns_value)
    context.error(call, "wrong-kind", "`{}` gives no value", body.node->name.text)
        .note(body.node->name.span, "it has no `return` with one");
  throw Reported();
}

std::optional<Quantity> call_from_statement(Scope& scope, const Procedure& procedure, std::vector<Value> arguments,
                                            Span span, bool is_value_needed) {
  Context& context = scope.context;
  const ast::Procedure& node = *procedure.node;
  if (scope.place.kind != Place::Kind::Statement || scope.place.element)
    throw Reported(context.error(span, "misplaced", "only statements can call the procedure `{}`", node.name.text)
                       .help("declarations and neurons can call a `fn`, and read a `state` that statements set"));
  model::Call call;
  for (size_t position = 0; position < arguments.size(); ++position) {
    arguments[position] = normalise(context, node.parameters[position], arguments[position], span);
    if (const ExprId* passed = passed_part(arguments[position])) call.arguments.push_back(*passed);
  }
  ProcedureBody& body = version_for(context, procedure, std::move(arguments), span);
  call.procedure = body.number.value_or(0);
  std::optional<Quantity> value;
  if (is_value_needed) {
    // A recursive call that precedes every `return` is taken to give a number.
    if (!body.result && std::ranges::count(procedure_facts(context).open, &body) > 0)
      body.result =
          add_variable(context, {node.name.text, span}, Role::State, {.measure = context.dimensions.unknown()});
    const Quantity result = result_of(context, body, span);
    const model::Expr& kind = context.model[result.expr];
    value = {add_local(scope, {node.name.text, span}, {kind.type, result.measure}, kind.rank).expr, result.measure};
    context.immutable.insert(call.result.emplace(context.model[value->expr].variable()));
  }
  scope.add(span, std::move(call));
  return value;
}

/// `cells.name(arguments)` runs the procedure on each neuron; inside a neuron, `name(arguments)` runs it in place.
std::optional<Quantity> expand_for_neurons(Scope& scope, const Procedure& procedure, std::vector<Value> arguments,
                                           Span span, bool is_value_needed) {
  Context& context = scope.context;
  const ast::Procedure& node = *procedure.node;
  const std::vector<ProcedureBody*>& open = procedure_facts(context).open;
  if (procedure.receiver && scope.place.element)
    throw Reported(context.error(span, "misplaced", "a neuron cannot run the procedures of others"));
  if (scope.place.kind == Place::Kind::Declaration || scope.place.kind == Place::Kind::Equation ||
      (procedure.receiver && is_value_needed))
    throw Reported(
        context
            .error(span, "misplaced", "the procedure `{}` gives a value only in its neuron's handlers", node.name.text)
            .help("use a `let` or a `fn`"));
  if (std::ranges::count(open, &node, &ProcedureBody::node) > 0)
    context.refuse_unimplemented(span, "recursion in a neuron's procedure");
  if (open.empty()) context.expanded_calls = 0;
  require_room(context, node, ++context.expanded_calls > most_expanded_operations / 10);
  ProcedureBody body{&node, span};
  for (size_t position = 0; position < arguments.size(); ++position)
    body.parameters.push_back(freeze(scope, node.parameters[position].name, std::move(arguments[position])));
  Scope outside(procedure.scope, scope.place);
  outside.place.element = procedure.scope->place.element;
  if (procedure.receiver) outside.place.kind = Place::Kind::Handler;
  model::Block block = check_body(outside, body);
  if (procedure.receiver) {
    model::Each each{procedure.receiver->group, std::nullopt, std::move(block)};
    if (!procedure.receiver->picks.empty()) each.indices = indices_of(context, *procedure.receiver);
    scope.add(span, std::move(each));
  } else {
    std::ranges::move(block, std::back_inserter(*scope.place.block));
  }
  if (!is_value_needed) return std::nullopt;
  const Quantity result = result_of(context, body, span);
  return Quantity{result.expr, result.measure};
}

/// Parameters with no value silence whatever depends on them.
void check_unused_procedures_in(Scope& owner, Place::Kind kind) {
  Context& context = owner.context;
  for (const std::string& name : owner.names_here()) {
    const std::optional<Value>& value = owner.find_here(name)->value;
    const auto* procedure = value ? std::get_if<Procedure>(&*value) : nullptr;
    if (procedure == nullptr || !context.used_declarations.insert(procedure->node).second) continue;
    Scope outside(&owner);
    outside.place.kind = kind;
    const Span after_all_statements{procedure->node->name.span.file, UINT32_MAX, UINT32_MAX};
    ProcedureBody body{procedure->node, after_all_statements};
    // Being open already, it adds no note about a call.
    procedure_facts(context).open.push_back(&body);
    attempt([&] {
      for (const ast::Parameter& parameter : procedure->node->parameters) outside.declare(parameter.name, nullptr);
      check_body(outside, body);
    });
    procedure_facts(context).open.pop_back();
  }
}

}  // namespace

ProcedureFacts& procedure_facts(Context& context) {
  if (!context.procedures) context.procedures = std::make_shared<ProcedureFacts>();
  return *context.procedures;
}

std::optional<Quantity> call_procedure(Scope& scope, const Procedure& procedure, const ast::Call& call, Span span,
                                       bool is_value_needed) {
  const ast::Procedure& node = *procedure.node;
  scope.context.used_declarations.insert(&node);
  Scope defaults(procedure.scope, scope.place);
  std::vector<Value> arguments;
  bind_parameters(scope, defaults, node.name, node.parameters, call, span,
                  [&](const ast::Name& /*name*/, Value value) { return arguments.emplace_back(std::move(value)); });
  const auto perform = procedure.scope->place.element ? expand_for_neurons : call_from_statement;
  return perform(scope, procedure, std::move(arguments), span, is_value_needed);
}

void check_unused_procedures(Scope& file) {
  check_unused_procedures_in(file, Place::Kind::Statement);
  for (const auto& [group, facts] : file.context.groups)
    if (facts.members != nullptr) check_unused_procedures_in(*facts.members, Place::Kind::Handler);
}

model::Block collect_calls(Scope& scope, const std::function<void(Scope&)>& evaluate) {
  model::Block calls;
  Scope inside(&scope);
  inside.place.block = &calls;
  evaluate(inside);
  return calls;
}

}  // namespace nnm::sema
