#include "compiler/sema/elaborate.h"

#include <algorithm>

#include "compiler/model/usage.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/files.h"
#include "compiler/sema/items.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/units.h"
#include "compiler/sema/validate.h"

namespace nnm::sema {

using Kind = ast::Command::Kind;

namespace {

/// The value of a command that a file has at most once.
std::optional<Operand> find_setting(Scope& file, const ast::Block& items, Kind kind) {
  const ast::Item* found = nullptr;
  for (const ast::Item& item : items)
    if (as_command(item, kind) != nullptr) attempt([&] { require_first(file.context, found, item); });
  if (found == nullptr) return std::nullopt;
  const Operand value = evaluate_operand(file, *as_command(*found, kind)->arguments[0]);
  require_rank(file.context, value, 0, file.context.quote(found->head));
  require_setting(file.context, value, file.context.quote(found->head));
  return value;
}

Quantity check_clock(Scope& file, const ast::Block& items) {
  Context& context = file.context;
  const Measure milliseconds = unit_measure("ms");
  const Operand dt = find_setting(file, items, Kind::Dt).value_or(Operand{{context.real(1e-4), milliseconds}});
  const bool is_plain = context.dimensions.resolve(dt.measure.dimension).empty();
  if (!is_plain) require_measure(context, dt, {"`dt`", milliseconds});
  context.model.time_unit = context.unit_now(is_plain ? Measure{} : milliseconds);
  model::SetClock clock{as_real(context, dt), context.integer(1)};
  attempt([&] {
    if (const auto seed = find_setting(file, items, Kind::Seed)) clock.seed = as_whole(context, *seed, "a seed");
  });
  file.add(dt.span, clock);
  return {clock.dt, is_plain ? Measure{} : milliseconds};
}

bool is_declaration(const ast::Item& item) {
  if (const auto* binding = item.as<ast::Binding>())
    return binding->kind != ast::Binding::Kind::Let && binding->kind != ast::Binding::Kind::Var;
  return item.as<ast::Function>() != nullptr || item.as<ast::Procedure>() != nullptr ||
         item.as<ast::Definition>() != nullptr || item.as<ast::Population>() != nullptr ||
         item.as<ast::Connect>() != nullptr || as_command(item, Kind::Dt) != nullptr ||
         as_command(item, Kind::Seed) != nullptr || as_command(item, Kind::Import) != nullptr;
}

void check_declaration(Scope& file, const ast::Item& item) {
  if (const auto* binding = item.as<ast::Binding>()) look_up(file, binding->label.name);
  if (const auto* procedure = item.as<ast::Procedure>()) look_up(file, procedure->name);
  if (const auto* population = item.as<ast::Population>()) look_up(file, population->label.name);
  if (const auto* connect = item.as<ast::Connect>()) {
    if (connect->label)
      look_up(file, connect->label->name);
    else
      check_connection(file, *connect, item.head);
  }
  const auto* definition = item.as<ast::Definition>();
  if (definition == nullptr || definition->kind == ast::Definition::Kind::Neuron) return;
  file.context.refuse_unimplemented(item.head, fmt::format("{} definitions", file.context.quote(item.head)));
}

/// A function's dimensions depend on its arguments, but its names can be checked without any.
void check_unused_function(Scope& file, const ast::Function& function) {
  Scope inside(&file, {.kind = Place::Kind::Equation});
  for (const ast::Parameter& parameter : function.parameters) inside.declare(parameter.name, nullptr);
  evaluate(inside, *function.body);
}

/// Leaves the context with groups that are not part of the network.
void check_unused(Scope& file, const ast::Block& items) {
  const auto is_unused = [&](const void* node) {
    return node != nullptr && !file.context.used_declarations.contains(node);
  };
  for (const ast::Item& item : items) {
    if (const auto* definition = item.as<ast::Definition>();
        is_unused(definition) && definition->kind == ast::Definition::Kind::Neuron)
      attempt([&] { check_unused_neuron({definition, &file}); });
    if (const auto* function = item.as<ast::Function>(); is_unused(function))
      attempt([&] { check_unused_function(file, *function); });
  }
  check_unused_procedures(file);
}

}  // namespace

std::optional<model::Model> elaborate(Sources& sources, FileId file_id, const ast::Block& items,
                                      std::span<const Override> overrides, Diagnostics& diagnostics) {
  Context context(sources, diagnostics);
  Files files(context, overrides);
  Scope& file = files.declare(file_id, items, true);
  context.clock.resolve = [&] { return check_clock(file, items); };
  attempt([&] { context.time({}); });
  files.finish_parameters();

  for (const ast::Item& item : items)
    if (item.as<ast::Population>() != nullptr) attempt([&] { check_declaration(file, item); });
  for (auto& [group, facts] : context.populations)
    if (facts.finish) facts.finish();
  for (const ast::Item& item : items)
    if (is_declaration(item)) attempt([&] { check_declaration(file, item); });

  Scope statements(&file, {.kind = Place::Kind::Statement, .block = &context.model.statements});
  for (const ast::Item& item : items) {
    if (is_declaration(item)) continue;
    attempt([&] {
      const auto* binding = item.as<ast::Binding>();
      if (binding == nullptr) return check_statement(statements, item);
      file.value_of(*file.find_here(binding->label.name.text), binding->label.name);
      std::ranges::move(files.take_statements(*binding), std::back_inserter(context.model.statements));
    });
  }

  std::optional<model::Model> model;
  if (diagnostics.empty()) {
    context.settle_units();
    model::find_usage(context.model);
    validate(context);
    model = context.model;
  }
  check_unused(file, items);
  return diagnostics.empty() ? std::move(model) : std::nullopt;
}

}  // namespace nnm::sema
