// Paths into cells: `cells.dend(0.5).v`, `cells.soma.Sodium.m`, and the places where synapses lie.
#include <algorithm>
#include <array>
#include <numeric>

#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/units.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::GroupId;
using model::Op;

namespace {

Segments common(const Segments& a, const Segments& b) {
  Segments both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  return both;
}

std::optional<Segments> segments_meant(const Location& location) {
  return location.point ? Segments{*location.point} : location.segments;
}

bool is_ion(CellFacts& cell, const std::string& name) { return cell.local->find_here(name + ".inside") != nullptr; }

/// A channel may have an ion's name. The ion then keeps those of its members that the channel lacks.
bool is_ions(CellFacts& cell, const std::string& part, const std::string& member) {
  const auto hides_ion = [&](const Inserted& channel) {
    return channel.name == part &&
           (channel.members->find_here(member) != nullptr || cell.local->find_here(part + "." + member) == nullptr);
  };
  return is_ion(cell, part) && std::ranges::none_of(cell.channels, hides_ion);
}

const Inserted& find_channel(Context& context, const CellFacts& cell, const Location& location, Span span) {
  const std::optional<Segments> segments = segments_meant(location);
  const Inserted* found = nullptr;
  for (const Inserted& channel : cell.channels) {
    if (channel.name != location.part || (segments && common(channel.segments, *segments).empty())) continue;
    if (found != nullptr)
      throw Reported(context
                         .error(span, "ambiguous-name", "`{}` is inserted more than once {}", location.part,
                                segments ? "there" : "in this cell")
                         .note(found->span, "once here")
                         .note(channel.span, "and once here")
                         .help(fmt::format("name a place that has only one, or name each, as in `insert first = {}`",
                                           location.part)));
    found = &channel;
  }
  if (found == nullptr)
    throw Reported(context.error(span, "unknown-member", "there is no `{}` in `{}`", location.part, location.name));
  return *found;
}

/// A member, as it is written for an element of `group`, and which of that group's segments are meant.
struct Found {
  Quantity value;
  GroupId group{};
  const Segments* all = nullptr;
  Segments meant;
  bool is_point = false;

  int64_t position(int64_t segment) const { return std::ranges::lower_bound(*all, segment) - all->begin(); }
};

/// Whether `post.name` is a member of the channel that the connection ends at.
bool is_receivers(const CellFacts& cell, const Location& location, const std::string& name) {
  return location.part.empty() && std::ranges::any_of(cell.channels, [&](const Inserted& channel) {
           return channel.name == location.receiver && channel.members->find_here(name) != nullptr;
         });
}

std::optional<Found> find_member(Context& context, CellFacts& cell, Location location, const ast::Name& name) {
  if (is_receivers(cell, location, name.text)) location.part = location.receiver;
  Found found{.group = cell.nodes, .all = &cell.places.at("all").segments.value()};
  Scope* members = cell.local;
  std::string member = name.text;
  if (is_ions(cell, location.part, member)) {
    member = location.part + "." + member;
  } else if (!location.part.empty()) {
    const Inserted& channel = find_channel(context, cell, location, name.span);
    found = {.group = channel.group, .all = &channel.segments};
    members = channel.members;
  }
  Symbol* symbol = members->find_here(member);
  if (symbol == nullptr && location.part.empty()) return std::nullopt;
  if (symbol == nullptr)
    report_no_member(context, name, fmt::format("`{}`", location.part),
                     members == cell.local ? std::vector<std::string>{"inside", "outside", "current", "e_rev"}
                                           : members->names_here());
  found.value = as_operand(context, members->value_of(*symbol, name), name.span);
  found.meant = segments_meant(location).value_or(*found.all);
  found.is_point = location.point || found.group == cell.cells || (!location.segments && found.meant.size() == 1);
  if (context.model[found.value.expr].rank > 0)
    throw Reported(context.error(name.span, "wrong-shape", "`{}` is an array, so it cannot be read element by element",
                                 name.text));
  if (!std::ranges::includes(*found.all, found.meant))
    throw Reported(context.error(name.span, "unknown-member", "`{}` is in only some of the segments of `{}`",
                                 location.part, location.name));
  return found;
}

/// Written for one cell, or else with a segment that is written for the current synapse.
ExprId within_cell(Context& context, CellFacts& cell, const Location& location, const Found& found, Span span) {
  if (found.group == cell.cells) return found.value.expr;
  if (!location.drawn)
    return context.model.at(found.group, found.value.expr,
                            cell_number(context, cell, found.meant.empty() ? 0 : found.position(found.meant.front())));
  if (found.group == cell.nodes) return context.model.at(found.group, found.value.expr, *location.drawn);
  Segments positions(cell.tree.segment_count());
  for (const int64_t segment : found.meant) positions[segment] = found.position(segment);
  return context.model.at(
      found.group, found.value.expr,
      subscript(context, cell_table(context, cell, positions), {&*location.drawn, 1}, context.site(span)));
}

ExprId across_region(Context& context, CellFacts& cell, const Neurons& neurons, const Found& found, Span span) {
  Segments positions;
  for (const int64_t segment : found.meant) positions.push_back(found.position(segment));
  return rows_of(context, neurons, in_segments(context, cell, found.group, found.value.expr, positions, span));
}

Location at_point(std::string name, int64_t segment) {
  return {.name = std::move(name), .segments = Segments{segment}, .point = segment};
}

}  // namespace

CellFacts* cell_of(Context& context, GroupId group) { return context.groups[group].cell.get(); }

ExprId in_segments(Context& context, CellFacts& cell, GroupId patch, ExprId expr, const Segments& positions,
                   Span span) {
  const ExprId whole = over(context, patch, expr);
  if (std::ssize(positions) == context.model[patch].patch()->segments) return whole;
  const ExprId open = context.integer(model::open_end);
  const ExprId every_cell =
      context.node(Op::Slice, model::Type::Int, 0, {open, open, context.integer(1)}, context.site(span));
  return subscript(context, whole, std::array{every_cell, cell_table(context, cell, positions)}, context.site(span));
}

Neurons located(Neurons neurons, Location location) {
  neurons.location = std::make_shared<const Location>(std::move(location));
  return neurons;
}

const Location& require_location(Context& context, const Value& value, Span span) {
  const auto* neurons = std::get_if<Neurons>(&value);
  if (neurons != nullptr && neurons->location && neurons->location->segments && !neurons->location->is_sampler)
    return *neurons->location;
  throw Reported(context.error(span, "wrong-kind", "a compartment or a region is needed here, and {} is not one",
                               context.quote(span)));
}

Segments select_segments(Scope& scope, CellFacts& cell, const ast::Placement& placement) {
  Context& context = scope.context;
  std::set<int64_t> chosen;
  for (const auto& place : placement.places) {
    const Value value = evaluate(scope, *place);
    const Segments& segments = require_location(context, value, place->span).segments.value();
    if (std::get<Neurons>(value).group != cell.cells)
      throw Reported(context.error(place->span, "wrong-kind", "this is a place in other cells than `{}`",
                                   context.model[cell.cells].name));
    chosen.insert(segments.begin(), segments.end());
  }
  if (!placement.condition) return {chosen.begin(), chosen.end()};
  Scope inside(&scope);
  define_geometry(inside, *cell.local);
  const Span span = placement.condition->span;
  const ExprId condition = with_fixed_members(context, evaluate_condition(inside, *placement.condition), span);
  const auto own = [&](const char* name) { return std::get<Quantity>(look_up(inside, {name})).expr; };
  const ExprId distance = own("distance"), diameter = own("diameter");
  std::erase_if(chosen, [&](int64_t segment) {
    const morphology::Node& node = cell.tree.nodes[segment];
    const ExprId here = context.model.expressions.rewrite(condition, [&](ExprId part) {
      return part == distance || part == diameter ? context.real(part == distance ? node.distance : node.diameter)
                                                  : part;
    });
    return fixed_value(context, {{here}, span}, {"which segments these are"}) == 0;
  });
  return {chosen.begin(), chosen.end()};
}

Neurons point_on(Scope& scope, const Neurons& neurons, const ast::Call& call, Span span) {
  Context& context = scope.context;
  const Location& location = *neurons.location;
  if (!location.is_sampler && (!location.branch || !location.part.empty()))
    throw Reported(context
                       .error(call.callee->span, "wrong-kind",
                              "only a compartment has points along it, and {} is not one",
                              context.quote(call.callee->span))
                       .help("a point of a morphology is named by its id, as in `sample(412)`"));
  const CellFacts& cell = *cell_of(context, neurons.group);
  const morphology::Point point = read_point(scope, cell, location.branch, call, span);
  return located(neurons, at_point(std::string(context.sources.text(span)), cell.tree.segment_at(point)));
}

bool is_family_of_compartments(const Value& value) {
  const auto* neurons = std::get_if<Neurons>(&value);
  return neurons != nullptr && neurons->location && neurons->location->is_family;
}

Neurons member_of_family(Scope& scope, const Neurons& neurons, const ast::Index& index) {
  Context& context = scope.context;
  const ast::Name name = with_indices(scope, {neurons.location->name, index.object->span}, index.subscripts);
  const auto& places = cell_of(context, neurons.group)->places;
  if (const auto found = places.find(name.text); found != places.end()) return located(neurons, found->second);
  throw Reported(
      context.error(join(name.span, index.subscripts.back()->span), "unknown-name", "`{}` is not declared", name.text));
}

std::optional<Value> member_at(Context& context, const Neurons& neurons, const ast::Name& name) {
  CellFacts& cell = *cell_of(context, neurons.group);
  const Location& location = *neurons.location;
  if (location.is_sampler)
    throw Reported(context.error(name.span, "wrong-kind", "say which sample, as in `sample(412)`"));
  const bool is_channel = std::ranges::count(cell.channels, name.text, &Inserted::name) > 0;
  const bool is_part = (is_channel || is_ion(cell, name.text)) && !is_receivers(cell, location, name.text);
  const bool is_cells_own = context.groups[neurons.group].members->find_here(name.text) != nullptr && !is_channel;
  if (location.part.empty() && ((is_part && !is_cells_own) || name.text == "segments")) {
    Location within = location;
    within.is_family = false;
    if (is_part)
      within.part = name.text;
    else
      within.point.reset();
    return located(neurons, std::move(within));
  }
  std::optional<Found> found = find_member(context, cell, location, name);
  if (!found) return std::nullopt;
  if (!found->is_point && !location.drawn) {
    found->value.expr = across_region(context, cell, neurons, *found, name.span);
    return found->value;
  }
  const ExprId within = within_cell(context, cell, location, *found, name.span);
  const model::Expr& at = context.model[within];
  found->value.expr =
      location.drawn && found->group != cell.cells && at.op == Op::At
          ? subscript(context, over(context, found->group, at.operands[0]),
                      std::array{neurons.picks.front().subscript, at.operands[1]}, neurons.picks.front().site)
          : across(context, neurons, within);
  return found->value;
}

std::optional<Quantity> receiver_at(Context& context, const Neurons& neurons, const ast::Name& name) {
  CellFacts& cell = *cell_of(context, neurons.group);
  std::optional<Found> found = find_member(context, cell, *neurons.location, name);
  if (!found) return std::nullopt;
  found->value.expr = within_cell(context, cell, *neurons.location, *found, name.span);
  return found->value;
}

Location synapse_location(Context& context, const Neurons& neurons, Span span) {
  CellFacts& cell = *cell_of(context, neurons.group);
  const Location& location = *neurons.location;
  std::optional<Segments> segments = segments_meant(location);
  if (std::ranges::count(cell.channels, location.part, &Inserted::name) > 0) {
    const Segments& own = find_channel(context, cell, location, span).segments;
    segments = segments ? common(*segments, own) : own;
  }
  if (!segments || segments->empty())
    throw Reported(context.error(span, "bad-shape", "there is no segment here for a synapse to lie on"));
  return segments->size() == 1 ? at_point(location.name, segments->front())
                               : Location{.name = location.name, .segments = segments};
}

/// By Walker's alias method, so that a draw costs the same for any number of segments.
ExprId draw_segment(Scope& scope, CellFacts& cell, const Segments& segments, Span span) {
  Context& context = scope.context;
  const auto count = static_cast<double>(segments.size());
  std::vector<double> shares;
  for (const int64_t segment : segments) shares.push_back(cell.tree.nodes[segment].area);
  const double mean = std::accumulate(shares.begin(), shares.end(), 0.0) / count;
  std::vector<size_t> small, large;
  for (size_t index = 0; index < shares.size(); ++index) ((shares[index] /= mean) < 1 ? small : large).push_back(index);
  Segments aliases = segments;
  while (!small.empty() && !large.empty()) {
    const size_t taker = small.back(), giver = large.back();
    small.pop_back();
    aliases[taker] = segments[giver];
    shares[giver] -= 1 - shares[taker];
    if (shares[giver] >= 1) continue;
    large.pop_back();
    small.push_back(giver);
  }
  const auto uniform = [&](model::Distribution distribution, ExprId from, ExprId to) {
    return draw(context, context.random_site(span, scope.place.stream + " at"), distribution,
                model::Site::Renewal::Never, std::array{from, to});
  };
  const ExprId column =
      uniform(model::Distribution::Randint, context.integer(0), cell_number(context, cell, std::ssize(segments)));
  const auto entry = [&](ExprId table) { return subscript(context, table, {&column, 1}, context.site(span)); };
  const ExprId stays = context.apply(Op::Less, {uniform(model::Distribution::Uniform, context.real(0), context.real(1)),
                                                entry(data_table(context, shares, model::Type::Real, span))});
  return context.apply(Op::Select,
                       {stays, entry(cell_table(context, cell, segments)), entry(cell_table(context, cell, aliases))});
}

Quantity injected_current(Context& context, const Neurons& neurons) {
  CellFacts& cell = *cell_of(context, neurons.group);
  const Span span = context.model[cell.cells].span;
  const int64_t point = neurons.location ? neurons.location->point.value() : cell.home;
  const auto [entry, is_new] = cell.injected.try_emplace(point);
  if (!is_new) return entry->second;
  const Quantity input =
      add_variable(context, {fmt::format("current into segment {}", point), span}, model::Variable::Role::Input,
                   {model::Type::Real, unit_measure("nA")}, 0, cell.cells);
  context.population(cell.cells)
      .currents.push_back({span, context.apply(Op::Negate, {input.expr}), false, cell_number(context, cell, point)});
  return entry->second = {input.expr, input.measure};
}

Builtin area_builtin() {
  const auto area = [](Arguments& in) -> Value {
    const Segments& segments = require_location(in.context, in.at(0).value, in.at(0).span).segments.value();
    const CellFacts& cell = *cell_of(in.context, std::get<Neurons>(in.at(0).value).group);
    double total = 0;
    for (const int64_t segment : segments) total += cell.tree.nodes[segment].area;
    return Quantity{in.context.real(total), power(unit_measure("um"), 2)};
  };
  return {"area", {"region"}, 1, 1, area};
}

}  // namespace nnm::sema
