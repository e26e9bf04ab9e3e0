#include "compiler/sema/firing.h"

#include <algorithm>
#include <array>

#include "compiler/model/traverse.h"
#include "compiler/sema/access.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::Assign;
using model::ExprId;
using model::Op;
using model::Type;

namespace {

/// A variable for the last step of something, which starts in the past.
model::VariableId add_deadline(Context& context, model::GroupId group, const ast::Name& name) {
  const ExprId own = add_internal(context, group, name, Type::Int);
  add_first_value(context, group, own, context.integer(-1), name.span);
  return context.model[own].variable();
}

size_t count_refractory_items(const ast::Block& items) {
  size_t count = 0;
  for (const ast::Item& item : items) {
    if (item.as<ast::Hold>() != nullptr || as_command(item, ast::Command::Kind::Refractory) != nullptr) ++count;
    if (const auto* branch = item.as<ast::If>())
      count += count_refractory_items(branch->if_true) + count_refractory_items(branch->if_false);
    if (item.as<ast::Evaluate>() != nullptr || item.as<ast::For>() != nullptr || item.as<ast::While>() != nullptr)
      count += 2;  // They may hide any number.
  }
  return count;
}

void extend(Scope& scope, model::VariableId deadline, ExprId end, Span span) {
  const ExprId own = scope.context.model.value_of(deadline);
  scope.add(span, Assign{own, scope.context.apply(Op::Max, {own, end})});
}

/// What a name means, if it is the `v` of a neuron with compartments and nothing hides that.
std::optional<ExprId> membrane_voltage(Scope& scope, model::GroupId group, const ast::Name& name) {
  Context& context = scope.context;
  const CellFacts* cell = cell_of(context, group);
  if (cell == nullptr || name.text != "v") return std::nullopt;
  const ExprId named = as_operand(context, look_up(scope, name), name.span).expr;
  const ExprId of_segment = as_operand(context, look_up(*cell->local, name), name.span).expr;
  const bool is_voltage = context.model[named].op == Op::At && context.model[named].operands[0] == of_segment;
  return is_voltage ? std::optional(named) : std::nullopt;
}

model::VariableId held_variable(Scope& scope, const ast::Name& name) {
  Context& context = scope.context;
  const Operand held = as_operand(context, look_up(scope, name), name.span);
  if (!held.is_assignable || context.model[held.expr].op != Op::Own)
    throw Reported(context.error(name.span, "not-assignable",
                                 "only a neuron's own variable can be held, and `{}` is not one", name.text));
  return context.model[held.expr].variable();
}

/// Fires when a store of exponentially distributed size has drained. That is exact for any rate, however it varies,
/// and costs a random number for each spike rather than for each step.
void fire_at_rate(Scope& scope, const ast::Spike& rule, ExprId is_free, model::Firing& firing) {
  Context& context = scope.context;
  const model::GroupId group = scope.place.element.value_or(model::GroupId{});
  const Operand rate = evaluate_operand(scope, *rule.value);
  require_rate(context, rate);
  require_rank(context, rate, 0, "a rate");
  const auto fresh = [&](model::Site::Renewal renewal) {
    return draw(context, context.random_site(rate.span, scope.place.stream), model::Distribution::Exponential, renewal,
                std::array{context.real(1)});
  };
  const ExprId zero = context.real(0);
  const ExprId store = add_internal(context, group, {"firing rate", rate.span}, Type::Real);
  add_first_value(context, group, store, fresh(model::Site::Renewal::Never), rate.span);
  const ExprId expected = context.apply(
      Op::Multiply, {context.apply(Op::Max, {zero, as_real(context, rate)}), context.node(Op::Dt, Type::Real, 0)});
  const ExprId drained = context.apply(Op::Subtract, {store, context.apply(Op::Select, {is_free, expected, zero})});
  firing.before_test.push_back({rate.span, Assign{store, drained}});
  firing.rate = as_real(context, rate);
  // Written so that it also holds for NaN, which spares the test that every other variable needs at each step.
  firing.condition = context.apply(Op::Not, {context.apply(Op::LessEqual, {zero, store})});
  const ExprId left = context.apply(Op::Select, {is_free, store, zero});
  firing.on_spike.push_back(
      {rate.span, Assign{store, context.apply(Op::Add, {left, fresh(model::Site::Renewal::EachExecution)})}});
  firing.on_spike = {{rate.span, model::Loop{context.apply(Op::Less, {store, zero}), std::move(firing.on_spike)}}};
}

void fire_on_crossing(Scope& scope, const ast::Spike& rule, ExprId is_free, model::Firing& firing) {
  Context& context = scope.context;
  const model::GroupId group = scope.place.element.value_or(model::GroupId{});
  const Operand value = evaluate_operand(scope, *rule.value);
  const Operand threshold = evaluate_operand(scope, *rule.threshold);
  const Operand above{combine(context, ast::BinaryOperator::Greater, value, threshold),
                      join(value.span, threshold.span)};
  require_rank(context, above, 0, "a condition");
  const ExprId was_above = add_internal(context, group, {"was above", above.span}, Type::Bool);
  const bool can_start = !context.model.expressions.contains(above.expr, [&](const model::Expr& part) {
    return part.op == Op::Read && context.model[part.variable()].rank > 0 &&
           !context.settings.contains(part.variable());
  });
  if (can_start) add_first_value(context, group, was_above, above.expr, above.span);
  const ExprId crosses = context.apply(Op::And, {above.expr, context.apply(Op::Not, {was_above})});
  firing.condition = context.apply(Op::And, {crosses, is_free});
  firing.after_test.push_back({above.span, Assign{was_above, above.expr}});
  firing.on_spike.push_back(firing.after_test.back());
}

}  // namespace

bool check_refractoriness(Scope& scope, const ast::Item& item) {
  Context& context = scope.context;
  const auto* hold = item.as<ast::Hold>();
  const auto* refractory = as_command(item, ast::Command::Kind::Refractory);
  if (hold == nullptr && refractory == nullptr) return false;
  const model::GroupId group = scope.place.element.value_or(model::GroupId{});
  const Operand duration = evaluate_operand(scope, hold != nullptr ? *hold->duration : *refractory->arguments[0]);
  const ExprId end =
      context.apply(Op::Add, {context.node(Op::Step, Type::Int, 0), as_steps(context, duration, "a refractory time")});
  GroupFacts& facts = context.groups[group];
  if (!facts.refractory_until) facts.refractory_until = add_deadline(context, group, {"refractory until", item.head});
  const model::VariableId refractory_until = *facts.refractory_until;
  extend(scope, refractory_until, end, item.span);
  if (hold == nullptr) return true;
  for (const ast::Name& name : hold->variables) {
    if (const std::optional<ExprId> voltage = membrane_voltage(scope, group, name)) {
      const model::VariableId until =
          facts.has_one_deadline ? refractory_until : add_deadline(context, group, {"v held until", name.span});
      extend(scope, until, end, item.span);
      hold_voltage(context, group, *voltage, context.model.value_of(until), name.span);
      continue;
    }
    auto& until = context.model[held_variable(scope, name)].held_until;
    if (facts.has_one_deadline) {
      until = refractory_until;
    } else {
      if (!until) until = add_deadline(context, group, {name.text + " held until", name.span});
      extend(scope, *until, end, item.span);
    }
  }
  return true;
}

void finish_firing(Scope& members, const ast::Definition& neuron) {
  Context& context = members.context;
  const ast::Item* found = nullptr;
  for (const ast::Item& each : neuron.members)
    if (each.as<ast::Spike>() != nullptr) attempt([&] { require_first(context, found, each); });
  if (found == nullptr) return;
  const ast::Item& item = *found;
  const auto& rule = std::get<ast::Spike>(item.node);
  GroupFacts& facts = context.groups[members.place.element.value_or(model::GroupId{})];
  facts.has_one_deadline = count_refractory_items(rule.body) == 1;

  Scope scope(&members);
  scope.place.stream += " spike";
  scope.place.kind = Place::Kind::SpikeBlock;
  model::Firing firing{.span = item.head, .on_spike = check_block(scope, rule.body)};
  std::ranges::move(facts.on_spike, std::back_inserter(firing.on_spike));
  // The blocks see a count that includes this spike, and the time of the one before it.
  auto& population = context.population(members.place.element.value_or(model::GroupId{}));
  const ExprId count = context.model.value_of(population.spike_count);
  firing.on_spike.insert(firing.on_spike.begin(),
                         {item.head, Assign{count, context.apply(Op::Add, {count, context.integer(1)})}});
  firing.on_spike.push_back(
      {item.head, Assign{context.model.value_of(population.last_spike), context.node(Op::Time, Type::Real, 0)}});

  scope.place.kind = Place::Kind::Equation;
  const ExprId is_free = facts.refractory_until
                             ? context.apply(Op::Less, {context.model.value_of(*facts.refractory_until),
                                                        context.node(Op::Step, Type::Int, 0)})
                             : context.model.expressions.boolean(true);
  if (rule.kind == ast::Spike::Kind::AtRate)
    fire_at_rate(scope, rule, is_free, firing);
  else if (rule.kind == ast::Spike::Kind::Crosses)
    fire_on_crossing(scope, rule, is_free, firing);
  else
    firing.condition = context.apply(Op::And, {evaluate_condition(scope, *rule.value), is_free});
  population.firing = std::move(firing);
}

}  // namespace nnm::sema
