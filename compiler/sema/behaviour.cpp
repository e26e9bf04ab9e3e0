#include <algorithm>
#include <array>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/members.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/units.h"
#include "compiler/syntax/item_keywords.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;

namespace {

class Behaviour {
 public:
  Behaviour(Scope& members, const ast::Definition& definition, const Mixing& mixing)
      : members_(members),
        context_(members.context),
        id_(members.place.element.value_or(model::GroupId{})),
        group_(context_.model[id_]),
        definition_(definition),
        mixing_(mixing) {}

  void check(const ast::Item& item) {
    if (item.as<ast::Binding>() != nullptr || item.as<ast::Function>() != nullptr ||
        item.as<ast::Procedure>() != nullptr)
      return;
    if (definition_.kind == ast::Definition::Kind::Neuron && (item.as<ast::Spike>() != nullptr || is_cell_item(item)))
      return;
    if (definition_.kind == ast::Definition::Kind::Channel && is_channel_item(item)) return;
    if (const auto* handler = item.as<ast::Handler>()) return check_handler(*handler);
    if (const auto* send = item.as<ast::Send>(); send != nullptr && group_.connection() != nullptr) {
      Scope scope = scope_for(Place::Kind::Equation, "send");
      return add_flow(scope, evaluate_operand(scope, *send->value), send->target.get());
    }
    if (mixing_.is_way_back) return;
    if (const auto* equation = item.as<ast::Equation>()) return check_equation(*equation);
    const auto* method = as_command(item, ast::Command::Kind::Method);
    if (method == nullptr) refuse_item(context_, item, fmt::format("in a {}", syntax::keyword(definition_.kind)));
    require_first(context_, method_, item);
    check_method(*method->arguments[0]);
  }

 private:
  Scope scope_for(Place::Kind kind, std::string_view part, model::Block* block = nullptr) {
    return {
        &members_,
        {.kind = kind, .stream = fmt::format("{} {}", members_.place.stream, part), .element = id_, .block = block}};
  }

  /// Whether this is a rule, and the variable is not its own.
  bool is_hosts(model::VariableId variable) {
    const model::Variable& declared = context_.model[variable];
    if (!mixing_.is_enabled || !declared.group) return false;
    const Symbol* own = members_.find_here(declared.name);
    return own == nullptr || own->span != declared.span;
  }

  void refuse_delay(model::VariableId variable, Span span) {
    if (group_.connection() != nullptr && context_.model[variable].group && context_.model[variable].name == "delay")
      throw Reported(context_.error(span, "not-assignable", "a delay cannot change during a run")
                         .help("assign it in a statement, between runs"));
  }

  void check_equation(const ast::Equation& equation) {
    Scope scope = scope_for(Place::Kind::Equation, fmt::format("{}'", context_.sources.text(equation.variable->span)));
    std::optional<Operand> variable;
    attempt([&] { variable = differentiated(evaluate_operand(scope, *equation.variable)); });
    const Operand derivative = evaluate_operand(scope, *equation.derivative);
    if (!variable) throw Reported();
    const Measure amount = is_celsius(variable->measure) ? unit_measure("K") : variable->measure;
    const std::string subject = fmt::format("`{}'`", context_.sources.text(variable->span));
    require_measure(context_, derivative, {subject, amount / context_.time(variable->span), variable->declared});
    require_rank(context_, derivative, 0, subject);
    const model::VariableId id = context_.model[variable->expr].variable();
    ExprId term = as_real(context_, derivative);
    if (is_hosts(id)) term = context_.apply(Op::Select, {mixing_.is_enabled.value(), term, context_.real(0)});
    add_equation(context_.model, group_, {id, term, derivative.span});
  }

  Operand differentiated(const Operand& variable) {
    const model::Expr& expr = context_.model[variable.expr];
    const std::string name = context_.quote(variable.span);
    if (!variable.is_assignable || expr.op != Op::Own || expr.type != Type::Real ||
        context_.model[expr.variable()].role == model::Variable::Role::Internal)
      throw Reported(context_.error(variable.span, "not-assignable", "{} cannot have an equation", name)
                         .help("only a real `state` or `param` of this model or its host can"));
    refuse_delay(expr.variable(), variable.span);
    const auto [first, is_new] = equations_.emplace(expr.variable(), variable.span);
    if (!is_new)
      throw Reported(context_.error(variable.span, "given-twice", "{} has two equations", name)
                         .note(first->second, "this is the first"));
    return variable;
  }

  /// Puts a rule's changes to its host, and its assertions, under the rule's switch.
  void guard(model::Block& block) {
    if (!mixing_.is_enabled) return;
    model::expand_statements(block, [&](model::Statement statement, model::Block& out) {
      const auto* assign = std::get_if<model::Assign>(&statement.node);
      const bool changes_host = assign != nullptr ? is_hosts(model::assigned_variable(context_.model, assign->target))
                                                  : std::holds_alternative<model::Send>(statement.node);
      if (!changes_host && !std::holds_alternative<model::Refuse>(statement.node))
        return out.push_back(std::move(statement));
      auto* open = out.empty() ? nullptr : std::get_if<model::If>(&out.back().node);
      if (open == nullptr || open->condition != mixing_.is_enabled) {
        out.push_back({statement.span, model::If{mixing_.is_enabled.value()}});
        open = &std::get<model::If>(out.back().node);
      }
      open->if_true.push_back(std::move(statement));
    });
  }

  void check_event(const ast::Handler& handler) {
    const bool is_synapse = group_.connection() != nullptr;
    const std::vector<std::string> events =
        is_synapse ? std::vector<std::string>{"step", "pre", "post"} : std::vector<std::string>{"step", "spike"};
    const std::string& event = handler.event.text;
    if (event == "learn")
      throw Reported(context_.error(handler.event.span, "misplaced", "a rule with `on learn` is an optimiser")
                         .help("use it in a statement, as in `learn link.w with Adam { ... }`"));
    if (event != "every" && std::ranges::find(events, event) == events.end())
      throw Reported(context_
                         .error(handler.event.span, "unknown-name", "a {} has no event `{}`",
                                is_synapse ? "synapse" : "neuron", event)
                         .help(fmt::format("it has `on {}` and `every`", fmt::join(events, "`, `on ")))
                         .help(did_you_mean(event, events)));
    if (handler.time && (event == "step" || event == "spike"))
      throw Reported(
          context_.error(handler.time->span, "misplaced", "only a synapse's `on pre` and `on post` can wait"));
  }

  void check_handler(const ast::Handler& handler) {
    check_event(handler);
    const std::string& event = handler.event.text;
    const bool is_spike_at_end = event == "pre" || event == "post";
    if (mixing_.is_way_back && !is_spike_at_end) return;
    Scope scope = scope_for(Place::Kind::Handler, "on " + event,
                            event == "spike" ? &context_.groups[id_].on_spike : &group_.on_step);
    model::Block body = check_block(scope, handler.body);
    model::for_each_statement(body, [&](const model::Statement& statement) {
      if (const auto* assign = std::get_if<model::Assign>(&statement.node))
        refuse_delay(model::assigned_variable(context_.model, assign->target), statement.span);
    });
    guard(body);
    const auto time = handler.time ? std::optional(evaluate_operand(scope, *handler.time)) : std::nullopt;
    if (is_spike_at_end) return add_spike_handler(scope, handler.event, time, std::move(body));
    if (!time) {
      std::ranges::move(body, std::back_inserter(*scope.place.block));
      return;
    }
    const ExprId phase =
        context_.node(Op::Modulo, Type::Int, 0, {context_.node(Op::Step, Type::Int, 0), as_interval(scope, *time)},
                      context_.site(time->span, "the interval"));
    scope.add(handler.event.span, model::If{context_.apply(Op::Equal, {phase, context_.integer(0)}), std::move(body)});
  }

  void check_method(const ast::Expr& method) {
    const std::array<std::string, 6> names{"exact", "euler",          "exponential_euler",
                                           "rk4",   "backward_euler", "crank_nicolson"};
    const std::string_view text = context_.sources.text(method.span);
    const auto* found = std::ranges::find(names, text);
    if (found == names.end())
      throw Reported(context_.error(method.span, "unknown-name", "unknown method {}", context_.quote(method.span))
                         .help(fmt::format("the methods are `{}`", fmt::join(names, "`, `")))
                         .help(did_you_mean(text, names)));
    const auto chosen = static_cast<model::Method>(found - names.begin() + 1);
    if (group_.method != model::Method::Automatic && group_.method != chosen)
      throw Reported(context_.error(method.span, "given-twice", "`{}` is given two methods", group_.name)
                         .note(group_.method_span, "this is the first"));
    group_.method = chosen;
    group_.method_span = method.span;
  }

  Scope& members_;
  Context& context_;
  model::GroupId id_;
  model::Group& group_;
  const ast::Definition& definition_;
  Mixing mixing_;
  std::map<model::VariableId, Span> equations_;
  const ast::Item* method_ = nullptr;
};

}  // namespace

void add_equation(model::Model& model, model::Group& group, const model::Equation& equation) {
  const auto earlier = std::ranges::find(group.equations, equation.variable, &model::Equation::variable);
  if (earlier == group.equations.end())
    group.equations.push_back(equation);
  else
    earlier->derivative = model.expressions.apply(Op::Add, {earlier->derivative, equation.derivative});
}

void check_behaviour(Scope& members, const ast::Definition& definition, const Mixing& mixing) {
  Behaviour behaviour(members, definition, mixing);
  for (const ast::Item& item : definition.members) attempt([&] { behaviour.check(item); });
}

}  // namespace nnm::sema
