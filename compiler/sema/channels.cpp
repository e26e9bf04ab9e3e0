// Mixing a channel into a patch or a cell. Gates and schemes become states with equations.
#include <algorithm>
#include <array>

#include "compiler/model/rewrite.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/concentrations.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/members.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/units.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using Role = model::Variable::Role;

namespace {

/// The code for a scheme's step grows with the cube of this.
constexpr size_t most_scheme_states = 64;

class ChannelHost : public Host {
 public:
  ChannelHost(CellFacts& cell, Scope& site, const Definition& definition, const Inserted& inserted)
      : Host(site.context, {inserted.name, inserted.span}),
        cell_(cell),
        is_at_point_(inserted.is_at_point),
        needs_place_(!inserted.has_place && inserted.segments.size() > 1) {
    group_ = inserted.group;
    prefix_ = numbered_name(cell, inserted.name) + ".";
    if (group_ == cell.cells) node_ = cell_number(context_, cell, inserted.segments.front());
    const Place place{.stream = fmt::format("{} {}", context_.model[cell.cells].name, prefix_),
                      .element = group_,
                      .block = &context_.model.initialise};
    Scope& local = context_.keep_scope(definition.scope, place);
    for (const std::string& name : cell.local->names_here())
      local.declare({name, inserted.span}, [this, name] { return local_value(name); });
    local.define({"index"}, Quantity{context_.node(Op::Index, model::Type::Int, 0)});
    members_ = &context_.keep_scope(&local, place);
    block_ = &context_.keep_scope(&site, place);
    define_geometry(*block_, local);
    block_->define({"v"}, look_up(local, {"v"}));
  }

  Scope* members() const { return members_; }

  void declare(const Use& use, const Segments& segments) {
    add_model(use);
    const auto self = std::static_pointer_cast<ChannelHost>(shared_from_this());
    for (const ast::Item& item : use.definition.node->members)
      in_use(parts_.front(), [&] {
        refuse_if_misplaced(item);
        if (const auto* gate = item.as<ast::Gate>())
          declare_state(gate->name, [self, gate] { return self->resolve_gate(*gate); });
        if (const auto* scheme = item.as<ast::Scheme>()) declare_scheme(*scheme, item.head);
        is_implicit_ |= as_command(item, ast::Command::Kind::Method) != nullptr;
        if (const auto* first = item.as<ast::Assignment>(); first != nullptr && is_channel_item(item))
          cell_.first_concentrations.emplace_back([self, first, segments] {
            self->in_use(self->parts_.front(), [&] { self->start_concentration(*first, segments); });
          });
        if (item.as<ast::Current>() != nullptr && !std::exchange(has_current_, true))
          declare_state({"current", item.head}, [self] { return self->resolve_currents(); });
      });
  }

  void finish() {
    resolve_members(true);
    for (const ast::Name& name : states_) in_use(parts_.front(), [&] { look_up(*members_, name); });
    const std::vector<model::Equation> earlier = context_.model[group_].equations;
    in_use(parts_.front(), [&] { check_behaviour(*members_, *parts_.front().definition); });
    if (!is_implicit_) return;
    for (const model::Equation& equation : context_.model[group_].equations)
      if (std::ranges::none_of(earlier, [&](const model::Equation& other) {
            return other.variable == equation.variable && other.derivative == equation.derivative;
          }))
        population().scheme_states.push_back(equation.variable);
  }

 private:
  model::Population& population() { return context_.population(group_); }
  Scope equation_scope(std::string_view part) {
    return {members_,
            {.kind = Place::Kind::Equation,
             .stream = fmt::format("{} {}", members_->place.stream, part),
             .element = group_}};
  }

  Value local_value(const std::string& name) {
    Quantity value = std::get<Quantity>(look_up(*cell_.local, {name}));
    if (node_) value.expr = context_.model.at(cell_.nodes, value.expr, *node_);
    value.is_assignable &= name != "v";
    return value;
  }

  void refuse_if_misplaced(const ast::Item& item) {
    const auto* handler = item.as<ast::Handler>();
    const auto* binding = item.as<ast::Binding>();
    if (const auto* method = as_command(item, ast::Command::Kind::Method);
        method != nullptr && context_.sources.text(method->arguments[0]->span) != "backward_euler")
      throw Reported(context_.error(item.head, "misplaced", "a channel's `method` can only be `backward_euler`")
                         .help("give any other to the neuron"));
    if (handler != nullptr && handler->event.text == "spike")
      throw Reported(context_.error(handler->event.span, "misplaced", "a channel has no spikes")
                         .help("handle them in the neuron"));
    if (binding != nullptr && binding->kind == ast::Binding::Kind::Input && !node_)
      throw Reported(context_.error(item.head, "misplaced", "a channel with an `input` must be inserted `at` a point"));
    if (changes_concentration(item) && node_)
      throw Reported(context_.error(item.head, "misplaced",
                                    "a channel that changes a concentration must be inserted `in` a region"));
  }

  void start_concentration(const ast::Assignment& line, const Segments& segments) {
    Scope scope(members_);
    const Operand target = evaluate_operand(scope, *line.target);
    const model::Expr& own = context_.model[target.expr];
    if (!target.is_assignable || own.op != Op::Own || context_.model[own.variable()].group != cell_.nodes)
      throw Reported(
          context_.error(target.span, "not-assignable", "{} is not a concentration", context_.quote(target.span)));
    const Operand value = evaluate_operand(scope, *line.value);
    require_rank(context_, value, 0, "a concentration");
    context_.model.initialise.push_back(
        {value.span, model::Assign{in_segments(context_, cell_, cell_.nodes, target.expr, segments, target.span),
                                   over(context_, group_, check_stored_value(context_, target, value))}});
  }

  void declare_state(const ast::Name& name, std::function<Value()> resolve) {
    members_->declare(name, std::move(resolve));
    states_.push_back(name);
  }

  ExprId own_element(const Operand& array) override {
    require_rank(context_, array, 1, "the values of a channel");
    const model::SiteId site = context_.site(array.span, fmt::format("`{}`", context_.model[cell_.cells].name));
    return subscript(context_, fill(context_, array.expr, {&context_.model[cell_.cells].population()->size, 1}, site),
                     std::array{context_.node(Op::Index, model::Type::Int, 0)}, site);
  }

  /// Its first value is the steady state with no input.
  void start_at(ExprId own, ExprId steady, Span span) {
    model::Rewriter without_inputs(context_.model, [&](ExprId id) {
      const model::Expr& part = context_.model[id];
      return part.op == Op::Own && context_.model[part.variable()].role == Role::Input ? std::optional(context_.real(0))
                                                                                       : std::nullopt;
    });
    add_first_value(context_, group_, own, without_inputs(steady), span);
  }

  Quantity add_state(const ast::Name& name) {
    return add_variable(context_, {prefix_ + name.text, name.span}, Role::State, {}, 0, group_);
  }

  ExprId checked(Scope& scope, const ast::Expr& written, const Need& need) {
    const Operand value = evaluate_operand(scope, written);
    require_measure(context_, value, need);
    require_rank(context_, value, 0, need.subject);
    return as_real(context_, value);
  }

  Value resolve_gate(const ast::Gate& gate) {
    Scope scope = equation_scope(gate.name.text);
    const Measure time = context_.time(gate.name.span);
    const std::map<std::string, Measure> measures{
        {"alpha", Measure{} / time}, {"beta", Measure{} / time}, {"inf", {}}, {"tau", time}};
    std::map<std::string, ExprId> given;
    for (const ast::Item& item : gate.body) {
      if (const auto* let = item.as<ast::Binding>(); let != nullptr && let->kind == ast::Binding::Kind::Let) {
        scope.define(plain_name(context_, let->label), evaluate_let(scope, *let));
        continue;
      }
      const auto* line = item.as<ast::Assignment>();
      const auto* name = line != nullptr && !line->op ? line->target->as<ast::Name>() : nullptr;
      if (name == nullptr || !measures.contains(name->text))
        throw Reported(context_.error(item.head, "misplaced",
                                      "a gate has `alpha` and `beta`, or `inf` and `tau`, and any `let`s"));
      if (!given
               .emplace(name->text,
                        checked(scope, *line->value, {fmt::format("`{}`", name->text), measures.at(name->text)}))
               .second)
        throw Reported(context_.error(name->span, "given-twice", "`{}` is given twice", name->text));
    }
    const bool has_rates = given.contains("alpha") && given.contains("beta");
    if (given.size() != 2 || (!has_rates && !(given.contains("inf") && given.contains("tau"))))
      throw Reported(context_
                         .error(gate.name.span, "missing-value",
                                "the gate `{}` needs `alpha` and `beta`, or `inf` and `tau`", gate.name.text)
                         .help("a gate that follows the voltage at once is a `let`"));
    const Quantity own = add_state(gate.name);
    ExprId steady{}, derivative{};
    if (has_rates) {
      const ExprId total = context_.apply(Op::Add, {given["alpha"], given["beta"]});
      steady = context_.apply(Op::Divide, {given["alpha"], total});
      derivative = context_.apply(Op::Subtract, {given["alpha"], context_.apply(Op::Multiply, {total, own.expr})});
    } else {
      steady = given["inf"];
      derivative = context_.apply(Op::Divide, {context_.apply(Op::Subtract, {steady, own.expr}), given["tau"]});
    }
    start_at(own.expr, steady, gate.name.span);
    add_equation(context_.model, context_.model[group_],
                 {context_.model[own.expr].variable(), derivative, gate.name.span});
    return own;
  }

  void declare_scheme(const ast::Scheme& scheme, Span span) {
    std::vector<ast::Name> names;
    for (const ast::Transition& transition : scheme.transitions)
      for (const ast::Name& name : {transition.from, transition.to})
        if (std::ranges::count(names, name.text, &ast::Name::text) == 0) names.push_back(name);
    if (names.empty() || names.size() > most_scheme_states)
      throw Reported(context_.error(span, "too-complex", "a scheme has 2 to {} states", most_scheme_states));
    const auto self = std::static_pointer_cast<ChannelHost>(shared_from_this());
    // Whichever state is needed first makes them all.
    Scope& whole = context_.keep_scope(nullptr, {});
    Symbol& all = whole.declare({"scheme", span},
                                [self, &scheme, names, span] { return self->resolve_scheme(scheme, names, span); });
    for (const ast::Name& name : names)
      declare_state(
          name, [&whole, &all, name] { return look_up(*std::get<Bundle>(whole.value_of(all, name)).members, name); });
  }

  Value resolve_scheme(const ast::Scheme& scheme, const std::vector<ast::Name>& names, Span span) {
    Scope scope = equation_scope("scheme");
    const Need rate{"a rate", Measure{} / context_.time(span)};
    const auto number = [&](const ast::Name& name) {
      return static_cast<size_t>(std::ranges::find(names, name.text, &ast::Name::text) - names.begin());
    };
    std::vector<Transition> transitions;
    for (const auto& [from, to, is_reversible, rates] : scheme.transitions) {
      if (from.text == to.text)
        throw Reported(context_.error(to.span, "bad-scheme", "a transition leads to another state"));
      if (rates.size() != (is_reversible ? 2 : 1))
        throw Reported(context_.error(rates.back()->span, "bad-scheme",
                                      "`<->` takes a forward and a backward rate, and `->` takes one"));
      transitions.push_back({number(from), number(to), checked(scope, *rates[0], rate)});
      if (is_reversible) transitions.push_back({number(to), number(from), checked(scope, *rates[1], rate)});
    }
    const auto steady = steady_state(context_, names.size(), transitions);
    if (!steady)
      throw Reported(context_.error(span, "bad-scheme", "this scheme has no single steady state to start from")
                         .help("join its parts, or write each as a `scheme` of its own"));
    Scope& states = context_.keep_scope(nullptr, {});
    std::vector<ExprId> owns;
    for (const ast::Name& name : names) {
      const Quantity own = add_state(name);
      start_at(own.expr, (*steady)[owns.size()], name.span);
      owns.push_back(own.expr);
      states.define(name, own);
      population().scheme_states.push_back(context_.model[own.expr].variable());
    }
    for (const auto& [from, to, rate_of_flow] : transitions) {
      const ExprId flow = context_.apply(Op::Multiply, {rate_of_flow, owns[from]});
      add_equation(context_.model, context_.model[group_],
                   {context_.model[owns[from]].variable(), context_.apply(Op::Negate, {flow}), span});
      add_equation(context_.model, context_.model[group_], {context_.model[owns[to]].variable(), flow, span});
    }
    return Bundle{.kind = "a scheme", .members = &states};
  }

  bool is_density(const Operand& current) {
    const Measure amperes = unit_measure("nA");
    const bool fits_density = context_.dimensions.resolve(current.measure.dimension) == current_density().dimension;
    if (fits_density && is_at_point_)
      throw Reported(context_
                         .error(current.span, "unit-mismatch",
                                "this current is a density, so `{}` cannot be inserted `at` a point", name_.text)
                         .help("insert it `in` a region"));
    if (!fits_density && context_.dimensions.unify(current.measure.dimension, amperes.dimension)) return false;
    require_measure(context_, current, {"a current", is_at_point_ ? amperes : current_density()});
    return true;
  }

  Value resolve_currents() {
    Scope scope = equation_scope("current");
    std::optional<Operand> total;
    for (const ast::Item& item : parts_.front().definition->members) {
      const auto* current = item.as<ast::Current>();
      if (current == nullptr) continue;
      Operand value = evaluate_operand(scope, *current->value);
      require_rank(context_, value, 0, "a current");
      model::Current added{value.span, as_real(context_, value), is_density(value), node_};
      if (!added.is_density && needs_place_)
        context_.error(name_.span, "missing-value", "`{}` passes a current in amperes, so it needs a place", name_.text)
            .help("write `at soma` for one, or `in all` for one in every segment");
      if (const auto& ion = current->ion) {
        if (cell_.local->find_here(ion->text + ".current") == nullptr)
          throw Reported(context_.error(ion->span, "unknown-name", "unknown ion `{}`", ion->text)
                             .help(fmt::format("the usual ions are `na`, `k`, `ca` and `cl`; declare another with "
                                               "`membrane({0}_inside = ..., {0}_outside = ..., {0}_valence = ...)`",
                                               ion->text)));
        added.ion = context_.model[std::get<Quantity>(look_up(*cell_.local, {ion->text + ".current"})).expr].variable();
      }
      population().currents.push_back(added);
      value.measure = added.is_density ? current_density() : unit_measure("nA");
      total = total ? Operand{combine(context_, ast::BinaryOperator::Add, *total, value), value.span} : value;
    }
    return Quantity{total.value().expr, total.value().measure};
  }

  CellFacts& cell_;
  std::optional<ExprId> node_;  ///< Set if it is mixed into the cell itself.
  std::vector<ast::Name> states_;
  bool is_at_point_, needs_place_;
  bool has_current_ = false, is_implicit_ = false;
};

}  // namespace

bool is_channel_item(const ast::Item& item) {
  const auto* first = item.as<ast::Assignment>();
  return item.as<ast::Gate>() != nullptr || item.as<ast::Scheme>() != nullptr || item.as<ast::Current>() != nullptr ||
         item.as<ast::Membrane>() != nullptr || as_command(item, ast::Command::Kind::Method) != nullptr ||
         (first != nullptr && !first->op && changes_concentration(item));
}

void insert_channel(CellFacts& cell, Scope& scope, const ast::Argument& use, Definition definition, Inserted inserted) {
  const auto host = std::make_shared<ChannelHost>(cell, scope, definition, inserted);
  // The scopes refer to the host, which this keeps.
  cell.deferred.emplace_back([host] { host->finish(); });
  host->declare({definition, inserted.span, arguments_of(*use.value)}, inserted.segments);
  inserted.members = host->members();
  cell.channels.push_back(std::move(inserted));
}

}  // namespace nnm::sema
