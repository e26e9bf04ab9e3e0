#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/network_statements.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

namespace {

/// `cells[:3].v` is recorded as `cells.v`.
std::optional<std::string> path_of(Scope& scope, const ast::Expr& expr) {
  if (const auto* name = expr.as<ast::Name>()) return name->text;
  if (const auto* index = expr.as<ast::Index>()) {
    if (const Value object = index->object->as<ast::Member>() != nullptr ? evaluate(scope, *index->object) : Value{};
        is_family_of_compartments(object))
      return with_indices(scope, {path_of(scope, *index->object).value_or("")}, index->subscripts).text;
    const auto declared = indexed_name(scope, *index);
    return declared ? declared : path_of(scope, *index->object);
  }
  if (const auto* call = expr.as<ast::Call>();
      call != nullptr && call->callee->as<ast::Member>() != nullptr && call->arguments.size() == 1) {
    const auto compartment = path_of(scope, *call->callee);
    const auto point = known_value(scope.context, evaluate_operand(scope, *call->arguments[0].value).expr);
    return compartment && point ? std::optional(fmt::format("{}({})", *compartment, *point)) : std::nullopt;
  }
  const auto* member = expr.as<ast::Member>();
  const auto owner = member != nullptr ? path_of(scope, *member->object) : std::nullopt;
  return owner ? std::optional(*owner + "." + member->name.text) : std::nullopt;
}

/// If `value` is part of a population's variable, the indices of those neurons.
std::optional<ExprId> picked_indices(Context& context, ExprId value) {
  const model::Expr& expr = context.model[value];
  if (expr.op == Op::Over && expr.rank == 1 && context.model[expr.group()].population() != nullptr)
    return indices_of(context, {expr.group()});
  if (expr.op != Op::Subscript) return std::nullopt;
  const auto whole = picked_indices(context, expr.operands[0]);
  if (!whole) return std::nullopt;
  auto operands = expr.operands;
  operands[0] = *whole;
  return context.node(Op::Subscript, model::Type::Int, expr.rank, {operands.data(), operands.size()}, expr.id);
}

std::string claim_recording_name(Scope& scope, const ast::Record& record) {
  Context& context = scope.context;
  const auto name = record.label ? label_name(scope, *record.label).text : path_of(scope, *record.value);
  const Span span = record.label ? record.label->name.span : record.value->span;
  if (!name)
    throw Reported(context.error(span, "unnamed-recording", "this recording needs a name for its file")
                       .help("write `record name = ...`"));
  const auto [earlier, is_new] = context.recordings.emplace(*name, span);
  if (!is_new)
    throw Reported(context.error(span, "duplicate-name", "two recordings would be written to `{}.csv`", *name)
                       .note(earlier->second, "this is the first")
                       .help("name one of them, as in `record name = ...`"));
  return *name;
}

/// Picks are fixed when recording starts, so that columns keep their meaning.
ExprId freeze_picks(Scope& scope, ExprId value, Span span) {
  Context& context = scope.context;
  if (context.model[value].op != Op::Subscript || !picked_indices(context, value)) return value;
  auto operands = context.model[value].operands;
  operands[0] = freeze_picks(scope, operands[0], span);
  operands[1] = std::get<Quantity>(freeze(scope, {"recorded", span}, Quantity{operands[1]})).expr;
  return context.model.expressions.rebuild(value, {operands.data(), operands.size()});
}

/// A `record` that is met again goes on with its file, so it must mean the same neurons.
void require_same_neurons(Scope& scope, ExprId indices, Span span) {
  Context& context = scope.context;
  const bool can_recur = scope.place.in_loop || !procedure_facts(context).open.empty();
  if (!can_recur || is_setting(context, indices)) return;
  const int rank = context.model[indices].rank;
  const auto global = [&](model::Type type, int axes) {
    return add_variable(context, {"recorded", span}, model::Variable::Role::State, {type}, axes).expr;
  };
  const ExprId has_started = global(model::Type::Bool, 0);
  const ExprId first = global(model::Type::Int, rank);
  ExprId are_same = context.apply(Op::Equal, {first, indices});
  if (rank > 0) {
    are_same =
        context.apply(Op::And, {context.apply(Op::Equal, {extent(context, first, 0), extent(context, indices, 0)}),
                                reduce(context, model::Reduction::All, as_real(context, {are_same}), -1,
                                       model::Type::Bool, context.site(span))});
  }
  add_requirement(scope, context.apply(Op::Or, {context.apply(Op::Not, {has_started}), are_same}), span,
                  "duplicate-name",
                  "this recording has started already, with other neurons; list them all in one `record`");
  scope.add(span, model::Assign{first, indices});
  scope.add(span, model::Assign{has_started, context.model.expressions.boolean(true)});
}

/// A recording is sampled between steps, long after its statement has run.
void require_lasting(Context& context, const Operand& value, ExprId sampled, bool calls) {
  const std::vector<model::VariableId> mentioned = model::mentioned_variables(context.model, sampled);
  const auto is_sampled = [&](model::VariableId variable) { return std::ranges::binary_search(mentioned, variable); };
  const auto is_argument = [&](const model::Procedure& procedure) {
    return std::ranges::any_of(procedure.parameters, is_sampled);
  };
  if (calls || std::ranges::any_of(context.model.procedures, is_argument))
    throw Reported(context
                       .error(value.span, "misplaced", "a recording cannot {}",
                              calls ? "call a procedure" : "read a procedure's argument")
                       .help("record a `state` that statements set"));
}

/// Stores a report's value under its name. `earlier` is the name's value, if an enclosing block has reported it.
Quantity keep_report(Scope& scope, const ast::Name& name, const Operand& value, const std::optional<Value>& earlier) {
  Context& context = scope.context;
  const model::Expr& expr = context.model[value.expr];
  Quantity kept =
      earlier ? std::get<Quantity>(*earlier)
              : add_local(scope, name, {expr.type == model::Type::Bool ? expr.type : model::Type::Real, value.measure},
                          expr.rank);
  scope.add(name.span, model::Assign{kept.expr, check_stored_value(context, {kept, name.span}, value)});
  kept.is_assignable = false;
  return kept;
}

}  // namespace

void check_assert(Scope& scope, const ast::Command& command, Span span) {
  const ast::Expr& condition = *command.arguments[0];
  model::If test{evaluate_condition(scope, condition)};
  model::Text reason{{scope.context.quote(condition.span) + " is false"}};
  if (command.arguments.size() > 1)
    test.if_false = collect_calls(scope, [&](Scope& inside) { reason = evaluate_text(inside, *command.arguments[1]); });
  reason.insert(reason.begin(), {"assertion failed: "});
  test.if_false.push_back({condition.span, model::Fail{std::move(reason)}});
  scope.add(span, std::move(test));
}

void check_report(Scope& scope, const ast::Report& report, Span span) {
  Context& context = scope.context;
  model::Text name{{report.label.name.text}};
  for (const auto& index : report.label.indices) {
    name.push_back({name.size() == 1 ? "[" : ", "});
    std::ranges::move(evaluate_text(scope, *index), std::back_inserter(name));
  }
  if (!report.label.indices.empty()) name.push_back({"]"});
  Scope drawing(&scope);
  drawing.place.stream = "report " + report.label.name.text;
  // Later statements read a report by its name, as in `assert rate > 1 Hz`, unless the name means something else.
  Symbol* symbol = scope.find(report.label.name);
  // The file's `let`s and procedures see only the file's own names.
  const Symbol* of_file =
      scope.place.block == &context.model.statements ? scope.parent()->find_here(report.label.name.text) : nullptr;
  Scope& home = scope.place.block == &context.model.statements && (of_file == nullptr || of_file->is_report)
                    ? *scope.parent()
                    : scope;
  const bool is_readable =
      report.label.indices.empty() && (symbol == nullptr || symbol->is_report || can_be_called(*symbol));
  const bool is_repeated_within =
      is_readable && symbol != nullptr && symbol->is_report && symbol != home.find_here(report.label.name.text);
  std::optional<Value> kept;
  attempt([&] {
    Operand value = evaluate_operand(drawing, *report.value);
    if (is_readable) value.expr = std::get<Quantity>(freeze(scope, report.label.name, Quantity(value))).expr;
    scope.add(span, model::Report{std::move(name), value.expr, context.unit(value.measure)});
    if (is_readable)
      kept = keep_report(scope, report.label.name, value, is_repeated_within ? symbol->value : std::nullopt);
  });
  if (!is_readable || is_repeated_within) return;
  symbol = home.find_here(report.label.name.text);
  if (symbol == nullptr) symbol = &home.declare(report.label.name, nullptr);
  symbol->is_report = true;
  symbol->value = kept;
}

void check_write(Scope& scope, const ast::Command& command, Span span) {
  const ast::Expr& name = *command.arguments[0];
  if (name.as<ast::Text>() == nullptr) evaluate_string(scope, name);
  model::Text text = evaluate_text(scope, name);
  Scope drawing(&scope);
  drawing.place.stream = "write";
  const Operand value = evaluate_operand(drawing, *command.arguments[1]);
  scope.add(span, model::Write{std::move(text), value.expr, scope.context.unit(value.measure)});
}

void check_record(Scope& scope, const ast::Record& record, Span span) {
  Context& context = scope.context;
  Scope drawing(&scope);
  drawing.place.stream = "record";
  Value value;
  model::Block calls = collect_calls(drawing, [&](Scope& inside) { value = evaluate(inside, *record.value); });
  if (const auto* spikes = std::get_if<Spikes>(&value)) {
    if (record.interval)
      throw Reported(
          context.error(record.interval->span, "misplaced", "spikes are recorded as they happen, not at intervals"));
    model::RecordSpikes result{claim_recording_name(scope, record), spikes->neurons.group};
    if (!spikes->neurons.picks.empty()) result.indices = indices_of(context, spikes->neurons);
    std::ranges::move(calls, std::back_inserter(*scope.place.block));
    if (result.indices) require_same_neurons(scope, *result.indices, span);
    const ExprId own = recorded_since(context, result.group);
    const ExprId earliest = context.apply(Op::Min, {own, context.node(Op::Time, model::Type::Real, 0)});
    scope.add(span, model::Assign{across(context, spikes->neurons, own), across(context, spikes->neurons, earliest)});
    return scope.add(span, std::move(result));
  }
  const Operand operand = as_operand(context, value, record.value->span);
  model::RecordValues result{.name = claim_recording_name(scope, record),
                             .value = freeze_picks(scope, operand.expr, operand.span),
                             .unit = context.unit(operand.measure),
                             .interval = context.integer(1)};
  result.column = result.name.substr(result.name.rfind('.') + 1);
  result.indices = picked_indices(context, result.value);
  require_lasting(context, operand, result.value, !calls.empty());
  if (result.indices) require_same_neurons(scope, *result.indices, span);
  if (record.interval) result.interval = as_interval(scope, evaluate_operand(scope, *record.interval));
  scope.add(span, std::move(result));
}

}  // namespace nnm::sema
