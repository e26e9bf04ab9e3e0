#include <algorithm>
#include <array>

#include "compiler/sema/expressions.h"
#include "compiler/sema/firing.h"
#include "compiler/sema/items.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/units.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;

namespace {

class Behaviour {
 public:
  explicit Behaviour(Scope& members)
      : members_(members),
        context_(members.context),
        group_(context_.model[members.place.element.value_or(model::GroupId{})]) {}

  void check(const ast::Item& item) {
    if (item.as<ast::Binding>() != nullptr || item.as<ast::Function>() != nullptr ||
        item.as<ast::Procedure>() != nullptr)
      return;
    if (const auto* equation = item.as<ast::Equation>()) return check_equation(*equation);
    if (const auto* handler = item.as<ast::Handler>()) return check_handler(*handler);
    if (item.as<ast::Spike>() != nullptr) return require_first(context_, spike_rule_, item);
    const auto* method = as_command(item, ast::Command::Kind::Method);
    if (method == nullptr) refuse_item(context_, item, "in a neuron");
    require_first(context_, method_, item);
    check_method(*method->arguments[0]);
  }

  void finish() {
    if (spike_rule_ != nullptr)
      std::get<model::Population>(group_.kind).firing = check_firing(members_, *spike_rule_, std::move(on_spike_));
  }

 private:
  void check_equation(const ast::Equation& equation) {
    Scope scope(&members_);
    scope.place.kind = Place::Kind::Equation;
    scope.place.stream += fmt::format(" {}'", context_.sources.text(equation.variable->span));
    std::optional<Operand> variable;
    attempt([&] { variable = differentiated(evaluate_operand(scope, *equation.variable)); });
    const Operand derivative = evaluate_operand(scope, *equation.derivative);
    if (!variable) throw Reported();
    const Measure amount = is_celsius(variable->measure) ? unit_measure("K") : variable->measure;
    const std::string subject = fmt::format("`{}'`", context_.sources.text(variable->span));
    require_measure(context_, derivative, {subject, amount / context_.time(variable->span), variable->declared});
    require_rank(context_, derivative, 0, subject);
    group_.equations.push_back(
        {context_.model[variable->expr].variable(), as_real(context_, derivative), derivative.span});
  }

  Operand differentiated(const Operand& variable) {
    const model::Expr& expr = context_.model[variable.expr];
    const std::string name = context_.quote(variable.span);
    if (!variable.is_assignable || !variable.declared || expr.op != Op::Own || expr.type != Type::Real)
      throw Reported(context_.error(variable.span, "not-assignable", "{} cannot have an equation", name)
                         .help("only a real `state` or `param` of this neuron can"));
    const auto [first, is_new] = equations_.emplace(expr.variable(), variable.span);
    if (!is_new)
      throw Reported(context_.error(variable.span, "given-twice", "{} has two equations", name)
                         .note(first->second, "this is the first"));
    return variable;
  }

  void check_handler(const ast::Handler& handler) {
    const std::string& event = handler.event.text;
    Scope scope(&members_);
    scope.place.kind = Place::Kind::Handler;
    scope.place.stream += " on " + event;
    scope.place.block = event == "spike" ? &on_spike_ : &group_.on_step;
    if (event != "step" && event != "spike" && event != "every") {
      const std::array<std::string, 2> events{"step", "spike"};
      throw Reported(context_.error(handler.event.span, "unknown-name", "a neuron has no event `{}`", event)
                         .help("it has `on step`, `on spike` and `every`")
                         .help(did_you_mean(event, events)));
    }
    if (event != "every" && handler.time)
      throw Reported(context_.error(handler.time->span, "misplaced", "only a synapse's handlers can wait"));
    model::Block body = check_block(scope, handler.body);
    if (event != "every") {
      std::ranges::move(body, std::back_inserter(*scope.place.block));
      return;
    }
    const Operand interval = evaluate_operand(scope, *handler.time);
    const ExprId phase =
        context_.node(Op::Modulo, Type::Int, 0, {context_.node(Op::Step, Type::Int, 0), as_interval(scope, interval)},
                      context_.site(interval.span, "the interval"));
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
    group_.method = static_cast<model::Method>(found - names.begin() + 1);
    group_.method_span = method.span;
  }

  Scope& members_;
  Context& context_;
  model::Group& group_;
  std::map<model::VariableId, Span> equations_;
  model::Block on_spike_;
  const ast::Item* spike_rule_ = nullptr;
  const ast::Item* method_ = nullptr;
};

}  // namespace

void check_behaviour(Scope& members, const ast::Definition& definition) {
  Behaviour behaviour(members);
  for (const ast::Item& item : definition.members) attempt([&] { behaviour.check(item); });
  attempt([&] { behaviour.finish(); });
}

}  // namespace nnm::sema
