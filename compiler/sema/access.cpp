#include "compiler/sema/access.h"

#include <algorithm>
#include <limits>

#include "compiler/sema/arrays.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/copies.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/survey.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;

namespace {

/// Whether this is `self`, or `post` in code that is written for the target.
bool is_current_neuron(const Context& context, const Neurons& neurons) {
  return neurons.picks.size() == 1 && context.model[neurons.picks[0].subscript].op == Op::Index &&
         context.model[neurons.picks[0].site].subject.empty();
}

/// Whether a connection's `pre` is the target of the synapses that it runs over.
bool is_reversed(const Bundle& connection) {
  return connection.members != nullptr && connection.members->find_here(reversed_mark) != nullptr;
}

/// Makes a member that is written for one element into one for all those of `owner`.
Value for_all_elements(Context& context, Value member, const Bundle& owner, const ast::Name& name) {
  if (auto* rule = std::get_if<Bundle>(&member)) rule->neurons = owner.neurons;
  if (auto* procedure = std::get_if<Procedure>(&member); procedure != nullptr && owner.neurons) {
    procedure->receiver = owner.neurons;
    return member;
  }
  if (std::holds_alternative<Bundle>(member) || std::holds_alternative<String>(member)) return member;
  if (const auto* place = std::get_if<Neurons>(&member); place != nullptr && place->location && owner.neurons)
    return located(*owner.neurons, *place->location);
  if (const auto* end = std::get_if<Neurons>(&member); end != nullptr && !owner.neurons)
    member = Quantity{end->picks.front().subscript};
  auto* quantity = std::get_if<Quantity>(&member);
  if (quantity == nullptr)
    throw Reported(
        context
            .error(name.span, "wrong-kind", "`{}` is {}, which only its own model can use", name.text, kind_of(member))
            .help("give its value a name with `let` there"));
  const model::Expr& expr = context.model[quantity->expr];
  // The arrays of a `Replay` belong to the population as a whole.
  if (expr.op == Op::Read && quantity->is_assignable && owner.neurons && owner.neurons->picks.empty()) return member;
  if (expr.rank > 0)
    throw Reported(context.error(name.span, "wrong-shape", "`{}` is an array, so it cannot be read element by element",
                                 name.text));
  quantity->expr = owner.neurons ? across(context, *owner.neurons, quantity->expr)
                                 : over(context, owner.group.value(), quantity->expr);
  if (is_reversed(owner) && context.model[quantity->expr].rank == 2)
    quantity->expr = transpose(context, quantity->expr);
  return member;
}

Value member_of_bundle(Context& context, const Bundle& bundle, const ast::Member& member) {
  Value value;
  if (Symbol* symbol = bundle.members->find_here(member.name.text))
    value = bundle.members->value_of(*symbol, member.name);
  else if (bundle.group && !bundle.is_enabled)
    value = own_member(context, *bundle.group, member.name);
  else
    report_no_member(context, member.name, context.quote(member.object->span), bundle.members->names_here());
  return bundle.is_per_element ? for_all_elements(context, std::move(value), bundle, member.name) : value;
}

Value member_of_family(Scope& scope, const Family& family, const ast::Index& index) {
  const ast::Name name = with_indices(scope, {family.name, index.object->span}, index.subscripts);
  if (Symbol* symbol = family.members->find_here(name.text)) return family.members->value_of(*symbol, name);
  throw Reported(scope.context.error(join(index.object->span, index.subscripts.back()->span), "unknown-name",
                                     "`{}` is not declared", name.text));
}

Quantity member_of_spikes(Context& context, const Spikes& spikes, const ast::Name& name) {
  if (name.text == "since") return {recorded_since(context, spikes.neurons, name.span), context.time(name.span)};
  if (name.text != "times" && name.text != "indices")
    report_no_member(context, name, "a train of spikes", {"times", "indices", "since"});
  if (!spikes.neurons.picks.empty())
    throw Reported(context.error(name.span, "wrong-kind", "only a whole population has `spikes.{}`", name.text)
                       .help("they hold whichever of its spikes are recorded"));
  const model::GroupId group = spikes.neurons.group;
  context.spike_reads.emplace_back(group, name.span);
  if (name.text == "indices")
    return {as_whole(context, {{context.node(Op::SpikeIndices, Type::Real, 1, {}, group)}, name.span}, "an index")};
  return {context.node(Op::SpikeTimes, Type::Real, 1, {}, group), context.time(name.span)};
}

/// `cells[row, column]` is one neuron of a grid.
ExprId grid_index(Context& context, const Neurons& neurons, std::span<const ExprId> subscripts, model::SiteId site) {
  const std::vector<ExprId>& shape = context.groups[neurons.group].shape;
  const auto is_slice = [&](ExprId part) { return context.model[part].op == Op::Slice; };
  if (!neurons.picks.empty() || shape.size() != subscripts.size() || std::ranges::any_of(subscripts, is_slice))
    throw Reported(context.error(context.model[site].span, "wrong-shape",
                                 "neurons take one index or slice, or a whole grid takes a row and a column"));
  const auto checked = [&](size_t axis) {
    const ExprId all =
        context.node(Op::Range, Type::Int, 1, {context.integer(0), shape[axis], context.integer(1)}, site);
    return subscript(context, all, subscripts.subspan(axis, 1), site);
  };
  return context.apply(Op::Add, {context.apply(Op::Multiply, {checked(0), shape[1]}), checked(1)});
}

}  // namespace

void report_no_member(Context& context, const ast::Name& name, std::string_view owner,
                      const std::vector<std::string>& members) {
  if (context.survey != nullptr) context.survey->see_members(name, members);
  std::string advice = did_you_mean(name.text, members);
  if (advice.empty()) advice = fmt::format("it has `{}`", fmt::join(members, "`, `"));
  throw Reported(context.error(name.span, "unknown-member", "{} has no member `{}`", owner, name.text).help(advice));
}

Value member_of_neurons(Context& context, const Neurons& neurons, const ast::Name& name) {
  if (neurons.location)
    if (auto local = member_at(context, neurons, name)) return *local;
  if (name.text == "spikes" && context.groups[neurons.group].members->find_here(name.text) == nullptr)
    return Spikes{neurons};
  return for_all_elements(context, own_member(context, neurons.group, name), {.neurons = neurons}, name);
}

Value own_member(Context& context, model::GroupId group, const ast::Name& name) {
  GroupFacts& facts = context.groups[group];
  if (Symbol* symbol = facts.members->find_here(name.text)) return facts.members->value_of(*symbol, name);
  std::vector<std::string> names = facts.members->names_here();
  const MixedRule* holder = nullptr;
  for (const MixedRule& rule : facts.rules) {
    if (rule.name == name.text)
      return Bundle{.kind = "a rule",
                    .members = rule.members,
                    .group = group,
                    .is_enabled = rule.is_enabled,
                    .is_per_element = true};
    names.push_back(rule.name);
    std::ranges::move(rule.members->names_here(), std::back_inserter(names));
    if (rule.members->find_here(name.text) == nullptr) continue;
    if (holder != nullptr)
      throw Reported(
          context
              .error(name.span, "ambiguous-name", "both `{}` and `{}` have a `{}`", holder->name, rule.name, name.text)
              .help(fmt::format("name the rule, as in `{}.{}.{}`", context.model[group].name, rule.name, name.text)));
    holder = &rule;
  }
  if (holder != nullptr) return holder->members->value_of(*holder->members->find_here(name.text), name);
  std::erase_if(names, [](const std::string& each) {
    return each.starts_with(' ') || each.starts_with("sum_p") || each.starts_with("mean_p");
  });
  const std::string& model = context.model[group].model_name;
  report_no_member(context, name, model.empty() ? "a synapse" : fmt::format("`{}`", model), names);
}

ExprId over(Context& context, model::GroupId group, ExprId expr) {
  const model::Connection* connection = context.model[group].connection();
  const bool is_matrix = connection != nullptr ? connection->is_matrix : context.model[group].patch() != nullptr;
  return context.node(Op::Over, context.model[expr].type, is_matrix ? 2 : 1, {expr}, group);
}

ExprId rows_of(Context& context, const Neurons& neurons, ExprId array) {
  for (const Neurons::Pick& pick : neurons.picks) array = subscript(context, array, {&pick.subscript, 1}, pick.site);
  return array;
}

ExprId across(Context& context, const Neurons& neurons, ExprId expr) {
  return is_current_neuron(context, neurons) ? expr : rows_of(context, neurons, over(context, neurons.group, expr));
}

ExprId recorded_since(Context& context, model::GroupId group) {
  std::optional<ExprId>& own = context.groups[group].recorded_since;
  if (own) return *own;
  const Span span = context.model[group].span;
  own = add_variable(context, {"recorded since", span}, model::Variable::Role::Internal,
                     {Type::Real, context.time(span)}, 0, group)
            .expr;
  add_first_value(context, group, *own, context.real(std::numeric_limits<double>::infinity()), span);
  return *own;
}

ExprId recorded_since(Context& context, const Neurons& neurons, Span span) {
  const ExprId each = across(context, neurons, recorded_since(context, neurons.group));
  if (context.model[each].rank == 0) return each;
  const model::SiteId site = context.site(span, "max");
  context.model[site].reduction = model::Reduction::Max;
  const ExprId has_any = context.apply(Op::Less, {context.integer(0), extent(context, each, 0)});
  return context.apply(Op::Select,
                       {has_any, context.node(Op::Reduce, Type::Real, 0, {each}, site, -1), context.real(0)});
}

ExprId indices_of(Context& context, const Neurons& neurons) {
  return across(context, neurons, context.node(Op::Index, Type::Int, 0));
}

Neurons neuron_at(Context& context, model::GroupId group, Op leaf, Span span) {
  return {group, {{context.node(leaf, Type::Int, 0), context.site(span)}}};
}

Value evaluate_member(Scope& scope, const ast::Member& member) {
  Context& context = scope.context;
  // An ion has names only for its properties, so that it hides no `k` or `ca` of the model's.
  if (const auto* ion = member.object->as<ast::Name>(); ion != nullptr && scope.place.element)
    if (const ast::Name property{ion->text + "." + member.name.text, member.name.span}; scope.find(property) != nullptr)
      return look_up(scope, property);
  const Value object = evaluate(scope, *member.object);
  if (const auto* neurons = std::get_if<Neurons>(&object))
    return with_axis_of_copies(scope, member_of_neurons(context, *neurons, member.name), member.name.span);
  if (const auto* spikes = std::get_if<Spikes>(&object)) return member_of_spikes(context, *spikes, member.name);
  if (const auto* bundle = std::get_if<Bundle>(&object))
    return with_axis_of_copies(scope, member_of_bundle(context, *bundle, member), member.name.span);
  Diagnostic& error = context.error(member.object->span, "wrong-kind", "{} is {}, which has no members",
                                    context.quote(member.object->span), kind_of(object));
  if (std::holds_alternative<Definition>(object)) error.help("name a population made from it");
  throw Reported(error);
}

Value evaluate_index(Scope& scope, const ast::Index& index) {
  Context& context = scope.context;
  Value object = evaluate(scope, *index.object);
  if (const auto* family = std::get_if<Family>(&object)) return member_of_family(scope, *family, index);
  if (is_family_of_compartments(object)) return member_of_family(scope, std::get<Neurons>(object), index);
  std::vector<ExprId> subscripts;
  subscripts.reserve(index.subscripts.size());
  for (const auto& part : index.subscripts) subscripts.push_back(evaluate_subscript(scope, *part));
  const model::SiteId site = context.site(join(index.subscripts.front()->span, index.subscripts.back()->span),
                                          context.quote(index.object->span));
  if (auto* neurons = std::get_if<Neurons>(&object)) {
    const ExprId pick = subscripts.size() == 1 ? subscripts[0] : grid_index(context, *neurons, subscripts, site);
    neurons->picks.push_back({pick, site});
    indices_of(context, *neurons);  // Reports an index into a single neuron.
    return object;
  }
  Operand array = as_operand(context, object, index.object->span);
  array.expr = subscript(context, array.expr, subscripts, site);
  return Quantity(array);
}

}  // namespace nnm::sema
