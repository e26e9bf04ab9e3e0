#include "compiler/sema/ends.h"

#include <algorithm>

#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;
using Role = model::Variable::Role;

End check_end(Scope& scope, const ast::Expr& end, std::string_view complaint) {
  Context& context = scope.context;
  const auto* member = end.as<ast::Member>();
  const Value owner = evaluate(scope, member != nullptr ? *member->object : end);
  const auto* neurons = std::get_if<Neurons>(&owner);
  if (neurons == nullptr) throw Reported(context.error(end.span, "wrong-kind", "{}", complaint));
  if (member == nullptr) return {*neurons};
  if (cell_of(context, neurons->group) != nullptr && !(neurons->location && !neurons->location->part.empty()))
    if (const Value place = member_of_neurons(context, *neurons, member->name); std::holds_alternative<Neurons>(place))
      return {std::get<Neurons>(place)};
  return {*neurons, member->name};
}

std::optional<Operand> receiver_of(Context& context, const End& end, Span span) {
  const Neurons& neurons = end.neurons;
  if (!end.member) {
    const bool is_point = cell_of(context, neurons.group) != nullptr &&
                          (!neurons.location || (neurons.location->part.empty() && neurons.location->point));
    return is_point ? std::optional(Operand{injected_current(context, neurons), span}) : std::nullopt;
  }
  if (const auto local = neurons.location ? receiver_at(context, neurons, *end.member) : std::nullopt)
    return Operand{*local, end.member->span};
  return as_operand(context, own_member(context, neurons.group, *end.member), end.member->span);
}

Target check_target(Scope& scope, const ast::Expr& target) {
  const End end = check_end(scope, target, "a connection ends at a variable of some neurons");
  return {end, receiver_of(scope.context, end, target.span)};
}

void place_end(Scope& scope, End& end, const ast::Item& line) {
  Context& context = scope.context;
  CellFacts* cell = cell_of(context, end.neurons.group);
  if (cell == nullptr)
    throw Reported(context.error(line.head, "misplaced", "`{}` has no compartments to put synapses on",
                                 context.model[end.neurons.group].name));
  Location location = end.neurons.location ? *end.neurons.location : Location{};
  if (location.segments)
    throw Reported(context.error(line.head, "given-twice", "the connection's target names a place already"));
  Scope places(&scope);
  places.import(*cell->place_names);
  const auto& placement = std::get<ast::Placement>(line.node);
  location.name = context.sources.text(join(placement.places.front()->span, placement.places.back()->span));
  location.segments = select_segments(places, *cell, placement);
  if (location.segments->empty())
    throw Reported(context.error(line.span, "bad-shape", "there is no segment here for a synapse to lie on"));
  end.neurons = located(end.neurons, std::move(location));
}

Operand require_variable(Context& context, const Target& target, Span span) {
  if (target.variable) return *target.variable;
  throw Reported(context.error(span, "wrong-kind", "a connection ends at a variable of some neurons")
                     .help(fmt::format("say what a spike adds to, as in `{}.v`", context.sources.text(span))));
}

Operand default_weight(Context& context, const Operand& receiver, Span connection) {
  if (context.dimensions.settle(receiver.measure.dimension).empty()) return {{context.real(1)}, connection};
  throw Reported(context.error(connection, "missing-value", "this connection needs a weight")
                     .help(fmt::format("give it one, as in `w = 1 {}`", context.unit_now(receiver.measure).name)));
}

void require_receiver(Context& context, const Operand& variable, bool of_spikes) {
  const model::Expr& whole = context.model[variable.expr];
  const model::Expr& own = whole.op == Op::At ? context.model[whole.operands[0]] : whole;
  const auto has_role = [&](Role role) {
    return own.op == Op::Own && own.type == Type::Real && context.model[own.variable()].role == role;
  };
  if (of_spikes ? has_role(Role::State) && variable.is_assignable : has_role(Role::Input)) return;
  Diagnostic& error =
      context.error(variable.span, "not-assignable", "{}, and {} is not one",
                    of_spikes ? "spikes can only add to a real `state`" : "a continuous connection adds to an `input`",
                    context.quote(variable.span));
  if (variable.declared) error.note(*variable.declared, "it is declared here");
  if (of_spikes && has_role(Role::Input))
    error.help("to send a value all the time, start from one, as in `connect a.r -> b.h`");
  throw Reported(error);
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
    return {neurons.group, keep("start", indices.expr), keep("count", one), keep("stride", one), true};
  model::Selection selection{.population = neurons.group, .count = keep("count", extent(context, indices.expr, 0))};
  selection.is_contiguous = std::ranges::all_of(
      neurons.picks, [&](const auto& pick) { return context.model[pick.subscript].operands[2] == one; });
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

ExprId position_in(Context& context, const model::Selection& selection, Op leaf, Span span) {
  const ExprId offset = context.apply(Op::Subtract, {context.node(leaf, Type::Int, 0), selection.start});
  return selection.is_contiguous
             ? offset
             : context.node(Op::FloorDivide, Type::Int, 0, {offset, selection.stride}, context.site(span));
}

ExprId element_of(Context& context, const Operand& array, std::span<const ExprId> shape, std::span<const ExprId> at,
                  const std::string& owner) {
  require_rank(context, array, static_cast<int>(shape.size()), "the values of this connection");
  if (context.model[array.expr].rank == 0) return array.expr;
  const model::SiteId site = context.site(array.span, fmt::format("`{}`", owner));
  return subscript(context, fill(context, array.expr, shape, site), at, site);
}

void Ends::check_source(Scope& file) {
  Context& context = file.context;
  const Span span = node.source->span;
  const End end = check_end(
      file, *node.source,
      fmt::format(
          "a connection starts from neurons, one of their variables or `background(rate)`, and {} is none of these",
          context.quote(span)));
  source = end.neurons;
  if (end.member && end.member->text != "spikes") source_value = end.member;
}

void Ends::locate_source(Context& context, bool has_model) {
  const Span span = node.source->span;
  // `a <-> b.junction.I` joins the two cells' junctions.
  const auto& far = target.neurons.location;
  if (node.both_ways && !source_value && far && !far->part.empty() && cell_of(context, source.group) != nullptr) {
    Location channel = source.location ? *source.location : Location{.name = far->part};
    channel.part = far->part;
    source = located(source, std::move(channel));
  }
  if (!source.location) return;
  source_place = synapse_location(context, source, span);
  if (!has_model && !source_value && source_place->point != cell_of(context, source.group)->home)
    throw Reported(
        context.error(span, "wrong-kind", "spikes belong to a whole cell, so they cannot be taken from this point")
            .help("say where they are detected in the neuron, as in `spike when axon(1).v crosses 0 mV`"));
  if (!source_place->point)
    throw Reported(context.error(span, "wrong-kind", "a connection starts from a point, and this is a region"));
}

void Ends::locate_target(Scope& file, const ast::Item* at) {
  Context& context = file.context;
  const Span span = node.target->span;
  target = {check_end(file, *node.target, "a connection ends at a variable of some neurons")};
  if (at != nullptr) place_end(file, target, *at);
  if (const auto named = target.neurons.location) {
    Location place = target_place.emplace(synapse_location(context, target.neurons, at != nullptr ? at->span : span));
    place.part = named->part;
    if (!target.member) target_place->receiver = named->part;
    target.neurons = located(target.neurons, std::move(place));
  }
  target.variable = receiver_of(context, target, span);
}

Operand Ends::receiver_on_way_back(Context& context, bool sends_by_default) const {
  const Span span = node.source->span;
  const bool has_cell = cell_of(context, source.group) != nullptr;
  End near{source, source_value && !sends_by_default ? source_value : target.member};
  const bool names_channel = source.location && !source.location->part.empty();
  if (has_cell && near.member && !names_channel &&
      context.groups[source.group].members->find_here(near.member->text) == nullptr)
    near.member.reset();
  if (const auto receiver = receiver_of(context, near, span)) return *receiver;
  std::vector<model::VariableId> inputs = context.model[source.group].variables;
  std::erase_if(inputs, [&](model::VariableId id) { return context.model[id].role != model::Variable::Role::Input; });
  if (inputs.size() != 1)
    throw Reported(context.error(span, "wrong-kind", "say which of these neurons' variables the way back adds to")
                       .help("write it as `a.I <-> b.soma`"));
  return as_operand(context, own_member(context, source.group, {context.model[inputs.front()].name, span}), span);
}

}  // namespace nnm::sema
