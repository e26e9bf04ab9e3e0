#include "compiler/sema/copies.h"

#include <limits>

#include "compiler/model/copies.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

namespace {

constexpr int64_t most_elements = std::numeric_limits<int32_t>::max();

Diagnostic& refuse(Context& context, Span span, const char* kind, const char* message) {
  return context.error(span, kind, "{}", message).note(context.model.copies.value().span, "the network has copies");
}

void check_limits(Context& context) {
  const model::Model& model = context.model;
  const auto require_shared = [&](ExprId value, Span span) {
    if (model::varies_by_copy(model, value))
      refuse(context, span, "shared-by-copies", "the copies share this, so it cannot be made from a state of one")
          .help("make it from a `param`");
  };
  for (const model::Group& group : model.groups) {
    if (group.cable() != nullptr)
      refuse(context, group.span, "not-implemented", "cells with compartments cannot have copies")
          .help("make the population larger, with a cell for each trial");
    const model::Connection* connection = group.connection();
    if (connection == nullptr) continue;
    for (const auto& [variable, value] : connection->first_values)
      if (!model[variable].varies_by_copy) require_shared(value, model[variable].span);
    if (connection->where) require_shared(*connection->where, group.span);
  }
  model::for_each_statement(model::protocol(model), [&](const model::Statement& statement) {
    if (const auto* record = std::get_if<model::RecordSpikes>(&statement.node); record != nullptr && record->indices)
      refuse(context, statement.span, "not-implemented", "only the spikes of a whole population can be recorded");
  });
}

/// A draw that only gives states their first values is made for each copy. Others are the same for all.
void draw_first_states_apart(model::Model& model) {
  std::set<const ExprId*> of_states;
  for (const model::Statement& statement : model.initialise)
    if (const auto* assign = std::get_if<model::Assign>(&statement.node);
        assign != nullptr && model[model::assigned_variable(model, assign->target)].varies_by_copy)
      of_states.insert(&assign->value);
  for (const model::Group& group : model.groups)
    if (const model::Connection* connection = group.connection())
      for (const auto& [variable, value] : connection->first_values)
        if (model[variable].varies_by_copy) of_states.insert(&value);
  std::vector<ExprId> apart, others;
  model::for_each_expression(model,
                             [&](ExprId& root) { (of_states.contains(&root) ? apart : others).push_back(root); });
  std::set<model::SiteId> shared;
  for (const ExprId id : model.expressions.reachable(others))
    if (model[id].op == Op::Draw) shared.insert(model[id].site());
  for (const ExprId id : model.expressions.reachable(apart))
    if (model[id].op == Op::Draw && model[id].rank == 0 && !shared.contains(model[id].site()))
      model[model[id].site()].renewal = model::Site::Renewal::EachStep;
}

}  // namespace

void declare_copies(Context& context, Span span) {
  const Quantity active =
      add_variable(context, {"copies at work", span}, model::Variable::Role::Internal, {model::Type::Int});
  context.model.copies = {span, context.integer(1), active.expr};
  context.model.is_stepwise = true;
}

void set_copies(Scope& file, const Operand& count) {
  Context& context = file.context;
  model::Copies& copies = context.model.copies.value();
  copies.most = add_setting(context, {"copies", count.span}, {as_whole(context, count, "the number of copies")});
  Scope settings(&file, {.block = &context.model.settings});
  add_requirement(settings,
                  context.apply(Op::And, {context.apply(Op::Less, {context.integer(0), copies.most}),
                                          context.apply(Op::LessEqual, {copies.most, context.integer(most_elements)})}),
                  count.span, "bad-size", "the number of copies must be from 1 to 2,147,483,647");
  settings.add(count.span, model::Assign{copies.active, copies.most});
}

Value with_axis_of_copies(Scope& scope, Value member, Span span) {
  model::Model& model = scope.context.model;
  auto* quantity = std::get_if<Quantity>(&member);
  if (quantity == nullptr || scope.place.element) return member;
  quantity->expr = model::for_all_copies(model, quantity->expr);
  if (model[quantity->expr].op == Op::Transpose && model::varies_by_copy(model, quantity->expr))
    throw Reported(refuse(scope.context, span, "not-implemented", "the copies' states cannot be read in reverse")
                       .help("read this through the connection that it reverses"));
  return member;
}

void finish_copies(Scope& file) {
  Context& context = file.context;
  model::Model& model = context.model;
  if (!model.copies) return;
  for (model::Variable& variable : model.variables) variable.varies_by_element |= variable.varies_by_copy;
  Scope settings(&file, {.block = &model.settings});
  for (model::Group& group : model.groups) {
    auto* population = std::get_if<model::Population>(&group.kind);
    if (population == nullptr) continue;
    const ExprId size = add_setting(context, {"size of the copies", group.span},
                                    {context.apply(Op::Multiply, {population->size, model.copies->most})});
    population->size_of_copies = size;
    add_requirement(settings, context.apply(Op::LessEqual, {size, context.integer(most_elements)}), group.span,
                    "bad-size", "a population can have at most 2,147,483,647 neurons in all its copies");
  }
  draw_first_states_apart(model);
  check_limits(context);
}

}  // namespace nnm::sema
