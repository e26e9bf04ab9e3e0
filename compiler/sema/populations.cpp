#include "compiler/sema/populations.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "compiler/model/usage.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::GroupId;
using model::Op;
using model::Type;
using Role = model::Variable::Role;

namespace {

/// One population while it is being made.
class Instance : public std::enable_shared_from_this<Instance> {
 public:
  /// `node` is null for a population made only to check its model.
  Instance(Scope& file, const ast::Name& name, const ast::Population* node, Scope* model_scope, std::string model_name)
      : context_(file.context), name_(name), node_(node), group_(static_cast<GroupId>(context_.model.groups.size())) {
    context_.model.groups.push_back({.name = name.text, .model_name = std::move(model_name), .span = name.span});
    const Place place{.stream = name.text, .element = group_, .block = &context_.model.initialise};
    members_ = &context_.keep_scope(model_scope, place);
    overrides_scope_ = &context_.keep_scope(&file, place);
    facts().members = members_;
  }

  GroupId group() const { return group_; }

  void set_shape(std::vector<ExprId> shape) {
    const ExprId count = shape.size() == 1 ? shape[0] : context_.apply(Op::Multiply, {shape[0], shape[1]});
    population().size = add_setting(context_, {fmt::format("size({})", name_.text), name_.span}, {count});
    facts().shape = std::move(shape);
    declare_common_members();
    if (node_ != nullptr)
      for (const ast::Item& item : node_->body) attempt([&] { declare_override(item); });
  }

  void declare_members(const ast::Definition& definition) {
    context_.used_declarations.insert(&definition);
    for (const ast::Item& item : definition.members) attempt([&] { declare_member(item); });
    facts().can_fire =
        std::ranges::any_of(definition.members, [](const ast::Item& item) { return item.as<ast::Spike>() != nullptr; });
    finish_with([this, &definition] { check_behaviour(*members_, definition); });
  }

  void declare_replay() {
    const auto array = [&](const char* member, const Signature& signature) {
      const Quantity variable =
          add_variable(context_, {name_.text + "." + member, name_.span}, Role::State, signature, 1);
      members_->define({member}, Quantity{variable.expr, variable.measure, true});
      return context_.model[variable.expr].variable();
    };
    population().replay = {array("times", {Type::Real, context_.time(name_.span)}), array("indices", {Type::Int})};
    facts().can_fire = true;
    finish_with([this] {
      overrides_scope_->place.element.reset();
      for (const char* member : {"times", "indices"}) attempt([&] { initialise_replay_array(member); });
    });
  }

 private:
  PopulationFacts& facts() { return context_.populations[group_]; }
  model::Population& population() { return std::get<model::Population>(context_.model[group_].kind); }

  void declare_common_members() {
    const ExprId index = context_.node(Op::Index, Type::Int, 0);
    for (Scope* scope : {members_, overrides_scope_}) {
      scope->define({"index"}, Quantity{index});
      if (facts().shape.size() == 1) continue;
      for (const auto& [name, op] : {std::pair("row", Op::FloorDivide), std::pair("column", Op::Modulo)})
        scope->define({name},
                      Quantity{context_.node(op, Type::Int, 0, {index, facts().shape[1]}, context_.site(name_.span))});
    }
    overrides_scope_->define({"self"}, neuron_at(context_, group_, Op::Index, name_.span));
    const auto add = [&](const char* name, const Signature& signature) {
      Quantity own = add_variable(context_, {name, name_.span}, Role::Internal, signature, 0, group_);
      model::Variable& variable = context_.model[context_.model[own.expr].variable()];
      variable.varies_by_element = variable.changes_while_running = variable.is_time = true;
      own.declared.reset();
      members_->define({name}, own);
      return own.expr;
    };
    population().spike_count = context_.model[add("spike_count", {Type::Int})].variable();
    const ExprId last_spike = add("last_spike", {Type::Real, context_.time(name_.span)});
    population().last_spike = context_.model[last_spike].variable();
    add_first_value(context_, group_, last_spike, context_.real(-std::numeric_limits<double>::infinity()), name_.span);
  }

  void declare_override(const ast::Item& item) {
    if (const auto* binding = item.as<ast::Binding>(); binding != nullptr && binding->kind == ast::Binding::Kind::Let) {
      const ast::Name& name = plain_name(context_, binding->label);
      overrides_scope_->declare(name, [self = shared_from_this(), binding] {
        Scope scope(self->overrides_scope_);
        scope.place.stream += " let " + binding->label.name.text;
        return evaluate_let(scope, *binding);
      });
      return;
    }
    const auto* assignment = item.as<ast::Assignment>();
    if (assignment == nullptr) refuse_item(context_, item, "in the block of a population");
    const auto* name = assignment->target->as<ast::Name>();
    if (name == nullptr || assignment->op)
      throw Reported(
          context_.error(assignment->target->span, "misplaced", "a population's block gives members their first values")
              .help("write `member = value`"));
    require_first(context_, overrides_[name->text], item);
  }

  void declare_member(const ast::Item& item) {
    if (const auto* function = item.as<ast::Function>()) members_->define(function->name, Function{function, members_});
    if (const auto* procedure = item.as<ast::Procedure>())
      members_->define(procedure->name, Procedure{{procedure, members_}});
    const auto* binding = item.as<ast::Binding>();
    if (binding == nullptr) return;
    if (binding->kind == ast::Binding::Kind::Var) refuse_item(context_, item, "in a neuron");
    members_->declare(plain_name(context_, binding->label),
                      [self = shared_from_this(), binding] { return self->resolve_member(*binding); });
    declared_.push_back(binding->label.name);
  }

  Value resolve_member(const ast::Binding& binding) {
    const ast::Name& name = binding.label.name;
    // `param tau = tau` takes the file's.
    Scope scope(members_);
    scope.place.stream += "." + name.text;
    if (Symbol* outer = members_->find_outside(name); outer != nullptr && binding.kind != ast::Binding::Kind::Let)
      scope.declare(name, [&] { return members_->value_of(*outer, name); });
    if (binding.kind == ast::Binding::Kind::Let) {
      scope.place.kind = Place::Kind::Equation;
      return evaluate_let(scope, binding);
    }
    const auto value = binding.value ? std::optional(evaluate_operand(scope, *binding.value)) : std::nullopt;
    Signature signature = signature_of(scope, binding, value);
    if (binding.kind == ast::Binding::Kind::Input)
      return Quantity{context_.real(0), signature.measure, false, name.span};
    const Role role = binding.kind == ast::Binding::Kind::Param ? Role::Param : Role::State;
    Quantity own = add_variable(context_, name, role, signature, 0, group_);
    if (value) initialise(own, name.span, *value);
    const auto override = overrides_.find(name.text);
    if (override == overrides_.end()) {
      if (!value && node_ != nullptr)
        context_.error(name_.span, "missing-value", "`{}` needs a value for `{}`", name_.text, name.text)
            .note(name.span, "it has no default")
            .help(fmt::format("give one in a block after the size: `{{ {} = ... }}`", name.text));
      return own;
    }
    // From here on `self.v` is the default, which the population's own value may build on.
    if (value) members_->find_here(name.text)->value = own;
    attempt([&] {
      const auto& assignment = std::get<ast::Assignment>(override->second->node);
      Scope outside(overrides_scope_);
      outside.place.stream = scope.place.stream + " given";
      const Operand given = evaluate_operand(outside, *assignment.value);
      initialise(own, assignment.target->span, given);
      if (own.measure.spelling.empty()) own.measure.spelling = given.measure.spelling;
    });
    return own;
  }

  void initialise(const Quantity& own, Span name, Operand value) {
    require_rank(context_, value, static_cast<int>(facts().shape.size()), "the values of a population");
    if (context_.model[value.expr].rank > 0) value.expr = own_element(value);
    add_first_value(context_, group_, own.expr, check_stored_value(context_, {own, name}, value), value.span);
  }

  /// The current neuron's element of an array that has one for each.
  ExprId own_element(const Operand& array) {
    const model::SiteId site = context_.site(array.span, fmt::format("`{}`", name_.text));
    const auto member = [&](const char* name) { return std::get<Quantity>(own_member(context_, group_, {name})).expr; };
    if (context_.model[array.expr].rank == 1)
      return subscript(context_, fill(context_, array.expr, {&population().size, 1}, site), std::array{member("index")},
                       site);
    return subscript(context_, fill(context_, array.expr, facts().shape, site),
                     std::array{member("row"), member("column")}, site);
  }

  void initialise_replay_array(const char* member) {
    const auto override = overrides_.find(member);
    if (override == overrides_.end()) return;
    Scope scope(overrides_scope_);
    scope.place.stream += fmt::format(".{}", member);
    const auto& assignment = std::get<ast::Assignment>(override->second->node);
    const Operand target{std::get<Quantity>(own_member(context_, group_, {member})), assignment.target->span};
    const Operand value = evaluate_operand(scope, *assignment.value);
    if (model::depends_on_element(context_.model, value.expr))
      throw Reported(context_.error(value.span, "wrong-shape", "`{}` lists the spikes of the whole population", member)
                         .help("use arrays, such as `times = range(n) * 1 ms; indices = range(n)`"));
    const ExprId stored = check_stored_value(context_, target, value);
    scope.add(value.span, model::Assign{target.expr, as_replay_array(context_, target.expr, stored, value.span)});
  }

  void check_overrides() {
    for (const auto& [member, item] : overrides_) {
      const ast::Name name{member, std::get<ast::Assignment>(item->node).target->span};
      attempt([&] {
        const auto* quantity = std::get_if<Quantity>(&own_member(context_, group_, name));
        if (quantity != nullptr && quantity->is_assignable &&
            (quantity->declared || context_.model[quantity->expr].rank > 0))
          return;
        throw Reported(context_.error(name.span, "not-assignable",
                                      "only a `param` or a `state` can be given a value, and `{}` is neither",
                                      name.text));
      });
    }
  }

  void finish_with(std::function<void()> check_rest) {
    facts().finish = [self = shared_from_this(), check_rest = std::move(check_rest)] {
      for (const ast::Name& name : self->declared_) attempt([&] { own_member(self->context_, self->group_, name); });
      for (const std::string& name : self->overrides_scope_->names_here())
        attempt([&] { look_up(*self->overrides_scope_, {name, self->name_.span}); });
      self->check_overrides();
      check_rest();
    };
  }

  Context& context_;
  ast::Name name_;
  const ast::Population* node_;
  GroupId group_;
  Scope* members_ = nullptr;
  Scope* overrides_scope_ = nullptr;
  std::map<std::string, const ast::Item*> overrides_;
  std::vector<ast::Name> declared_;
};

std::vector<ExprId> check_shape(Scope& file, const ast::Population& node) {
  Context& context = file.context;
  if (node.shape.size() > 2)
    throw Reported(context.error(node.shape[2]->span, "wrong-shape",
                                 "a population is a line or a grid, so it has at most two sizes"));
  Scope scope(&file, {.stream = node.label.name.text, .block = &context.model.settings});
  std::vector<ExprId> shape;
  for (const auto& length : node.shape) {
    const Operand size = evaluate_operand(scope, *length);
    require_rank(context, size, 0, "a size");
    require_setting(context, size, "a size");
    const ExprId whole = add_setting(context, {"length", size.span}, {as_whole(context, size, "a size")});
    const ExprId fits = context.apply(Op::LessEqual, {whole, context.integer(std::numeric_limits<int32_t>::max())});
    add_requirement(scope, context.apply(Op::And, {context.apply(Op::LessEqual, {context.integer(0), whole}), fits}),
                    size.span, "bad-size", "a size must be from 0 to 2,147,483,647");
    shape.push_back(whole);
  }
  return shape;
}

}  // namespace

Neurons declare_population(Scope& file, const ast::Population& node) {
  Context& context = file.context;
  const ast::Name& name = plain_name(context, node.label);
  const Value& found = look_up(file, node.model, "model");
  const auto* definition = std::get_if<Definition>(&found);
  if (definition != nullptr ? definition->node->kind != ast::Definition::Kind::Neuron
                            : !std::holds_alternative<Replay>(found))
    throw Reported(context.error(node.model.span, "wrong-kind", "a population needs a `neuron`, and `{}` is not one",
                                 node.model.text));
  std::vector<ExprId> shape = check_shape(file, node);
  const auto instance = std::make_shared<Instance>(
      file, name, &node, definition != nullptr ? definition->scope : nullptr, node.model.text);
  instance->set_shape(std::move(shape));
  if (definition != nullptr)
    instance->declare_members(*definition->node);
  else
    instance->declare_replay();
  return {instance->group()};
}

void check_unused_neuron(const Definition& definition) {
  Context& context = definition.scope->context;
  const ast::Name& name = definition.node->name;
  const auto instance = std::make_shared<Instance>(*definition.scope, name, nullptr, definition.scope, name.text);
  const bool has_own_grid = std::ranges::any_of(definition.node->members, [](const ast::Item& item) {
    const auto* binding = item.as<ast::Binding>();
    return binding != nullptr && (binding->label.name.text == "row" || binding->label.name.text == "column");
  });
  instance->set_shape(std::vector(has_own_grid ? 1 : 2, context.integer(1)));
  instance->declare_members(*definition.node);
  context.populations[instance->group()].finish();
}

void add_first_value(Context& context, GroupId group, ExprId own, ExprId value, Span span) {
  context.model.initialise.push_back({span, model::Assign{over(context, group, own), over(context, group, value)}});
}

ExprId as_replay_array(Context& context, ExprId target, ExprId value, Span span) {
  if (context.model[value].rank > 0 || context.model[target].op != Op::Read) return value;
  for (const model::Group& group : context.model.groups) {
    const model::Population* population = group.population();
    if (population == nullptr || !population->replay) continue;
    const ExprId times = context.model.value_of(population->replay->times);
    if (target == times) return fill(context, value, std::array{context.integer(1)}, context.site(span));
    if (target == context.model.value_of(population->replay->indices))
      return fill(context, value, std::array{extent(context, times, 0)}, context.site(span));
  }
  return value;
}

}  // namespace nnm::sema
