#include "compiler/sema/access.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/ends.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/members.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/unroll.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

namespace {

/// Its weights are a variable of the target population.
class BackgroundHost : public Host {
 public:
  BackgroundHost(Scope& file, const ast::Name& name, const Target& target, Span span)
      : Host(file.context, name), target_(target) {
    group_ = target.neurons.group;
    block_ = &context_.keep_scope(
        &file, {.stream = "connect " + name.text, .element = group_, .block = &context_.model.initialise});
    block_->define({"post"}, neuron_at(context_, group_, Op::Index, name.span));
    selection_ = select(file, target.neurons, span);
  }

  Bundle check(const ast::Connect& node, const Operand& variable) {
    for (const ast::Item& item : chosen_items(*block_->parent(), node.body))
      if (!take_line(item) || (item.as<ast::Assignment>() != nullptr && lines_.size() > lines_.count("w")))
        throw Reported(context_.error(item.head, "misplaced", "background input has no {}", context_.quote(item.head))
                           .help("each target gets a train of its own, from the start; to wire it, use a "
                                 "`PoissonSource` population"));
    Quantity own = add_variable(context_, {name_.text + ".w", name_.span}, model::Variable::Role::Param,
                                {model::Type::Real, variable.measure}, 0, group_);
    own.declared = variable.declared;
    if (!apply_line("w", own)) initialise(own, name_.span, default_weight(context_, variable, name_.span));

    Scope scope(block_);
    scope.place.kind = Place::Kind::Equation;
    const model::SiteId site = context_.random_site(node.source->span, scope.place.stream);
    Operand rate = Arguments(scope, {"background", {"rate"}, 1, 1}, std::get<ast::Call>(node.source->node).arguments,
                             node.source->span)[0];
    require_rate(context_, rate);
    context_.population(group_).backgrounds.push_back({name_.text, selection_, context_.model[variable.expr].variable(),
                                                       for_neuron(rate), context_.model[own.expr].variable(), site});
    Scope& members = context_.keep_scope(nullptr, {});
    members.define({"w"}, Quantity{across(context_, target_.neurons, own.expr), own.measure, true});
    return {"a connection", &members, selection_.count};
  }

 private:
  void initialise(const Quantity& own, Span /*name*/, Operand value) override {
    require_measure(context_, value, {"`w`", own.measure, own.declared});
    add_first_value(context_, group_, own.expr, for_neuron(value), value.span);
  }

  ExprId for_neuron(Operand value) {
    // Neurons outside the selection borrow the values of its nearest member; nothing is sent to them.
    const ExprId last = context_.apply(Op::Subtract, {selection_.count, context_.integer(1)});
    const ExprId position = context_.apply(
        Op::Max, {context_.apply(Op::Min, {position_in(context_, selection_, Op::Index, value.span), last}),
                  context_.integer(0)});
    value.expr = as_real(context_, value);
    return element_of(context_, value, {&selection_.count, 1}, {&position, 1}, name_.text);
  }

  Target target_;
  model::Selection selection_;
};

}  // namespace

Bundle check_background(Scope& file, const ast::Name& name, const ast::Connect& connect) {
  const Target target = check_target(file, *connect.target);
  const Operand variable = require_variable(file.context, target, connect.target->span);
  require_receiver(file.context, variable, true);
  if (file.context.model[variable.expr].op == Op::At)
    throw Reported(file.context
                       .error(connect.target->span, "misplaced",
                              "background input goes to a channel that is inserted `at` a point")
                       .help("for input all over a region, connect a `PoissonSource` population"));
  return std::make_shared<BackgroundHost>(file, name, target, connect.target->span)->check(connect, variable);
}

}  // namespace nnm::sema
