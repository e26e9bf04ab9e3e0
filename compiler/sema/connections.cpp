#include "compiler/sema/connections.h"

#include <algorithm>
#include <array>

#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;
using Role = model::Variable::Role;

namespace {

/// The lines of a `connect` block.
struct Lines {
  const ast::Item* rule = nullptr;
  const ast::Item* where = nullptr;
  const ast::Item* weight = nullptr;
  const ast::Item* delay = nullptr;
  std::vector<const ast::Binding*> lets;
};

const ast::Expr& argument_of(const ast::Item& item) {
  const auto* command = item.as<ast::Command>();
  return command != nullptr ? *command->arguments[0] : *std::get<ast::Assignment>(item.node).value;
}

void sort_line(Context& context, const ast::Item& item, Lines& lines) {
  if (as_command(item, ast::Command::Kind::By) != nullptr) return require_first(context, lines.rule, item);
  if (as_command(item, ast::Command::Kind::Where) != nullptr) return require_first(context, lines.where, item);
  if (const auto* binding = item.as<ast::Binding>(); binding != nullptr && binding->kind == ast::Binding::Kind::Let)
    return lines.lets.push_back(binding);
  const auto* assignment = item.as<ast::Assignment>();
  if (assignment == nullptr) refuse_item(context, item, "in the block of a connection");
  const std::string_view name = context.sources.text(assignment->target->span);
  if (name != "w" && name != "delay")
    throw Reported(context.error(assignment->target->span, "unknown-member", "a synapse has no member `{}`", name)
                       .help("it has a weight `w` and a `delay`"));
  if (assignment->op)
    throw Reported(context.error(item.span, "misplaced", "a connection's block gives first values")
                       .help(fmt::format("write `{} = value`", name)));
  require_first(context, name == "w" ? lines.weight : lines.delay, item);
}

model::Selection select(Scope& file, const Neurons& neurons, Span span) {
  Context& context = file.context;
  const Operand indices{{indices_of(context, neurons)}, span};
  require_setting(context, indices, "the end of a connection");
  if (std::ranges::any_of(neurons.picks, [&](const auto& pick) { return context.model[pick.subscript].rank > 0; }))
    throw Reported(context.error(span, "wrong-kind", "the end of a connection must be a population or a slice of one")
                       .help("to connect listed neurons, use `by pairs(pre_indices, post_indices)`"));
  const auto keep = [&](const char* name, ExprId value) { return add_setting(context, {name, span}, {value}); };
  const ExprId one = context.integer(1);
  if (context.model[indices.expr].rank == 0)
    return {neurons.group, keep("start", indices.expr), keep("count", one), keep("stride", one)};
  model::Selection selection{.population = neurons.group, .count = keep("count", extent(context, indices.expr, 0))};
  const auto element_or = [&](int64_t position, ExprId otherwise) {
    const ExprId place = context.integer(position);
    return context.apply(Op::Select, {context.apply(Op::Less, {place, selection.count}),
                                      subscript(context, indices.expr, {&place, 1}, context.site(span)), otherwise});
  };
  selection.start = keep("start", element_or(0, context.integer(0)));
  const ExprId second = element_or(1, context.apply(Op::Add, {selection.start, one}));
  selection.stride = keep("stride", context.apply(Op::Subtract, {second, selection.start}));
  Scope settings(&file, {.block = &context.model.settings});
  add_requirement(settings, context.apply(Op::LessEqual, {one, selection.stride}), span, "bad-slice",
                  "the neurons at the end of a connection must be in ascending order");
  return selection;
}

class ConnectionChecker {
 public:
  ConnectionChecker(Scope& file, const ast::Connect& node, Span span)
      : file_(file), context_(file.context), node_(node), span_(node.label ? node.label->name.span : span) {
    name_ = node.label ? plain_name(context_, *node.label).text
                       : fmt::format("{} -> {}", context_.sources.text(node.source->span),
                                     context_.sources.text(node.target->span));
  }

  Bundle check() {
    if (node_.both_ways)
      context_.refuse_unimplemented(join(node_.source->span, node_.target->span), "connections in both directions");
    bool is_sound = true;
    for (const ast::Item& item : node_.body) is_sound &= attempt([&] { sort_line(context_, item, lines_); });
    const auto* call = node_.source->as<ast::Call>();
    const bool is_background = call != nullptr && context_.sources.text(call->callee->span) == "background";
    if (!is_background) is_sound &= attempt([&] { check_source(); });
    is_sound &= attempt([&] { check_target(); });
    if (!is_sound) throw Reported();
    return is_background ? check_background(*call) : check_synapses();
  }

 private:
  Place place(std::optional<model::GroupId> element = std::nullopt) const {
    return {.stream = "connect " + name_, .element = element, .block = &context_.model.initialise};
  }

  void check_source() {
    Scope scope(&file_, place());
    const Value value = evaluate(scope, *node_.source);
    const Span span = node_.source->span;
    if (std::holds_alternative<Quantity>(value) && node_.source->as<ast::Member>() != nullptr)
      context_.refuse_unimplemented(span, "continuous connections");
    const auto* spikes = std::get_if<Spikes>(&value);
    const auto* neurons = spikes != nullptr ? &spikes->neurons : std::get_if<Neurons>(&value);
    if (neurons == nullptr)
      throw Reported(context_.error(span, "wrong-kind",
                                    "a connection starts from neurons or `background(rate)`, but {} is {}",
                                    context_.quote(span), kind_of(value)));
    source_ = *neurons;
    if (!context_.populations[source_.group].can_fire)
      throw Reported(context_.error(span, "never-fires", "{} has no spikes to send", context_.quote(span))
                         .help(fmt::format("give `{}` a rule such as `spike when v > threshold`",
                                           context_.model[source_.group].model_name)));
  }

  void check_target() {
    Scope scope(&file_, place());
    const Span span = node_.target->span;
    const auto* member = node_.target->as<ast::Member>();
    const Value owner = evaluate(scope, member != nullptr ? *member->object : *node_.target);
    if (member == nullptr || !std::holds_alternative<Neurons>(owner))
      throw Reported(context_.error(span, "wrong-kind", "a connection ends at a variable of some neurons")
                         .help(std::holds_alternative<Neurons>(owner)
                                   ? fmt::format("say what a spike adds to, as in `{}.v`", context_.sources.text(span))
                                   : ""));
    target_ = std::get<Neurons>(owner);
    variable_ = as_operand(context_, own_member(context_, target_.group, member->name), member->name.span);
    const model::Expr& own = context_.model[variable_.expr];
    if (own.op != Op::Own || !variable_.is_assignable || own.type != Type::Real ||
        context_.model[own.variable()].role != Role::State) {
      Diagnostic& error =
          context_.error(member->name.span, "not-assignable",
                         "spikes can only add to a real `state`, and `{}` is not one", member->name.text);
      if (variable_.declared) error.note(*variable_.declared, "it is declared here");
      throw Reported(error);
    }
  }

  /// The scope of the block's lines. A `let` is checked even if nothing uses it.
  void declare_lets(Scope& scope) {
    for (const ast::Binding* let : lines_.lets)
      scope.declare(plain_name(context_, let->label), [&scope, let] {
        Scope inside(&scope);
        inside.place.stream += " let " + let->label.name.text;
        return evaluate_let(inside, *let);
      });
    for (const ast::Binding* let : lines_.lets) attempt([&] { look_up(scope, let->label.name); });
  }

  Operand evaluate_line(Scope& scope, const ast::Item& line, const Need& need) {
    Scope inside(&scope);
    inside.place.stream += " " + need.subject;
    Operand value = evaluate_operand(inside, argument_of(line));
    require_measure(context_, value, need);
    value.expr = as_real(context_, value);
    if (value.measure.spelling.empty()) value.measure = need.measure;
    return value;
  }

  Operand check_weight(Scope& scope) {
    if (lines_.weight != nullptr)
      return evaluate_line(scope, *lines_.weight, {"`w`", variable_.measure, variable_.declared});
    if (context_.dimensions.settle(variable_.measure.dimension).empty())
      return {{context_.real(1), variable_.measure}, span_};
    throw Reported(context_.error(span_, "missing-value", "this connection needs a weight")
                       .help(fmt::format("say what a spike adds to {}, as in `w = 1 {}`",
                                         context_.quote(variable_.span), context_.unit_now(variable_.measure).name)));
  }

  /// The element of `array` at the position `at`, in an array of this shape.
  ExprId element_of(const Operand& array, std::span<const ExprId> shape, std::span<const ExprId> at) {
    require_rank(context_, array, static_cast<int>(shape.size()), "the values of this connection");
    if (context_.model[array.expr].rank == 0) return array.expr;
    const model::SiteId site = context_.site(array.span, fmt::format("`{}`", name_));
    return subscript(context_, fill(context_, array.expr, shape, site), at, site);
  }

  ExprId position_in(const model::Selection& selection, Op leaf) {
    const ExprId offset = context_.apply(Op::Subtract, {context_.node(leaf, Type::Int, 0), selection.start});
    return context_.node(Op::FloorDivide, Type::Int, 0, {offset, selection.stride}, context_.site(span_));
  }

  Bundle check_background(const ast::Call& call) {
    for (const ast::Item* line : {lines_.rule, lines_.where, lines_.delay})
      if (line != nullptr)
        throw Reported(context_.error(line->head, "misplaced", "background input has no {}", context_.quote(line->head))
                           .help("each target gets a train of its own, from the start; to wire it, use a "
                                 "`PoissonSource` population"));
    model::Background background{.name = name_,
                                 .target = select(file_, target_, node_.target->span),
                                 .target_variable = context_.model[variable_.expr].variable(),
                                 .site = context_.random_site(node_.source->span, place().stream)};
    Scope scope(&file_, place(target_.group));
    scope.define({"post"}, neuron_at(context_, target_.group, Op::Index, span_));
    declare_lets(scope);
    // Neurons outside the selection borrow the values of its nearest member; nothing is sent to them.
    const ExprId last = context_.apply(Op::Subtract, {background.target.count, context_.integer(1)});
    const ExprId position = context_.apply(
        Op::Max, {context_.apply(Op::Min, {position_in(background.target, Op::Index), last}), context_.integer(0)});
    const auto for_neuron = [&](const Operand& value) {
      return element_of(value, {&background.target.count, 1}, {&position, 1});
    };

    const Operand weight = check_weight(scope);
    Quantity own = add_variable(context_, {name_ + ".w", weight.span}, Role::Param, {Type::Real, weight.measure}, 0,
                                target_.group);
    add_first_value(context_, target_.group, own.expr, for_neuron(weight), weight.span);
    background.weight = context_.model[own.expr].variable();

    scope.place.kind = Place::Kind::Equation;
    Operand rate = Arguments(scope, {"background", {"rate"}, 1, 1}, call.arguments, node_.source->span)[0];
    require_rate(context_, rate);
    rate.expr = as_real(context_, rate);
    background.rate = for_neuron(rate);
    std::get<model::Population>(context_.model[target_.group].kind).backgrounds.push_back(background);

    Scope& members = context_.keep_scope(nullptr, {});
    own.expr = across(context_, target_, own.expr);
    members.define({"w"}, own);
    return {"a connection", &members, background.target.count};
  }

  Bundle check_synapses() {
    model::Connection connection{.source = select(file_, source_, node_.source->span),
                                 .target = select(file_, target_, node_.target->span),
                                 .target_variable = context_.model[variable_.expr].variable(),
                                 .rule_site = context_.random_site(span_, place().stream)};
    const auto group = static_cast<model::GroupId>(context_.model.groups.size());
    context_.model.groups.push_back({.name = name_, .span = span_, .kind = connection});
    Scope scope(&file_, place(group));
    scope.define({"pre"}, neuron_at(context_, source_.group, Op::Pre, span_));
    scope.define({"post"}, neuron_at(context_, target_.group, Op::Post, span_));
    declare_lets(scope);

    bool is_sound = attempt([&] {
      if (lines_.rule != nullptr) check_rule(scope, argument_of(*lines_.rule), connection);
    });
    is_sound &= attempt([&] {
      if (lines_.where == nullptr) return;
      const ExprId where = evaluate_condition(scope, argument_of(*lines_.where));
      connection.where = connection.where ? context_.apply(Op::And, {where, *connection.where}) : where;
    });
    connection.is_matrix = connection.rule == model::Rule::All && !connection.where;

    const Measure& time = context_.time(span_);
    Operand weight;
    Operand delay{{context_.real(0), time}, span_};
    is_sound &= attempt([&] { weight = check_weight(scope); });
    is_sound &= attempt([&] {
      if (lines_.delay != nullptr) delay = evaluate_line(scope, *lines_.delay, {"`delay`", time});
    });
    if (!is_sound) throw Reported();
    const ExprId size = context_.node(Op::Size, Type::Int, 0, {}, group);
    const auto for_synapse = [&](const Operand& value) {
      if (!connection.is_matrix)
        return element_of(value, {&size, 1}, std::array{context_.node(Op::Index, Type::Int, 0)});
      if (context_.model[value.expr].rank == 0) return value.expr;
      return element_of(value, std::array{connection.target.count, connection.source.count},
                        std::array{position_in(connection.target, Op::Post), position_in(connection.source, Op::Pre)});
    };
    const Quantity w = add_variable(context_, {"w", weight.span}, Role::Param, {Type::Real, weight.measure}, 0, group);
    const Quantity wait =
        add_variable(context_, {"delay", delay.span}, Role::Param, {Type::Real, delay.measure}, 0, group);
    connection.weight = context_.model[w.expr].variable();
    connection.delay = context_.model[wait.expr].variable();
    connection.first_values = {{connection.weight, for_synapse(weight)}, {connection.delay, for_synapse(delay)}};
    context_.model[group].kind = connection;
    scope.add(span_, model::Connect{group});

    Scope& members = context_.keep_scope(nullptr, {});
    members.define({"w"}, Quantity{over(context_, group, w.expr), w.measure, true});
    members.define({"delay"}, Quantity{over(context_, group, wait.expr), wait.measure, true});
    members.define({"pre"}, Quantity{over(context_, group, context_.node(Op::Pre, Type::Int, 0))});
    members.define({"post"}, Quantity{over(context_, group, context_.node(Op::Post, Type::Int, 0))});
    return {"a connection", &members, size};
  }

  Scope& file_;
  Context& context_;
  const ast::Connect& node_;
  Span span_;
  std::string name_;
  Lines lines_;
  Neurons source_, target_;
  Operand variable_;
};

}  // namespace

Bundle check_connection(Scope& file, const ast::Connect& connect, Span span) {
  return ConnectionChecker(file, connect, span).check();
}

}  // namespace nnm::sema
