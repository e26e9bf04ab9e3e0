// Putting a cell together: its nodes, its names, and a patch for each set of segments that channels are inserted in.
#include <algorithm>

#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/concentrations.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/unroll.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::GroupId;
using model::Op;

namespace {

/// Each has code of its own.
constexpr size_t most_channels = 1000;

void collect_items(Scope& scope, const ast::Block& block, bool is_nested, std::vector<CellItem>& items) {
  for (const ast::Item& item : block) {
    const auto* let = item.as<ast::Binding>();
    if (is_nested && let != nullptr && let->kind == ast::Binding::Kind::Let)
      scope.declare(plain_name(scope.context, let->label), [&scope, let] { return evaluate_let(scope, *let); });
    else if (item.as<ast::For>() != nullptr || item.as<ast::If>() != nullptr) {
      if (is_nested || is_cell_item(item))
        unroll(scope, item, [&](Scope& inside, const ast::Block& body) { collect_items(inside, body, true, items); });
    } else if (is_cell_item(item)) {
      items.push_back({&scope, &item});
    } else if (is_nested) {
      refuse_item(scope.context, item, "among the lines that build a cell");
    }
  }
}

/// The widest block that leaves few lanes idle. Only small cells gain from the widest, and large ones are shared among
/// threads more evenly without it. It follows from the model alone, as it decides where a checkpoint's values lie.
int64_t choose_block(std::optional<double> cells, size_t nodes) {
  constexpr size_t most_nodes_of_small_cell = 16;
  constexpr double least_share_in_use = 0.75;
  if (!cells) return 8;
  for (const int64_t block : {16, 8, 4}) {
    const auto width = static_cast<double>(block);
    if ((block < 16 || nodes <= most_nodes_of_small_cell) &&
        *cells >= least_share_in_use * width * std::ceil(*cells / width))
      return block;
  }
  return 1;
}

struct PlacedPool : Pool {
  ast::Name channel;
  Segments segments;
};

class CellBuilder {
 public:
  CellBuilder(Scope& members, CellFacts& cell)
      : members_(members), context_(members.context), cell_(cell), group_(context_.model[cell.cells]) {}

  void build(std::span<const CellItem> items) {
    model::Cable& cable = std::get<model::Population>(group_.kind).cable.emplace();
    const morphology::Tree& tree = cell_.tree;
    cable.block = choose_block(known_value(context_, group_.population()->size), tree.nodes.size());
    cable.order = cell_table(context_, cell_, tree.order);
    Segments parents;
    for (const int64_t node : tree.order) parents.push_back(tree.nodes[node].parent);
    cable.parents = cell_table(context_, cell_, parents);

    cell_.local = &context_.keep_scope(nullptr, {});
    cell_.place_names = &context_.keep_scope(nullptr, {});
    cell_.nodes = patch_for(cell_.places.at("all").segments.value(), "all");
    for (const auto& [name, location] : cell_.places) {
      if (name.ends_with(']')) continue;
      cell_.place_names->define({name}, here(location));
      define_member(name, here(location));
    }
    declare_membrane(context_, cell_, items, inserted_channels(items), cable);
    Quantity v = std::get<Quantity>(look_up(*cell_.local, {"v"}));
    v.expr = context_.model.at(cell_.nodes, v.expr, cell_number(context_, cell_, cell_.home));
    v.is_assignable = tree.segment_count() == 1;
    if (const Symbol* own = members_.find_here("v"))
      context_.error(own->span, "duplicate-name", "in a neuron with compartments, `v` is the membrane's voltage")
          .help("for its first value, write `membrane(v_init = ...)`");
    else
      members_.define({"v"}, v);
    for (const auto& [scope, item] : items)
      if (const auto* insert = item->as<ast::Insert>())
        for (const ast::Argument& use : insert->channels)
          members_.may_lack_names |= !attempt([&, scope = scope] { add_channel(*scope, use, insert->placement); });
    // Before anything can start from one.
    std::ranges::for_each(cell_.first_concentrations, attempt);
  }

 private:
  Neurons here(Location location) {
    return located(neuron_at(context_, cell_.cells, Op::Index, group_.span), std::move(location));
  }

  void define_member(const std::string& name, Value value) {
    if (const Symbol* other = members_.find_here(name))
      throw Reported(context_.error(other->span != Span{} ? other->span : group_.span, "duplicate-name",
                                    "`{}` is also the name of a compartment, a region or a channel of this neuron",
                                    name));
    members_.define({name}, std::move(value));
  }

  GroupId patch_for(const Segments& segments, const std::string& name) {
    const auto id = static_cast<GroupId>(context_.model.groups.size());
    if (const auto [known, is_new] = cell_.patches.emplace(segments, id); !is_new) return known->second;
    model::Cable& cable = std::get<model::Population>(group_.kind).cable.value();
    const auto count = static_cast<int64_t>(cable.patches.empty() ? cell_.tree.nodes.size() : segments.size());
    Segments runs;
    for (size_t index = 0; index < segments.size(); ++index)
      if (index == 0 || segments[index] != segments[index - 1] + 1) runs.push_back(static_cast<int64_t>(index));
    runs.push_back(std::ssize(segments));
    const model::Patch patch{cell_.cells, count,
                             add_setting(context_, {"segments", group_.span}, {context_.integer(count)}),
                             cell_table(context_, cell_, segments), cell_table(context_, cell_, runs)};
    const ExprId blocks =
        context_.node(Op::FloorDivide, model::Type::Int, 0,
                      {context_.apply(Op::Add, {group_.population()->size, context_.integer(cable.block - 1)}),
                       context_.integer(cable.block)},
                      context_.site(group_.span));
    const ExprId size = context_.apply(Op::Multiply, {blocks, context_.integer(cable.block * count)});
    context_.model.groups.push_back(
        {.name = fmt::format("{}.{}", group_.name, name),
         .span = group_.span,
         .kind = model::Population{.size = add_setting(context_, {"elements", group_.span}, {size}), .patch = patch}});
    context_.groups[id].members = cell_.local;
    cable.patches.push_back(id);
    return id;
  }

  /// Whether it can be a part of the cell itself, which spikes reach by the quickest way, though it is in a region.
  static bool suits_a_point(const ast::Definition& channel) {
    const auto declares = [&](ast::Binding::Kind kind) {
      return std::ranges::any_of(channel.members, [&](const ast::Item& item) {
        return item.as<ast::Binding>() != nullptr && item.as<ast::Binding>()->kind == kind;
      });
    };
    const auto needs_patch = [](const ast::Item& item) {
      return item.as<ast::Gate>() != nullptr || changes_concentration(item);
    };
    // In a patch, it is stepped together with the concentrations that it follows.
    const bool is_independent = declares(ast::Binding::Kind::State) && concentrations_in(channel.members).empty();
    return (is_independent || declares(ast::Binding::Kind::Input)) &&
           std::ranges::none_of(channel.members, needs_patch);
  }

  Definition find_channel(const ast::Expr& callee) {
    const auto* model_name = callee.as<ast::Name>();
    // The neuron's own member of this name is the channel as inserted earlier.
    const Value found = model_name != nullptr ? look_up(*members_.parent(), *model_name, "channel") : Value{};
    const auto* definition = std::get_if<Definition>(&found);
    if (definition == nullptr || definition->node->kind != ast::Definition::Kind::Channel)
      throw Reported(context_.error(callee.span, "wrong-kind", "`insert` needs a `channel`, and {} is not one",
                                    context_.quote(callee.span)));
    return *definition;
  }

  std::vector<Definition> inserted_channels(std::span<const CellItem> items) {
    std::vector<Definition> channels;
    for (const auto& [scope, item] : items)
      if (const auto* insert = item->as<ast::Insert>())
        for (const ast::Argument& use : insert->channels)
          attempt([&] {
            const Definition channel = find_channel(callee_of(*use.value));
            if (std::ranges::count(channels, channel.node, &Definition::node) == 0) channels.push_back(channel);
          });
    return channels;
  }

  void add_channel(Scope& scope, const ast::Argument& use, const std::optional<ast::Placement>& placement) {
    const ast::Expr& callee = callee_of(*use.value);
    const Definition definition = find_channel(callee);
    const ast::Name& name = use.name ? *use.name : *callee.as<ast::Name>();
    if (names_.insert(name.text).second) define_member(name.text, here({.name = name.text, .part = name.text}));

    const auto add = [&](Segments segments, bool is_at_point) {
      if (segments.empty()) return;
      if (cell_.channels.size() == most_channels)
        throw Reported(
            context_.error(name.span, "too-complex", "a cell can have at most {} insertions of channels", most_channels)
                .help("insert a channel once, in a region, with arguments that depend on `distance`"));
      if (!is_at_point) refuse_overlap(name, segments);
      if (!is_at_point) refuse_rival_pools(name, segments, *definition.node);
      const bool is_of_cell = is_at_point || (segments.size() == 1 && suits_a_point(*definition.node));
      const GroupId group = is_of_cell ? cell_.cells : patch_for(segments, numbered_name(cell_, name.text));
      insert_channel(cell_, scope, use, definition,
                     {name.text, callee.span, group, std::move(segments), nullptr, is_at_point, placement.has_value()});
    };
    if (!placement) return add(cell_.places.at("all").segments.value(), false);
    if (!placement->at_point) return add(select_segments(scope, cell_, *placement), false);
    if (placement->condition)
      throw Reported(context_.error(placement->condition->span, "misplaced",
                                    "`where` chooses within a region, so it goes with `in`"));
    for (const auto& place : placement->places) {
      const Value value = evaluate(scope, *place);
      const auto point = require_location(context_, value, place->span).point;
      if (!point)
        throw Reported(
            context_
                .error(place->span, "wrong-kind", "`at` needs a point, and {} is a region", context_.quote(place->span))
                .help("write `in` for one in each segment, or name a point, as in `dend(0.5)` or `sample(412)`"));
      add({*point}, true);
    }
  }

  static bool overlap(const Segments& a, const Segments& b) {
    return std::ranges::any_of(a, [&](int64_t segment) { return std::ranges::binary_search(b, segment); });
  }

  /// Equations for one concentration add, as a pump's and a buffer's should. An assignment would undo any other change.
  void refuse_rival_pools(const ast::Name& name, const Segments& segments, const ast::Definition& channel) {
    for (const Pool& pool : pools_of(channel)) {
      for (const PlacedPool& earlier : pools_) {
        if (earlier.concentration != pool.concentration || !overlap(earlier.segments, segments)) continue;
        const bool overwrites = earlier.assigns || pool.assigns;
        if (!overwrites && !(earlier.follows_current && pool.follows_current)) continue;
        throw Reported(context_
                           .error(name.span, "given-twice", "`{}` and `{}` both write `{}` in some segments, so {}",
                                  earlier.channel.text, name.text, pool.concentration,
                                  overwrites ? "one would undo the other" : "the ion's current would count twice")
                           .note(earlier.channel.span, "the other is inserted here")
                           .help("keep one of them in each segment"));
      }
      pools_.push_back({pool, name, segments});
    }
  }

  void refuse_overlap(const ast::Name& name, const Segments& segments) {
    for (const Inserted& earlier : cell_.channels)
      if (earlier.name == name.text && !earlier.is_at_point && overlap(earlier.segments, segments))
        throw Reported(context_.error(name.span, "given-twice", "`{}` is in some of these segments already", name.text)
                           .note(earlier.span, "it is inserted here")
                           .help(fmt::format("to have both, name one, as in `insert other = {}`", name.text)));
  }

  Scope& members_;
  Context& context_;
  CellFacts& cell_;
  model::Group& group_;
  std::set<std::string> names_;
  std::vector<PlacedPool> pools_;
};

}  // namespace

bool is_cell_item(const ast::Item& item) {
  if (const auto* loop = item.as<ast::For>()) return std::ranges::any_of(loop->body, is_cell_item);
  if (const auto* branch = item.as<ast::If>())
    return std::ranges::any_of(branch->if_true, is_cell_item) || std::ranges::any_of(branch->if_false, is_cell_item);
  const auto* lone = item.as<ast::Evaluate>();
  const auto* call = lone != nullptr ? lone->value->as<ast::Call>() : nullptr;
  const auto* callee = call != nullptr ? call->callee->as<ast::Name>() : nullptr;
  return item.as<ast::Compartment>() != nullptr || item.as<ast::Membrane>() != nullptr ||
         item.as<ast::Insert>() != nullptr || (callee != nullptr && callee->text == "morphology");
}

void declare_cell(Scope& members, const ast::Definition& neuron) {
  std::vector<CellItem> items;
  collect_items(members, neuron.members, false, items);
  if (items.empty()) return;
  const auto cell = std::make_shared<CellFacts>();
  cell->cells = members.place.element.value();
  shape_cell(*cell, items, neuron.name.span);
  members.context.groups[cell->cells].cell = cell;
  CellBuilder(members, *cell).build(items);
}

void finish_cell(Context& context, GroupId cells) {
  CellFacts* cell = cell_of(context, cells);
  if (cell == nullptr) return;
  // The membrane's check comes first in the list, and needs the channels'.
  const std::span checks(cell->deferred);
  for (const auto part : {checks.subspan(1), checks.first(1)}) std::ranges::for_each(part, attempt);
  model::Group& group = context.model[cells];
  const model::Method method = std::exchange(group.method, model::Method::Automatic);
  std::get<model::Population>(group.kind).cable.value().is_second_order = method == model::Method::CrankNicolson;
  if (method != model::Method::Automatic && method < model::Method::BackwardEuler)
    context.error(group.method_span, "unsuitable-method", "a neuron with compartments needs an implicit method")
        .help("use `backward_euler`, which is the default, or `crank_nicolson`");
}

void hold_voltage(Context& context, GroupId cells, ExprId voltage, ExprId until, Span span) {
  // Against this, any current that a cell can pass moves the voltage by under a picovolt.
  constexpr double clamp_conductance = 1e6;
  const ExprId held = add_internal(context, cells, {"held voltage", span}, model::Type::Real);
  context.groups[cells].on_spike.push_back({span, model::Assign{held, voltage}});
  const ExprId pull =
      context.apply(Op::Multiply, {context.real(clamp_conductance), context.apply(Op::Subtract, {voltage, held})});
  const ExprId is_held = context.apply(Op::LessEqual, {context.node(Op::Step, model::Type::Int, 0), until});
  context.population(cells).currents.push_back(
      {span, context.apply(Op::Select, {is_held, pull, context.real(0)}), false, context.model[voltage].operands[1]});
}

std::string numbered_name(const CellFacts& cell, const std::string& name) {
  const auto earlier = std::ranges::count(cell.channels, name, &Inserted::name);
  return earlier == 0 ? name : fmt::format("{}#{}", name, earlier + 1);
}

ExprId cell_number(Context& context, CellFacts& cell, int64_t value) {
  const auto [entry, is_new] = cell.numbers.try_emplace(value);
  if (is_new)
    entry->second = add_setting(context, {"segment", context.model[cell.cells].span}, {context.integer(value)});
  return entry->second;
}

ExprId cell_table(Context& context, CellFacts& cell, const Segments& values) {
  const auto [entry, is_new] = cell.tables.try_emplace(values);
  if (is_new)
    entry->second =
        data_table(context, {values.begin(), values.end()}, model::Type::Int, context.model[cell.cells].span);
  return entry->second;
}

ExprId data_table(Context& context, std::vector<double> values, model::Type type, Span span) {
  const model::SiteId site = context.site(span, "table");
  context.model[site].table = std::move(values);
  return add_setting(context, {"table", span}, {compute(context, model::ArrayFunction::Table, type, 1, {}, site)});
}

}  // namespace nnm::sema
