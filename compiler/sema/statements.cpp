#include "compiler/sema/statements.h"

#include <algorithm>

#include "compiler/sema/arrays.h"
#include "compiler/sema/bounds.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/checkpoints.h"
#include "compiler/sema/copies.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/firing.h"
#include "compiler/sema/items.h"
#include "compiler/sema/learn.h"
#include "compiler/sema/network_statements.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;
using Kind = ast::Command::Kind;

namespace {

model::Block check_loop_body(Scope& scope, const ast::Block& items) {
  Scope inside(&scope);
  inside.place.in_loop = true;
  return check_block(inside, items);
}

void check_if(Scope& scope, const ast::If& node, Span span) {
  model::If result;
  const bool is_sound = attempt([&] { result.condition = evaluate_condition(scope, *node.condition); });
  result.if_true = check_block(scope, node.if_true);
  result.if_false = check_block(scope, node.if_false);
  if (is_sound) scope.add(span, std::move(result));
}

/// A condition, with the calls that must precede each test of it.
std::pair<ExprId, model::Block> repeated_condition(Scope& scope, const ast::Expr& expr) {
  ExprId condition{};
  model::Block calls = collect_calls(scope, [&](Scope& inside) { condition = evaluate_condition(inside, expr); });
  return {condition, std::move(calls)};
}

void check_while(Scope& scope, const ast::While& node, Span span) {
  model::Loop loop;
  const bool is_sound =
      attempt([&] { std::tie(loop.condition, loop.body) = repeated_condition(scope, *node.condition); });
  if (!loop.body.empty()) {
    loop.body.push_back({span, model::If{loop.condition, {}, {{span, model::Break{}}}}});
    loop.condition = scope.context.model.expressions.boolean(true);
  }
  std::ranges::move(check_loop_body(scope, node.body), std::back_inserter(loop.body));
  if (is_sound) scope.add(span, std::move(loop));
}

/// Starts the counter of a `for`, and gives what the loop's variable stands for.
Value begin_for(Scope& scope, const ast::For& node, model::Loop& loop) {
  Context& context = scope.context;
  const Operand values = evaluate_operand(scope, *node.values);
  const model::Expr& expr = context.model[values.expr];
  if (expr.rank == 0)
    throw Reported(context
                       .error(values.span, "wrong-shape", "`for` needs an array or a range, but {} is a single value",
                              context.quote(values.span))
                       .help("count with `0..n`"));
  const auto fixed = [&](ExprId value) {
    return std::get<Quantity>(freeze(scope, node.variable, Quantity{value})).expr;
  };
  const bool counts = expr.op == Op::Range && expr.operands[2] == context.integer(1);
  const ExprId array = counts ? values.expr : fixed(values.expr);
  const ExprId end = counts ? fixed(expr.operands[1]) : extent(context, array, 0);
  const ExprId counter = add_local(scope, node.variable, {Type::Int}, 0).expr;
  note_implied_whole(context, counter, context.node(Op::Index, Type::Int, 0));
  scope.add(values.span, model::Assign{counter, counts ? expr.operands[0] : context.integer(0)});
  loop.condition = context.apply(Op::Less, {counter, end});
  loop.next.push_back({values.span, model::Assign{counter, context.apply(Op::Add, {counter, context.integer(1)})}});
  return Quantity{counts ? counter : subscript(context, array, {&counter, 1}, context.site(values.span)),
                  values.measure, false, node.variable.span};
}

void check_for(Scope& scope, const ast::For& node, Span span) {
  if (check_batches(scope, node, span)) return;
  model::Loop loop;
  Scope inside(&scope);
  Symbol& variable = inside.declare(node.variable, nullptr);
  attempt([&] { variable.value = begin_for(scope, node, loop); });
  loop.body = check_loop_body(inside, node.body);
  if (variable.value) scope.add(span, std::move(loop));
}

void check_run(Scope& scope, const ast::Run& node, Span span) {
  Context& context = scope.context;
  model::Run run{context.integer(1)};
  if (node.amount) {
    const Operand amount = evaluate_operand(scope, *node.amount);
    require_rank(context, amount, 0, "the length of a run");
    run.steps = node.in_steps ? as_whole(context, amount, "a count of steps")
                              : as_steps(context, amount, "the length of a run");
  }
  model::Block calls;
  if (node.until) std::tie(run.until, calls) = repeated_condition(scope, *node.until);
  if (calls.empty()) return scope.add(span, run);
  // The runtime cannot call a procedure between steps, so a loop takes them one by one.
  const ExprId left = add_local(scope, {"steps left", span}, {Type::Int}, 0).expr;
  scope.add(span, model::Assign{left, run.steps});
  calls.insert(calls.begin(), {span, model::Run{context.integer(1)}});
  calls.push_back({span, model::If{run.until.value_or(ExprId{}), {{span, model::Break{}}}}});
  scope.add(span, model::Loop{context.apply(Op::Less, {context.integer(0), left}),
                              std::move(calls),
                              {{span, model::Assign{left, context.apply(Op::Subtract, {left, context.integer(1)})}}}});
}

void check_evaluation(Scope& scope, const ast::Expr& expr) {
  if (const auto* call = expr.as<ast::Call>()) {
    const Value callee = evaluate_callee(scope, *call->callee, "procedure");
    if (const auto* procedure = std::get_if<Procedure>(&callee)) {
      call_procedure(scope, *procedure, *call, expr.span, false);
      return;
    }
  }
  evaluate(scope, expr);
  const auto* binary = expr.as<ast::Binary>();
  throw Reported(scope.context.error(expr.span, "unused-value", "this value is not used")
                     .help(binary != nullptr && binary->op == ast::BinaryOperator::Equal
                               ? "assign with `=`; `==` compares"
                               : "show it with `print` or `report`, or assign it"));
}

/// The statements that only the file can have.
bool check_protocol(Scope& scope, const ast::Item& item) {
  if (const auto* run = item.as<ast::Run>())
    check_run(scope, *run, item.span);
  else if (const auto* report = item.as<ast::Report>())
    check_report(scope, *report, item.span);
  else if (const auto* record = item.as<ast::Record>())
    check_record(scope, *record, item.span);
  else if (const auto* print = as_command(item, Kind::Print))
    scope.add(item.span, model::Print{evaluate_text(scope, *print->arguments[0])});
  else if (const auto* assertion = as_command(item, Kind::Assert))
    check_assert(scope, *assertion, item.span);
  else if (const auto* write = as_command(item, Kind::Write))
    check_write(scope, *write, item.span);
  else
    return check_checkpoint(scope, item);
  return true;
}

void check_assert_of_element(Scope& scope, const ast::Command& command) {
  const ast::Expr& condition = *command.arguments[0];
  std::string reason = scope.context.quote(condition.span) + " is false";
  if (command.arguments.size() > 1) {
    reason.clear();
    for (const model::TextPiece& piece : evaluate_text(scope, *command.arguments[1])) {
      if (piece.value)
        throw Reported(scope.context.error(command.arguments[1]->span, "misplaced",
                                           "in a handler, the text of an `assert` cannot show values"));
      reason += piece.text;
    }
  }
  add_requirement(scope, evaluate_condition(scope, condition), condition.span, "assertion-failed",
                  "assertion failed: " + reason);
}

void check_own_statement(Scope& scope, const ast::Item& item) {
  const auto* binding = item.as<ast::Binding>();
  if (binding != nullptr && (binding->kind == ast::Binding::Kind::Let || binding->kind == ast::Binding::Kind::Var)) {
    // The name is declared after its value, which may read an outer one of the same name.
    std::optional<Value> value;
    attempt([&] { value = check_local(scope, *binding); });
    scope.declare(binding->label.name, nullptr).value = value;
    return;
  }
  if (const auto* node = item.as<ast::Assignment>()) return check_assignment(scope, *node, item.span);
  if (const auto* node = item.as<ast::If>()) return check_if(scope, *node, item.head);
  if (const auto* node = item.as<ast::For>()) return check_for(scope, *node, item.head);
  if (const auto* node = item.as<ast::While>()) return check_while(scope, *node, item.head);
  if (const auto* node = item.as<ast::Evaluate>()) return check_evaluation(scope, *node->value);
  if (scope.place.in_loop && as_command(item, Kind::Break) != nullptr) return scope.add(item.span, model::Break{});
  if (scope.place.in_loop && as_command(item, Kind::Continue) != nullptr)
    return scope.add(item.span, model::Continue{});
  if (const auto* node = as_command(item, Kind::Return)) return check_return(scope, *node, item.span);
  if (scope.place.kind == Place::Kind::SpikeBlock && check_refractoriness(scope, item)) return;
  if (const auto* node = as_command(item, Kind::Assert); node != nullptr && scope.place.element)
    return check_assert_of_element(scope, *node);
  if (scope.place.element) refuse_item(scope.context, item, "in this handler");
  if (check_protocol(scope, item) || check_learning(scope, item)) return;
  if (item.as<ast::Population>() != nullptr || item.as<ast::Connect>() != nullptr)
    scope.context.refuse_unimplemented(item.head, "declarations inside `for` and `if`");
  refuse_item(scope.context, item, "here");
}

}  // namespace

Value evaluate_let(Scope& scope, const ast::Binding& binding) {
  Value value = evaluate(scope, *binding.value);
  if (binding.annotation) {
    const Operand operand = as_operand(scope.context, value, binding.value->span);
    const Signature signature = signature_of(scope, binding, operand);
    value = Quantity{as_type(scope.context, operand, signature.type, scope.context.quote(binding.label.name.span)),
                     signature.measure};
  }
  if (auto* quantity = std::get_if<Quantity>(&value)) {
    quantity->is_assignable = false;
    quantity->declared = binding.label.name.span;
  }
  return value;
}

Value check_local(Scope& scope, const ast::Binding& binding) {
  Context& context = scope.context;
  const ast::Name& name = plain_name(context, binding.label);
  if (binding.kind == ast::Binding::Kind::Let) return freeze(scope, name, evaluate_let(scope, binding));
  const Operand value = evaluate_operand(scope, *binding.value);
  const Quantity variable = add_local(scope, name, signature_of(scope, binding, value), context.model[value.expr].rank);
  scope.add(name.span, model::Assign{variable.expr, check_stored_value(context, {variable, name.span}, value)});
  return variable;
}

void check_statement(Scope& scope, const ast::Item& item) {
  if (check_network_statement(scope, item)) return;
  const model::Block& top_level = scope.context.model.statements;
  const size_t earlier = top_level.size();
  check_own_statement(scope, item);
  for (size_t added = earlier; added < top_level.size(); ++added) check_known_bounds(scope.context, top_level[added]);
}

model::Block check_block(Scope& scope, const ast::Block& items) {
  model::Block block;
  Scope inside(&scope);
  inside.place.block = &block;
  for (const ast::Item& item : items) attempt([&] { check_statement(inside, item); });
  return block;
}

ExprId as_interval(Scope& scope, const Operand& interval) {
  Context& context = scope.context;
  const ExprId steps = as_steps(context, interval, "an interval");
  const std::string rule = "an interval must be at least one step";
  const auto length = known_value(context, as_real(context, interval));
  const auto dt =
      context.clock.value ? known_value(context, std::get<Quantity>(*context.clock.value).expr) : std::nullopt;
  // Durations round to the nearest step. One on the very edge is left to the check at run time.
  constexpr double under_half = 0.499;
  if (length && dt && *length < under_half * *dt)
    throw Reported(context.error(interval.span, "bad-duration", "{}", rule));
  add_requirement(scope, context.apply(Op::Less, {context.integer(0), steps}), interval.span, "bad-duration", rule);
  return steps;
}

void add_requirement(Scope& scope, ExprId condition, Span span, const std::string& kind, const std::string& message) {
  model::If test{condition};
  test.if_false.push_back({span, model::Refuse{kind, message}});
  scope.add(span, std::move(test));
}

}  // namespace nnm::sema
