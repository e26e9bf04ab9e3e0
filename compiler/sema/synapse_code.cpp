// What a synapse sends, and when.
#include <algorithm>

#include "compiler/model/arriving.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/ends.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Side;

namespace {

model::Connection& connection_of(Scope& scope) {
  return std::get<model::Connection>(scope.context.model[scope.place.element.value_or(model::GroupId{})].kind);
}

Side side_of(const Context& context, const Neurons& end) {
  return context.model[end.picks.front().subscript].op == Op::Pre ? Side::Pre : Side::Post;
}

model::Send check_send(Scope& scope, const Operand& value, const ast::Expr* named, bool of_spikes) {
  Context& context = scope.context;
  Target target{{std::get<Neurons>(look_up(scope, {"post"}))}};
  if (named != nullptr) {
    target = check_target(scope, *named);
    const auto& picks = target.neurons.picks;
    const Op leaf = picks.size() == 1 ? context.model[picks[0].subscript].op : Op::Constant;
    if (!target.variable || (leaf != Op::Pre && leaf != Op::Post))
      throw Reported(context.error(named->span, "wrong-kind", "a synapse sends to a variable of its own neurons")
                         .help("write it as `post.g`"));
    if (const auto& place = target.neurons.location;
        place && !place->drawn && !synapse_location(context, target.neurons, named->span).point)
      throw Reported(context.error(named->span, "wrong-kind", "this is in many segments, and the synapse lies on none")
                         .help("give the connection a place, as in `at basal`"));
  } else if (Symbol* symbol = scope.find({default_target})) {
    target.variable = {std::get<Quantity>(scope.value_of(*symbol, {})), symbol->span};
  } else {
    throw Reported(context.error(value.span, "wrong-kind", "this connection names no variable to send to")
                       .help("end the connection at one, as in `b.v`, or write `send ... to post.v`"));
  }
  const Operand& variable = target.variable.value();
  require_receiver(context, variable, of_spikes);
  const std::string subject = fmt::format("what is sent to {}", context.quote(variable.span));
  require_measure(context, value, {subject, variable.measure, variable.declared});
  require_rank(context, value, 0, subject);
  const model::Expr& receiver = context.model[variable.expr];
  return {model::assigned_variable(context.model, variable.expr), side_of(context, target.neurons),
          as_real(context, value), receiver.op == Op::At ? std::optional(receiver.operands[1]) : std::nullopt};
}

/// The value of a member that all synapses share, as the file's settings give it.
Operand fixed_for_connection(Scope& scope, Operand value, std::string_view subject) {
  Context& context = scope.context;
  for (const model::VariableId variable : model::mentioned_variables(context.model, value.expr))
    if (context.model[variable].group) context.fixed_members.emplace(variable, value.span);
  value.expr = with_first_values(context.model, connection_of(scope), value.expr);
  require_setting(context, value, subject);
  if (context.model.expressions.contains(value.expr, [](const model::Expr& part) { return part.op == Op::Draw; }))
    throw Reported(
        context.error(value.span, "not-constant", "{} must be the same for all of a connection's synapses", subject));
  return value;
}

}  // namespace

ExprId with_first_values(model::Model& model, const model::Connection& connection, ExprId expr) {
  return model.expressions.rewrite(expr, [&](ExprId part) {
    const auto first = model[part].op == Op::Own ? connection.first_values.find(model[part].variable())
                                                 : connection.first_values.end();
    return first == connection.first_values.end() ? part : first->second;
  });
}

void add_send(Scope& scope, const Operand& value, const ast::Expr* target) {
  scope.add(value.span, check_send(scope, value, target, true));
}

void add_flow(Scope& scope, const Operand& value, const ast::Expr* target) {
  const model::Send send = check_send(scope, value, target, false);
  connection_of(scope).flows.push_back({value.span, send.variable, send.side, send.value});
}

void add_spike_handler(Scope& scope, const ast::Name& event, const std::optional<Operand>& wait, model::Block body) {
  Context& context = scope.context;
  const auto end = std::get<Neurons>(look_up(scope, {event.text}));
  if (!context.groups[end.group].can_fire)
    throw Reported(
        context.error(event.span, "never-fires", "`{}` has no spikes for this to act on", context.model[end.group].name)
            .help(fmt::format("give `{}` a rule such as `spike when v > threshold`",
                              context.model[end.group].model_name)));
  model::Handler handler{event.span, side_of(context, end), event.text == "pre", std::nullopt, false, std::move(body)};
  ExprId steps = wait ? as_steps(context, fixed_for_connection(scope, *wait, "a handler's wait"), "a handler's wait")
                      : context.integer(0);
  if (handler.is_arrival && handler.event == Side::Post) {
    const Operand delay = as_operand(context, look_up(scope, {"delay"}), event.span);
    steps = context.apply(
        Op::Add,
        {steps, as_steps(context, fixed_for_connection(scope, delay, "the delay on the way back"), "a delay")});
  }
  if (steps != context.integer(0)) handler.wait = add_setting(context, {"wait", event.span}, {steps});
  connection_of(scope).handlers.push_back(std::move(handler));
}

void find_plain_connections(model::Model& model) {
  if (model.is_stepwise) return;
  for (model::Group& group : model.groups) {
    auto* connection = std::get_if<model::Connection>(&group.kind);
    if (connection == nullptr || group.variables.size() != 2 || !group.model_name.empty() || !group.equations.empty() ||
        !group.on_step.empty() || !connection->flows.empty() || connection->handlers.size() != 1)
      continue;
    const model::Handler& handler = connection->handlers.front();
    const auto* send = handler.body.size() == 1 ? std::get_if<model::Send>(&handler.body.front().node) : nullptr;
    if (send == nullptr || send->segment || handler.wait || handler.event != Side::Pre || send->side != Side::Post ||
        send->value != model.value_of(connection->weight))
      continue;
    connection->target_variable = send->variable;
    connection->handlers.clear();
  }
}

Quantity sum_over_synapses(Arguments& in, model::GroupId group, Side side, const Neurons& end, bool is_mean) {
  Context& context = in.context;
  if (in.scope.place.kind == Place::Kind::Declaration)
    throw Reported(context.error(in.span, "misplaced", "`{}` cannot give a first value", in.callee)
                       .help("assign the value in a statement"));
  require_rank(context, in[0], 0, "what is summed");
  const auto sum = [&](ExprId value) {
    const ExprId sums = context.node(Op::SynapseSum, model::Type::Real, 1, {value}, group, static_cast<double>(side));
    return subscript(context, sums, {&end.picks.front().subscript, 1}, end.picks.front().site);
  };
  const ExprId total = sum(as_real(context, in[0]));
  return {is_mean ? context.apply(Op::Divide, {total, sum(context.real(1))}) : total, in[0].measure};
}

Quantity sent_so_far(Arguments& in) {
  model::Model& model = in.context.model;
  const Operand state = in[0];
  ExprId inner = state.expr;
  while (model[inner].op == Op::Subscript || model[inner].op == Op::Over || model[inner].op == Op::At)
    inner = model[inner].operands[0];
  if (model[state.expr].rank > 0 || model[inner].op != Op::Own || model[inner].type != model::Type::Real ||
      !model::mentions(model, state.expr, {Op::Post}))
    throw Reported(
        in.context.error(in.span, "misplaced", "`arriving` is for a synapse, and takes a state of its target")
            .help("write it as `post.g + arriving(post.g)`"));
  const ExprId sent = model::arriving_at(model.expressions, model[inner].variable());
  return {model.expressions.rewrite(state.expr, [&](ExprId part) { return part == inner ? sent : part; }),
          state.measure};
}

model::Rewriter delaying(Context& context, Op pre, model::VariableId delay) {
  return {context.model, [&context, pre, delay](ExprId id) -> std::optional<ExprId> {
            const model::Expr& expr = context.model[id];
            if (expr.op == Op::Over) return id;
            if (expr.op != Op::Subscript || expr.rank > 0 || expr.operands.size() > 2 ||
                context.model[expr.operands[0]].op != Op::Over || context.model[expr.operands[1]].op != pre)
              return std::nullopt;
            return context.node(Op::Past, expr.type, 0,
                                {expr.operands[0], expr.operands[1], context.model.value_of(delay)}, expr.id);
          }};
}

}  // namespace nnm::sema
