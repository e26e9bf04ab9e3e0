#include <algorithm>

#include "compiler/sema/access.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/network_statements.h"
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
    const auto declared = indexed_name(scope, *index);
    return declared ? declared : path_of(scope, *index->object);
  }
  const auto* member = expr.as<ast::Member>();
  const auto owner = member != nullptr ? path_of(scope, *member->object) : std::nullopt;
  return owner ? std::optional(*owner + "." + member->name.text) : std::nullopt;
}

/// If `value` is part of a population's variable, the indices of those neurons.
std::optional<ExprId> picked_indices(Context& context, ExprId value) {
  const model::Expr& expr = context.model[value];
  if (expr.op == Op::Over && context.model[expr.group()].population() != nullptr)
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

}  // namespace

void check_assert(Scope& scope, const ast::Command& command, Span span) {
  const ast::Expr& condition = *command.arguments[0];
  model::If test{evaluate_condition(scope, condition)};
  model::Text reason = command.arguments.size() > 1 ? evaluate_text(scope, *command.arguments[1])
                                                    : model::Text{{scope.context.quote(condition.span) + " is false"}};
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
  std::optional<Quantity> kept;
  attempt([&] {
    kept = std::get<Quantity>(freeze(scope, report.label.name, Quantity(evaluate_operand(drawing, *report.value))));
    scope.add(span, model::Report{std::move(name), kept->expr, context.unit(kept->measure)});
  });
  // Later statements read a report by its name, as in `assert rate > 1 Hz`, unless the name means something else.
  if (!report.label.indices.empty()) return;
  Symbol* symbol = scope.find(report.label.name);
  if (symbol != nullptr && !symbol->is_report) return;
  symbol = scope.find_here(report.label.name.text);
  if (symbol == nullptr) symbol = &scope.declare(report.label.name, nullptr);
  symbol->is_report = true;
  symbol->value = kept;
}

void check_record(Scope& scope, const ast::Record& record, Span span) {
  Context& context = scope.context;
  Scope drawing(&scope);
  drawing.place.stream = "record";
  const Value value = evaluate(drawing, *record.value);
  if (const auto* spikes = std::get_if<Spikes>(&value)) {
    if (record.interval)
      throw Reported(
          context.error(record.interval->span, "misplaced", "spikes are recorded as they happen, not at intervals"));
    model::RecordSpikes result{claim_recording_name(scope, record), spikes->neurons.group};
    if (!spikes->neurons.picks.empty()) result.indices = indices_of(context, spikes->neurons);
    return scope.add(span, std::move(result));
  }
  const Operand operand = as_operand(context, value, record.value->span);
  model::RecordValues result{.name = claim_recording_name(scope, record),
                             .value = freeze_picks(scope, operand.expr, operand.span),
                             .unit = context.unit(operand.measure),
                             .interval = context.integer(1)};
  result.column = result.name.substr(result.name.rfind('.') + 1);
  result.indices = picked_indices(context, result.value);
  if (record.interval) result.interval = as_interval(scope, evaluate_operand(scope, *record.interval));
  scope.add(span, std::move(result));
}

}  // namespace nnm::sema
