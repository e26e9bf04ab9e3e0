#include "compiler/sema/elaborate.h"

#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/sema/checkpoints.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/copies.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/files.h"
#include "compiler/sema/items.h"
#include "compiler/sema/learn.h"
#include "compiler/sema/members.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/survey.h"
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

Quantity check_clock(Scope& file, const ast::Block& items, int divisor) {
  Context& context = file.context;
  const Measure milliseconds = unit_measure("ms");
  const Operand dt = find_setting(file, items, Kind::Dt).value_or(Operand{{context.real(1e-4), milliseconds}});
  const bool is_plain = context.dimensions.resolve(dt.measure.dimension).empty();
  if (!is_plain) require_measure(context, dt, {"`dt`", milliseconds});
  context.model.time_unit = context.unit_now(is_plain ? Measure{} : milliseconds);
  model::SetClock clock{as_real(context, dt), context.integer(1)};
  if (divisor != 1) clock.dt = context.apply(model::Op::Divide, {clock.dt, context.real(divisor)});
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

void check_declaration(const Files::Entry& entry) {
  const ast::Item& item = *entry.item;
  if (entry.symbol != nullptr) entry.scope->value_of(*entry.symbol, {});
  if (const auto* connect = item.as<ast::Connect>(); connect != nullptr && !connect->label)
    check_connection(*entry.scope, *connect, item.head);
}

void run_deferred_checks(Context& context) {
  // They stay in the list, since they own the hosts that scopes refer to.
  while (context.deferred_done < context.deferred.size()) context.deferred[context.deferred_done++]();
}

std::optional<Span> first_run(const model::Model& model) {
  std::optional<Span> found;
  model::for_each_statement(model::protocol(model), [&](const model::Statement& statement) {
    if (!found && std::holds_alternative<model::Run>(statement.node)) found = statement.span;
  });
  return found;
}

void check_statements(Files& files, const Scope& file, const std::vector<Files::Entry>& entries) {
  std::map<Scope*, Scope*> scopes;
  for (const auto& [scope, item, symbol] : entries) {
    const bool sets_copies = as_command(*item, Kind::Copies) != nullptr && scope == &file;
    if (is_declaration(*item) || sets_copies) continue;
    Context& context = scope->context;
    Scope*& statements = scopes[scope];
    if (statements == nullptr)
      statements = &context.keep_scope(scope, {.kind = Place::Kind::Statement, .block = &context.model.statements});
    attempt([&, item = item, symbol = symbol] {
      if (item->as<ast::Binding>() == nullptr) return check_statement(*statements, *item);
      if (symbol == nullptr) return;
      statements->value_of(*symbol, {});
      if (const auto run = symbol->is_read_by_member ? first_run(context.model) : std::nullopt)
        context
            .error(symbol->span, "used-too-early", "the network reads {}, so it needs a value before the first run",
                   context.quote(symbol->span))
            .note(*run, "that run is here");
      std::ranges::move(files.take_statements(*symbol), std::back_inserter(context.model.statements));
    });
  }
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
                                      std::span<const Override> overrides, const Embedding& embedding,
                                      Interface& interface, Diagnostics& diagnostics) {
  Context context(sources, diagnostics);
  context.survey = embedding.survey;
  for (const ast::Item& item : items)
    if (as_command(item, Kind::Copies) != nullptr && !context.model.copies) declare_copies(context, item.head);
  Files files(context, overrides, embedding);
  Scope& file = files.declare(file_id, items, true);
  declare_host_functions(file, embedding, interface);
  context.clock.resolve = [&] { return check_clock(file, items, embedding.step_divisor); };
  attempt([&] { context.time({}); });
  const std::vector<Files::Entry> entries = files.outline(file, items);
  interface.texts = files.finish_parameters();
  attempt([&] {
    if (const auto count = find_setting(file, items, Kind::Copies)) set_copies(file, *count);
  });

  for (const Files::Entry& entry : entries)
    if (entry.item->as<ast::Population>() != nullptr) attempt([&] { check_declaration(entry); });
  run_deferred_checks(context);
  for (const Files::Entry& entry : entries)
    if (is_declaration(*entry.item)) attempt([&] { check_declaration(entry); });
  run_deferred_checks(context);
  check_statements(files, file, entries);
  if (diagnostics.empty()) check_changes_are_not_frozen(context);
  expose(file, embedding, interface);

  if (diagnostics.empty()) finish_learning(context);
  if (diagnostics.empty() && context.model.is_stepwise) make_spikes_stepwise(context);

  std::optional<model::Model> model;
  if (diagnostics.empty()) {
    prepare_for_checkpoints(context, embedding.checkpoints);
    resolve_rule_settings(context);
    find_plain_connections(context.model);
    finish_copies(file);
    context.settle_units();
    if (context.model.is_stepwise) add_surrogates(file);
    model::find_usage(context.model);
    validate(context);
    model = context.model;
  }
  check_unused(file, items);
  run_deferred_checks(context);
  if (context.survey != nullptr) context.survey->finish(context);
  return diagnostics.empty() ? std::move(model) : std::nullopt;
}

}  // namespace nnm::sema
