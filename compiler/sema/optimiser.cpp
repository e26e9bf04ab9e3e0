// A `plasticity` rule with `on learn`, mixed into one learned variable.
//
// It sees plain numbers: the variable and the loss, each in the unit that it is shown in. One rate then suits variables
// of any units.
#include <algorithm>
#include <cmath>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/learn.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using Binding = ast::Binding::Kind;
using Role = model::Variable::Role;

namespace {

class Optimiser {
 public:
  Optimiser(Scope& caller, const Definition& rule, const Operand& variable, Span use)
      : caller_(caller),
        context_(caller.context),
        rule_(*rule.node),
        use_(use),
        members_(rule.scope, caller.place),
        own_(context_.model[variable.expr].op == Op::Over ? context_.model[variable.expr].operands[0] : variable.expr),
        learned_(context_.model[context_.model[own_].variable()]),
        name_(fmt::format("{} {}", learned_.name, rule_.name.text)) {}

  /// They are evaluated at each update, so that a rate may follow a schedule.
  void take_arguments(std::span<const ast::Argument> arguments) {
    Builtin signature{.name = rule_.name.text};
    std::vector<const ast::Binding*> parameters;
    for (const ast::Item& item : rule_.members)
      if (const auto* binding = item.as<ast::Binding>(); binding != nullptr && binding->kind == Binding::Param) {
        signature.parameters.push_back(binding->label.name.text);
        parameters.push_back(binding);
      }
    signature.positional = parameters.size();
    const Arguments given(caller_, signature, arguments, use_);
    for (size_t position = 0; position < parameters.size(); ++position) {
      const ast::Name& name = parameters[position]->label.name;
      if (!given.has(position) && !parameters[position]->value)
        throw Reported(
            context_.error(use_, "missing-value", "`{}` needs a value for `{}`", rule_.name.text, name.text));
      const Operand value =
          given.has(position) ? given[position] : evaluate_operand(members_, *parameters[position]->value);
      require_rank(context_, value, 0, fmt::format("`{}`", name.text));
      members_.define(name, freeze(caller_, name, Quantity(value)));
    }
  }

  void apply(ExprId gradient, double unit, double unit_of_loss) {
    const std::string owner = learned_.group ? context_.model[*learned_.group].name + "." : "";
    const ExprId updates = add_variable(context_, {owner + name_ + " updates", use_}, Role::State, {}).expr;
    context_.learning->optimisers.push_back({context_.model[own_].variable(), {context_.model[updates].variable()}});
    caller_.add(use_, model::Assign{updates, context_.apply(Op::Add, {updates, context_.real(1)})});
    members_.define({"updates"}, Quantity{updates});

    model::Block body;
    members_.place = {.kind = learned_.group ? Place::Kind::Handler : Place::Kind::Statement,
                      .stream = owner + name_,
                      .element = learned_.group,
                      .block = &body};
    const Quantity w = unit == 1 ? Quantity{own_, {}, true} : add_local(members_, {"w", use_}, {}, learned_.rank);
    if (unit != 1) members_.add(use_, model::Assign{w.expr, context_.apply(Op::Divide, {own_, context_.real(unit)})});
    members_.define({"w"}, w);
    members_.define({"gradient"},
                    Quantity{context_.apply(Op::Multiply, {gradient, context_.real(unit / unit_of_loss)})});
    bool has_handler = false;
    for (const ast::Item& item : rule_.members) declare(item, updates);
    for (const ast::Item& item : rule_.members)
      if (const auto* handler = item.as<ast::Handler>()) {
        std::ranges::move(check_block(members_, handler->body), std::back_inserter(body));
        has_handler = true;
      }
    if (!has_handler)
      throw Reported(
          context_.error(use_, "wrong-kind", "`{}` has no `on learn`, so it is no optimiser", rule_.name.text));
    if (unit != 1) members_.add(use_, model::Assign{own_, context_.apply(Op::Multiply, {w.expr, context_.real(unit)})});
    if (learned_.group) return caller_.add(use_, model::Each{*learned_.group, std::nullopt, std::move(body)});
    std::ranges::move(body, std::back_inserter(*caller_.place.block));
  }

 private:
  void declare(const ast::Item& item, ExprId updates) {
    const auto* binding = item.as<ast::Binding>();
    const auto* handler = item.as<ast::Handler>();
    if (const auto* function = item.as<ast::Function>()) {
      members_.define(function->name, Function{function, &members_});
    } else if (binding != nullptr && binding->kind == Binding::Let) {
      members_.declare(binding->label.name, [this, binding] { return evaluate_let(members_, *binding); });
    } else if (binding != nullptr && binding->kind == Binding::State) {
      members_.define(binding->label.name, add_state(*binding, updates));
    } else if (binding != nullptr ? binding->kind != Binding::Param
                                  : handler == nullptr || handler->event.text != "learn" || handler->time) {
      throw Reported(
          context_.error(item.head, "misplaced", "an optimiser has only `param`, `state`, `let`, `fn` and `on learn`")
              .note(use_, "it is used as one here"));
    }
  }

  /// Its role is a parameter's, so that `reset` leaves it, as it leaves the weights.
  Quantity add_state(const ast::Binding& binding, ExprId updates) {
    const Operand first = evaluate_operand(members_, *binding.value);
    require_rank(context_, first, 0, "the first value of an optimiser's state");
    const Signature signature = signature_of(members_, binding, first);
    const Quantity state =
        add_variable(context_, {name_ + " " + binding.label.name.text, binding.label.name.span},
                     learned_.group ? Role::Param : Role::State, signature, learned_.rank, learned_.group);
    model::Variable& variable = context_.model[context_.model[state.expr].variable()];
    variable.varies_by_element = learned_.group.has_value();
    variable.varies_by_copy = learned_.varies_by_copy;
    context_.learning->optimisers.back().states.push_back(context_.model[state.expr].variable());
    ExprId value = as_type(context_, first, signature.type, "this state");
    const std::vector<ExprId> shape = extents_of(context_, own_);
    if (!shape.empty()) value = fill(context_, value, shape, context_.site(use_));
    members_.add(use_, model::If{context_.apply(Op::Equal, {updates, context_.real(1)}),
                                 {{use_, model::Assign{state.expr, value}}}});
    return state;
  }

  Scope& caller_;
  Context& context_;
  const ast::Definition& rule_;
  Span use_;
  Scope members_;
  ExprId own_;
  const model::Variable& learned_;
  std::string name_;
};

}  // namespace

double size_of_unit(const model::Unit& unit) { return unit.factor * std::pow(10.0, unit.power_of_ten); }

void scope_optimisers(Context& context) {
  model::Model& model = context.model;
  std::vector<model::VariableId> lasting = model::assigned_variables(model, model.settings);
  std::ranges::copy(model::assigned_variables(model, model.initialise), std::back_inserter(lasting));
  for (const LearningFacts::Optimiser& optimiser : context.learning->optimisers) {
    if (model[optimiser.learned].group || std::ranges::count(lasting, optimiser.learned) > 0) {
      std::ranges::copy(optimiser.states, std::back_inserter(context.learning->optimiser_states));
      continue;
    }
    model::Block* home = &model.statements;
    for (model::Procedure& procedure : model.procedures)
      if (std::ranges::count(procedure.locals, optimiser.learned) > 0) {
        home = &procedure.body;
        std::ranges::copy(optimiser.states, std::back_inserter(procedure.locals));
      }
    // Its first assignment is its declaration.
    bool is_declared = false;
    model::expand_statements(*home, [&](const model::Statement& statement, model::Block& out) {
      out.push_back(statement);
      const auto* assign = std::get_if<model::Assign>(&statement.node);
      if (assign != nullptr && assign->target == model.value_of(optimiser.learned) && !std::exchange(is_declared, true))
        out.push_back({statement.span, model::Assign{model.value_of(optimiser.states.front()), context.real(0)}});
    });
  }
}

void apply_optimiser(Scope& scope, const ast::Expr& use, const Operand& variable, const Quantity& gradient,
                     const Measure& loss) {
  Context& context = scope.context;
  const ast::Expr& callee = callee_of(use);
  const Value found = evaluate(scope, callee);
  const auto* rule = std::get_if<Definition>(&found);
  if (rule == nullptr || rule->node->kind != ast::Definition::Kind::Plasticity)
    throw Reported(context.error(callee.span, "wrong-kind", "an optimiser is a `plasticity` rule, and {} is not one",
                                 context.quote(callee.span)));
  Optimiser optimiser(scope, *rule, variable, callee.span);
  optimiser.take_arguments(arguments_of(use));
  optimiser.apply(gradient.expr, size_of_unit(context.unit_now(variable.measure)),
                  size_of_unit(context.unit_now(loss)));
}

}  // namespace nnm::sema
