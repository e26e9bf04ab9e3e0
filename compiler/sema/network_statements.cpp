#include "compiler/sema/network_statements.h"

#include <algorithm>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/access.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/unroll.h"

namespace nnm::sema {

using model::ExprId;
using model::VariableId;
using Kind = ast::Command::Kind;
using Role = model::Variable::Role;

namespace {

void check_switch(Scope& scope, const ast::Expr& named, bool enables) {
  Context& context = scope.context;
  const Value value = evaluate(scope, named);
  const auto* bundle = std::get_if<Bundle>(&value);
  const auto* neurons = std::get_if<Neurons>(&value);
  std::vector<ExprId> switches;
  if (bundle != nullptr && bundle->is_enabled) {
    const auto& rules = context.groups[bundle->group.value()].rules;
    const std::string& name = std::ranges::find(rules, *bundle->is_enabled, &MixedRule::is_enabled)->name;
    for (const MixedRule& rule : rules)
      if (rule.name == name) switches.push_back(rule.is_enabled);
    if (bundle->neurons) neurons = &*bundle->neurons;
  } else if (neurons != nullptr || (bundle != nullptr && bundle->group)) {
    for (const MixedRule& rule : context.groups[neurons != nullptr ? neurons->group : bundle->group.value()].rules)
      switches.push_back(rule.is_enabled);
  }
  if (switches.empty() || (neurons != nullptr && !neurons->picks.empty()))
    throw Reported(context
                       .error(named.span, "wrong-kind",
                              "{} is not a plasticity rule of a whole population or connection",
                              context.quote(named.span))
                       .help("name the host and then the rule, as in `ee.Stdp`"));
  for (const ExprId each : switches)
    scope.add(named.span, model::Assign{each, context.model.expressions.boolean(enables)});
}

/// Assigns to `target`, which is all or part of a variable, the values that it had when the network was built.
void restore(Scope& scope, ExprId target, Span span) {
  Context& context = scope.context;
  model::Model& model = context.model;
  const VariableId variable = model::assigned_variable(model, target);
  const auto group = model[variable].group;
  if (context.bound_parameters.contains(variable))
    throw Reported(context.error(span, "not-assignable",
                                 "`{}` follows its argument, so it has no first value to go back to",
                                 model[variable].name));
  const auto [entry, is_new] = context.copies_for_reset.try_emplace(variable);
  if (is_new) {
    model::Variable copy = model[variable];
    copy.name += " at first";
    copy.role = Role::Internal;
    copy.held_until.reset();
    copy.varies_by_element = copy.changes_while_running = false;
    const VariableId id = model.add(copy);
    entry->second = model.value_of(id);
    const auto whole = [&](ExprId own) { return group ? over(context, *group, own) : own; };
    auto* connection = group ? std::get_if<model::Connection>(&model[*group].kind) : nullptr;
    if (connection != nullptr)
      connection->first_values[id] = connection->first_values[variable];
    else
      model.initialise.push_back({span, model::Assign{whole(entry->second), whole(model.value_of(variable))}});
  }
  scope.add(span, model::Assign{target, model::retarget(model, target, entry->second)});
}

void reset_group(Scope& scope, model::GroupId id, const std::optional<Neurons>& neurons, Span span) {
  Context& context = scope.context;
  if (neurons && (!neurons->picks.empty() || neurons->location))
    throw Reported(context.error(span, "wrong-kind", "only a whole population can be reset at once")
                       .help("reset the variables of a part, as in `reset cells[:10].v`"));
  const model::Cable* owner =
      context.model[id].patch() != nullptr ? context.model[context.model.owner_of(id)].cable() : nullptr;
  const auto is_derived = [&](VariableId variable) {
    return owner != nullptr && std::ranges::count(owner->ion_currents, variable) == 0;
  };
  for (const VariableId variable : std::vector(context.model[id].variables)) {
    const model::Variable& declared = context.model[variable];
    if (declared.role == Role::State ||
        (declared.role == Role::Internal && declared.changes_while_running && !is_derived(variable)))
      restore(scope, over(context, id, context.model.value_of(variable)), span);
  }
  if (const model::Cable* cable = context.model[id].cable())
    for (const model::GroupId patch : cable->patches) reset_group(scope, patch, std::nullopt, span);
  if (neurons) scope.add(span, model::ClearSpikes{id});
}

void check_reset(Scope& scope, const ast::Expr& named) {
  Context& context = scope.context;
  const Value value = evaluate(scope, named);
  if (const auto* neurons = std::get_if<Neurons>(&value))
    return reset_group(scope, neurons->group, *neurons, named.span);
  if (const auto* bundle = std::get_if<Bundle>(&value); bundle != nullptr && bundle->group && !bundle->is_enabled)
    return reset_group(scope, *bundle->group, std::nullopt, named.span);
  const auto* variable = std::get_if<Quantity>(&value);
  const auto is_declared = [&](VariableId id) {
    const auto& settings = context.model.settings;
    return context.model[id].group ||
           std::ranges::binary_search(model::assigned_variables(context.model, settings), id);
  };
  if (variable == nullptr || !variable->is_assignable ||
      !is_declared(model::assigned_variable(context.model, variable->expr)))
    throw Reported(context.error(named.span, "not-assignable", "{} cannot be reset", context.quote(named.span))
                       .help("`reset` takes a population, a connection, one of their variables or a global `state`"));
  restore(scope, variable->expr, named.span);
}

}  // namespace

bool check_network_statement(Scope& scope, const ast::Item& item) {
  Context& context = scope.context;
  if (const auto element = scope.place.element) {
    const auto* send = item.as<ast::Send>();
    if (send == nullptr || context.model[*element].connection() == nullptr) return false;
    add_send(scope, evaluate_operand(scope, *send->value), send->target.get());
    return true;
  }
  if (const auto* loop = item.as<ast::For>(); loop != nullptr && picks_declarations(scope, *loop)) {
    Scope outside(&scope);
    outside.place.in_loop = false;
    unroll(outside, item, [&](Scope& inside, const ast::Block& body) {
      std::ranges::move(check_block(inside, body), std::back_inserter(*scope.place.block));
    });
    return true;
  }
  if (item.as<ast::Population>() != nullptr || item.as<ast::Connect>() != nullptr) refuse_item(context, item, "here");
  const auto* command = item.as<ast::Command>();
  if (command == nullptr ||
      (command->kind != Kind::Reset && command->kind != Kind::Enable && command->kind != Kind::Disable))
    return false;
  for (const auto& named : command->arguments)
    command->kind == Kind::Reset ? check_reset(scope, *named)
                                 : check_switch(scope, *named, command->kind == Kind::Enable);
  return true;
}

std::optional<std::string> indexed_name(Scope& scope, const ast::Index& index) {
  const auto* name = index.object->as<ast::Name>();
  if (name == nullptr || !std::holds_alternative<Family>(look_up(scope, *name))) return std::nullopt;
  return with_indices(scope, *name, index.subscripts).text;
}

}  // namespace nnm::sema
