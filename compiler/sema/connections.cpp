#include "compiler/sema/connections.h"

#include <algorithm>
#include <array>

#include "compiler/model/rewrite.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/ends.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/members.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/unroll.h"
#include "compiler/sema/variables.h"
#include "compiler/syntax/walk.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Side;
using model::Type;
using Kind = ast::Command::Kind;

namespace {

const ast::Expr& argument_of(const ast::Item& command) { return *std::get<ast::Command>(command.node).arguments[0]; }

/// The numbers in the subscripts that pick some neurons.
std::vector<ExprId> numbers_in_picks(Context& context, const Neurons& neurons) {
  std::vector<ExprId> numbers;
  for (const Neurons::Pick& pick : neurons.picks) {
    const model::Expr& subscript = context.model[pick.subscript];
    for (const ExprId part :
         subscript.op == Op::Slice ? std::span(subscript.operands.data(), 3) : std::span(&pick.subscript, 1))
      numbers.push_back(simplify_known(context, part, part));
  }
  return numbers;
}

/// One `connect`. One that is the `reverse` of another adds its code to the other's group, with the ends exchanged.
class ConnectionHost : public Host {
 public:
  ConnectionHost(Scope& file, const ast::Name& name, const ast::Connect& node)
      : Host(file.context, name),
        file_(&file, {.stream = "connect " + name.text, .block = &file.context.model.initialise}),
        node_(node) {}

  Bundle check() {
    bool is_sound = attempt([&] { ends_.check_source(file_); });
    const auto items = chosen_items(file_, node_.body);
    for (const ast::Item& item : items) is_sound &= attempt([&] { sort_command(item); });
    is_sound &= attempt([&] { ends_.locate_target(file_, at_); });
    if (!is_sound) throw Reported();
    ends_.locate_source(context_, via_ != nullptr);
    const auto via = via_ != nullptr
                         ? std::optional(find_use(file_, argument_of(*via_), ast::Definition::Kind::Synapse))
                         : std::nullopt;
    const auto is_send = [](const ast::Item& item) { return item.as<ast::Send>() != nullptr; };
    sends_by_default_ = !via || !syntax::any_item(via->definition.node->members, is_send);
    if (sends_by_default_)
      require_receiver(context_, require_variable(context_, ends_.target, node_.target->span), !ends_.source_value);

    const auto* rule = rule_ != nullptr ? argument_of(*rule_).as<ast::Call>() : nullptr;
    is_reversed_ = rule != nullptr && context_.sources.text(rule->callee->span) == "reverse";
    is_reversed_ ? join_reversed(*rule) : add_group(via);
    if (ends_.target_place && !ends_.target_place->point) scatter_synapses();
    declare_scopes(via ? via->definition.scope : nullptr);
    for (const ast::Item& item : items)
      attempt([&] {
        if (!take_line(item) && !is_command(item)) refuse_item(context_, item, "in the block of a connection");
      });
    if (!is_reversed_) check_wiring();
    if (via) attempt([&] { add_model(*via); });
    if (is_reversed_) share_members();
    for (const ast::Expr* use : rules_)
      attempt([&] { add_rule(find_use(*block_, *use, ast::Definition::Kind::Plasticity)); });
    for (const char* member : {"w", "delay"}) attempt([&] { look_up(*members_, {member}); });
    resolve_members(false);
    if (!is_reversed_) file_.add(name_.span, model::Connect{group_});
    context_.deferred.emplace_back([this, self = shared_from_this()] { finish(); });
    return {.kind = "a connection", .members = members_, .size = size(), .group = group_, .is_per_element = true};
  }

 private:
  model::Connection& connection() { return std::get<model::Connection>(context_.model[group_].kind); }
  ExprId size() { return context_.node(Op::Size, Type::Int, 0, {}, group_); }
  static bool is_command(const ast::Item& item) {
    return item.as<ast::Placement>() != nullptr ||
           std::ranges::any_of(std::array{Kind::By, Kind::Where, Kind::Via, Kind::With},
                               [&](Kind kind) { return as_command(item, kind) != nullptr; });
  }

  void sort_command(const ast::Item& item) {
    if (as_command(item, Kind::By) != nullptr) require_first(context_, rule_, item);
    if (as_command(item, Kind::Where) != nullptr) require_first(context_, where_, item);
    if (item.as<ast::Placement>() != nullptr) require_first(context_, at_, item);
    if (as_command(item, Kind::Via) != nullptr) require_first(context_, via_, item);
    if (const auto* with = as_command(item, Kind::With))
      for (const auto& rule : with->arguments) rules_.push_back(rule.get());
  }

  /// Puts each synapse on a segment of the target's region.
  void scatter_synapses() {
    if (is_reversed_ || node_.both_ways)
      throw Reported(context_.error(node_.target->span, "wrong-kind",
                                    "a connection that runs both ways ends at a point, and this is a region"));
    Location place = *ends_.target.neurons.location;
    const Quantity own =
        add_variable(context_, {"segment", name_.span}, model::Variable::Role::Param, {Type::Int}, 0, group_);
    connection().first_values[context_.model[own.expr].variable()] =
        draw_segment(file_, *cell_of(context_, ends_.target.neurons.group), place.segments.value(), name_.span);
    place.drawn = ends_.target_place.value().drawn = own.expr;
    ends_.target.neurons = located(ends_.target.neurons, std::move(place));
    ends_.target.variable = receiver_of(context_, ends_.target, node_.target->span);
  }

  void add_group(const std::optional<Use>& via) {
    const model::Connection ends{.source = select(file_, ends_.source, node_.source->span),
                                 .target = select(file_, ends_.target.neurons, node_.target->span),
                                 .rule_site = context_.random_site(name_.span, file_.place.stream)};
    group_ = static_cast<model::GroupId>(context_.model.groups.size());
    context_.model.groups.push_back({.name = node_.label ? name_.text : name_.text + describe_passes(file_),
                                     .model_name = via ? via->definition.node->name.text : "",
                                     .span = name_.span,
                                     .kind = ends});
  }

  void join_reversed(const ast::Call& rule) {
    const Arguments::Given given =
        Arguments(file_, {"reverse", {"connection"}, 1, 1}, rule.arguments, argument_of(*rule_).span).at(0);
    const auto* other = std::get_if<Bundle>(&given.value);
    if (other == nullptr || !other->group || other->is_enabled || other->members->find_here(reversed_mark) != nullptr)
      throw Reported(
          context_.error(given.span, "wrong-kind", "`reverse` needs a connection that has synapses of its own"));
    group_ = *other->group;
    if (ends_.source.group != connection().target.population ||
        ends_.target.neurons.group != connection().source.population)
      throw Reported(context_.error(given.span, "wrong-kind", "the reverse of `{}` runs from `{}` to `{}`",
                                    context_.model[group_].name, context_.model[connection().target.population].name,
                                    context_.model[connection().source.population].name));
    if (numbers_in_picks(context_, ends_.source) != facts().target_picks ||
        numbers_in_picks(context_, ends_.target.neurons) != facts().source_picks)
      throw Reported(context_.error(given.span, "wrong-kind", "a reverse connection must join the same slices as `{}`",
                                    context_.model[group_].name));
    if (where_ != nullptr || node_.both_ways)
      throw Reported(context_.error(where_ != nullptr ? where_->head : name_.span, "misplaced",
                                    "a reverse connection runs one way over all the synapses of the other"));
  }

  /// Declares `pre`, `post`, the sums and the default target as they are for one direction.
  void declare_direction(Scope& scope, bool is_backwards, const std::optional<Operand>& target) {
    const Side post = is_backwards ? Side::Pre : Side::Post;
    for (const Side side : {Side::Pre, Side::Post}) {
      const std::string name = side == post ? "post" : "pre";
      Neurons end = neuron_at(context_, (side == Side::Pre ? connection().source : connection().target).population,
                              side == Side::Pre ? Op::Pre : Op::Post, name_.span);
      if (const auto& place = (side == Side::Pre) != is_reversed_ ? ends_.source_place : ends_.target_place)
        end = located(end, *place);
      scope.define({name}, end);
      for (const bool is_mean : {false, true}) {
        static constexpr std::array names{"sum_pre", "sum_post", "mean_pre", "mean_post"};
        const auto apply = [=, group = group_](Arguments& in) {
          return sum_over_synapses(in, group, side, end, is_mean);
        };
        const Builtin& function = context_.member_functions.emplace_back(
            names.at((is_mean ? 2 : 0) + (side == post ? 1 : 0)), std::vector<std::string>{"value"}, 1, 1, apply);
        scope.define({std::string(function.name)}, &function);
      }
    }
    if (target) scope.define({default_target, target->span}, Quantity(*target));
  }

  void declare_scopes(Scope* model_scope) {
    Place place = file_.place;
    place.element = group_;
    members_ = &context_.keep_scope(model_scope, place);
    block_ = &context_.keep_scope(&file_, place);
    declare_direction(*members_, is_reversed_, ends_.target.variable);
    declare_direction(*block_, is_reversed_, std::nullopt);
    block_->define({"self"}, Bundle{.kind = "a synapse", .members = members_});
    members_->declare({"delay"}, [this, self = shared_from_this()] { return resolve_delay(); });
    if (is_reversed_) {
      members_->define({reversed_mark}, String{});
      return;
    }
    if (ends_.target_place && members_->find_here("segment") == nullptr &&
        (at_ != nullptr || ends_.target_place->drawn || !ends_.target.neurons.location->part.empty()))
      members_->define(
          {"segment"},
          Quantity{ends_.target_place->drawn.value_or(context_.integer(ends_.target_place->point.value_or(0)))});
    facts().members = members_;
    facts().source_picks = numbers_in_picks(context_, ends_.source);
    facts().target_picks = numbers_in_picks(context_, ends_.target.neurons);
    members_->declare({"w"}, [this, self = shared_from_this()] { return resolve_weight(); });
  }

  void share_members() {
    Scope* original = facts().members;
    for (const std::string& name : original->names_here())
      if (members_->find_here(name) == nullptr && name != default_target)
        members_->declare({name, original->find_here(name)->span},
                          [original, name] { return look_up(*original, {name}); });
  }

  void check_wiring() {
    model::Connection& wiring = connection();
    if (rule_ != nullptr) attempt([&] { check_rule(*block_, argument_of(*rule_), wiring); });
    if (where_ != nullptr)
      attempt([&] {
        const ExprId where = evaluate_condition(*block_, argument_of(*where_));
        wiring.where = wiring.where ? context_.apply(Op::And, {where, *wiring.where}) : where;
      });
    if (wiring.where) {
      const ExprId by_pair = with_first_values(context_.model, wiring, *wiring.where);
      if (by_pair != wiring.where && (wiring.repeats || wiring.rule == model::Rule::Pairs))
        context_
            .error((where_ != nullptr ? where_ : rule_)->span, "misplaced",
                   "where a pair of cells may recur, its synapses cannot be chosen by their segment")
            .help("choose the segments instead, as in `at basal where distance > 50 um`");
      wiring.where = by_pair;
    }
    wiring.is_matrix = wiring.rule == model::Rule::All && !wiring.where;
  }

  Quantity add_parameter(const char* name, const Measure& measure) {
    const auto line = lines_.find(name);
    const Span span = line != lines_.end() ? line->second.value->span : name_.span;
    Quantity own = add_variable(context_, {name, span}, model::Variable::Role::Param, {Type::Real, measure}, 0, group_);
    own.declared.reset();
    return own;
  }

  Value resolve_weight() {
    Measure measure = context_.dimensions.unknown();
    const bool is_sent_as_it_is = sends_by_default_ && !ends_.source_value;
    if (is_sent_as_it_is) measure.dimension = ends_.target.variable.value().measure.dimension;
    Quantity own = add_parameter("w", measure);
    connection().weight = context_.model[own.expr].variable();
    if (is_sent_as_it_is) own.declared = ends_.target.variable.value().declared;
    if (!apply_line("w", own)) connection().first_values[connection().weight] = context_.real(1);
    if (own.measure.spelling.empty() && ends_.target.variable)
      own.measure.spelling = ends_.target.variable->measure.spelling;
    own.declared = lines_.contains("w") ? std::optional(lines_["w"].name) : std::nullopt;
    context_.model[connection().weight].unit = context_.unit(own.measure);
    return own;
  }

  Value resolve_delay() {
    Quantity own = add_parameter("delay", context_.time(name_.span));
    delay_ = context_.model[own.expr].variable();
    if (!is_reversed_) connection().delay = delay_;
    if (!apply_line("delay", own)) connection().first_values[delay_] = context_.real(0);
    return own;
  }

  void initialise(const Quantity& own, Span name, Operand value) override {
    const model::Variable& variable = context_.model[context_.model[own.expr].variable()];
    const std::string subject = fmt::format("`{}`", variable.name);
    require_measure(context_, value, {subject, own.measure, own.declared == name ? std::nullopt : own.declared});
    value.expr = with_first_values(context_.model, connection(), as_type(context_, value, variable.type, subject));
    const model::Selection &rows = connection().target, &columns = connection().source;
    const ExprId count = size();
    connection().first_values[context_.model[own.expr].variable()] =
        connection().is_matrix
            ? element_of(context_, value, std::array{rows.count, columns.count},
                         std::array{position_in(context_, rows, Op::Post, name),
                                    position_in(context_, columns, Op::Pre, name)},
                         name_.text)
            : element_of(context_, value, {&count, 1}, std::array{context_.node(Op::Index, Type::Int, 0)}, name_.text);
  }

  void add_default_send(Scope& members) {
    model::Block body;
    Scope scope(&members, {.kind = Place::Kind::Handler, .element = group_, .block = &body});
    const Operand weight =
        as_operand(context_, look_up(scope, {"w"}), lines_.contains("w") ? lines_["w"].value->span : name_.span);
    if (!ends_.source_value) {
      add_send(scope, weight, nullptr);
      return add_spike_handler(scope, {"pre", node_.source->span}, std::nullopt, std::move(body));
    }
    const auto pre = std::get<Neurons>(look_up(scope, {"pre"}));
    const Neurons sender{pre.group, pre.picks, ends_.source.location};
    const Operand value =
        as_operand(context_, member_of_neurons(context_, sender, *ends_.source_value), node_.source->span);
    require_rank(context_, value, 0, "what a neuron sends");
    const Operand receiver{std::get<Quantity>(look_up(scope, {default_target})), node_.target->span};
    require_measure(context_, weight, {"`w`", receiver.measure / value.measure, receiver.declared});
    add_flow(scope, {combine(context_, ast::BinaryOperator::Multiply, weight, value), weight.span}, nullptr);
  }

  /// Checks the code for one direction, and makes what it reads of `pre` wait for the delay.
  void check_direction(Scope& members, bool is_way_back) {
    model::Group& group = context_.model[group_];
    model::Group earlier{.equations = std::exchange(group.equations, {}), .on_step = std::exchange(group.on_step, {})};
    const auto handlers = static_cast<ptrdiff_t>(connection().handlers.size());
    const auto flows = static_cast<ptrdiff_t>(connection().flows.size());
    if (sends_by_default_) attempt([&] { add_default_send(members); });
    for (const Part& part : parts_) {
      // A rule is declared once, with one `pre` and one `post`.
      if (is_way_back && part.is_enabled) continue;
      in_use(part, [&] {
        check_behaviour(is_way_back ? members : *part.members, *part.definition, {part.is_enabled, is_way_back});
      });
    }

    model::Rewriter delay = delaying(context_, is_reversed_ || is_way_back ? Op::Post : Op::Pre, delay_);
    for (model::Handler& handler : std::span(connection().handlers).subspan(handlers)) delay(handler.body);
    for (model::Flow& flow : std::span(connection().flows).subspan(flows)) flow.value = delay(flow.value);
    for (model::Equation& equation : group.equations) equation.derivative = delay(equation.derivative);
    delay(group.on_step);
    group.on_step.insert(group.on_step.begin(), earlier.on_step.begin(), earlier.on_step.end());
    for (const model::Equation& equation : earlier.equations) add_equation(context_.model, group, equation);
  }

  /// The code of `<->` runs a second time, with the ends exchanged.
  void check_way_back() {
    Scope& back = context_.keep_scope(members_, members_->place);
    declare_direction(
        back, true,
        ends_.target.variable ? std::optional(ends_.receiver_on_way_back(context_, sends_by_default_)) : std::nullopt);
    for (const Part& part : parts_) {
      if (part.is_enabled) continue;
      for (const ast::Item& item : part.definition->members)
        if (const auto* let = item.as<ast::Binding>(); let != nullptr && let->kind == ast::Binding::Kind::Let)
          back.declare(let->label.name, [&back, let] {
            Scope scope(&back);
            scope.place.kind = Place::Kind::Equation;
            return evaluate_let(scope, *let);
          });
    }
    check_direction(back, true);
  }

  void finish() {
    resolve_members(true);
    check_direction(*members_, false);
    model::Rewriter delay = delaying(context_, is_reversed_ ? Op::Post : Op::Pre, delay_);
    for (const model::VariableId parameter : bound_)
      context_.bound_parameters[parameter] = delay(context_.bound_parameters[parameter]);
    if (node_.both_ways) attempt([&] { check_way_back(); });
    if (!is_reversed_ && !lines_.contains("w"))
      attempt(
          [&] { default_weight(context_, as_operand(context_, look_up(*members_, {"w"}), name_.span), name_.span); });
  }

  Scope file_;
  const ast::Connect& node_;
  const ast::Item *rule_ = nullptr, *where_ = nullptr, *via_ = nullptr, *at_ = nullptr;
  std::vector<const ast::Expr*> rules_;
  Ends ends_{node_};
  model::VariableId delay_{};
  bool sends_by_default_ = true;
  bool is_reversed_ = false;
};

}  // namespace

Bundle check_connection(Scope& file, const ast::Connect& connect, Span span) {
  Context& context = file.context;
  const auto end = [&](const ast::Expr& expr) { return context.sources.text(expr.span); };
  const ast::Name name = connect.label ? label_name(file, *connect.label)
                                       : ast::Name{fmt::format("{} {} {}", end(*connect.source),
                                                               connect.both_ways ? "<->" : "->", end(*connect.target)),
                                                   span};
  const auto* call = connect.source->as<ast::Call>();
  if (call != nullptr && end(*call->callee) == "background") return check_background(file, name, connect);
  return std::make_shared<ConnectionHost>(file, name, connect)->check();
}

}  // namespace nnm::sema
