#include "compiler/sema/populations.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "compiler/model/usage.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/firing.h"
#include "compiler/sema/items.h"
#include "compiler/sema/members.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/unroll.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::GroupId;
using model::Op;
using model::Type;
using Role = model::Variable::Role;

namespace {

class PopulationHost : public Host {
 public:
  PopulationHost(Scope& file, const ast::Name& name, Scope* model_scope, std::string model_name)
      : Host(file.context, name) {
    group_ = static_cast<GroupId>(context_.model.groups.size());
    context_.model.groups.push_back({.name = name.text, .model_name = std::move(model_name), .span = name.span});
    const Place place{.stream = name.text, .element = group_, .block = &context_.model.initialise};
    members_ = &context_.keep_scope(model_scope, place);
    block_ = &context_.keep_scope(&file, place);
    facts().members = members_;
  }

  void set_shape(std::vector<ExprId> shape) {
    const ExprId count = shape.size() == 1 ? shape[0] : context_.apply(Op::Multiply, {shape[0], shape[1]});
    population().size = add_setting(context_, {fmt::format("size({})", name_.text), name_.span}, {count});
    facts().shape = std::move(shape);
    declare_common_members();
  }

  /// `node` is null for a population that is made only to check its model.
  void declare_neuron(const Definition& neuron, const ast::Population* node) {
    is_real_ = node != nullptr;
    facts().can_fire = std::ranges::any_of(neuron.node->members,
                                           [](const ast::Item& item) { return item.as<ast::Spike>() != nullptr; });
    add_model({neuron, is_real_ ? node->model.span : name_.span});
    if (is_real_)
      for (const ast::Item& item : chosen_items(*block_->parent(), node->body)) attempt([&] { take_item(item); });
    // Its names are missing, so all that uses them would be reported too.
    if (!attempt([&] { declare_cell(*members_, *neuron.node); })) {
      context_.deferred.emplace_back([self = shared_from_this()] {});
      throw Reported();
    }
    context_.deferred.emplace_back([this, self = shared_from_this()] {
      resolve_members(true);
      for (const Part& part : parts_)
        in_use(part, [&] { check_behaviour(*part.members, *part.definition, {part.is_enabled}); });
      finish_cell(context_, group_);
      attempt([&] { finish_firing(*members_, *parts_.front().definition); });
    });
  }

  void declare_replay(const ast::Population& node) {
    const auto array = [&](const char* member, const Signature& signature) {
      const Quantity variable =
          add_variable(context_, {name_.text + "." + member, name_.span}, Role::State, signature, 1);
      members_->define({member}, Quantity{variable.expr, variable.measure, true});
      return context_.model[variable.expr].variable();
    };
    population().replay = {array("times", {Type::Real, context_.time(name_.span)}), array("indices", {Type::Int})};
    facts().can_fire = true;
    block_->place.element.reset();
    for (const ast::Item& item : chosen_items(*block_->parent(), node.body))
      attempt([&] {
        if (!take_line(item)) refuse_item(context_, item, "in the block of a `Replay`");
      });
    context_.deferred.emplace_back([this, self = shared_from_this()] {
      for (const char* member : {"times", "indices"}) attempt([&] { initialise_replay_array(member); });
      resolve_members(true);
    });
  }

 private:
  model::Population& population() { return context_.population(group_); }

  void take_item(const ast::Item& item) {
    if (const auto* with = as_command(item, ast::Command::Kind::With)) {
      for (const auto& rule : with->arguments) add_rule(find_use(*block_, *rule, ast::Definition::Kind::Plasticity));
    } else if (const auto* update = as_command(item, ast::Command::Kind::Update)) {
      const std::string_view order = context_.sources.text(update->arguments[0]->span);
      if (order != "async" && order != "sync")
        throw Reported(context_.error(update->arguments[0]->span, "unknown-name", "`update` takes `async` or `sync`"));
      if (order == "async") population().asynchronous = context_.random_site(item.span, name_.text + " order");
    } else if (!take_line(item)) {
      refuse_item(context_, item, "in the block of a population");
    }
  }

  void declare_common_members() {
    const ExprId index = context_.node(Op::Index, Type::Int, 0);
    for (Scope* scope : {members_, block_}) {
      scope->define({"index"}, Quantity{index});
      if (facts().shape.size() == 1) continue;
      for (const auto& [name, op] : {std::pair("row", Op::FloorDivide), std::pair("column", Op::Modulo)})
        scope->define({name},
                      Quantity{context_.node(op, Type::Int, 0, {index, facts().shape[1]}, context_.site(name_.span))});
    }
    block_->define({"self"}, neuron_at(context_, group_, Op::Index, name_.span));
    const auto add = [&](const char* name, const Signature& signature) {
      Quantity own = add_variable(context_, {name, name_.span}, Role::Internal, signature, 0, group_);
      model::Variable& variable = context_.model[context_.model[own.expr].variable()];
      variable.varies_by_element = variable.changes_while_running = variable.is_time = true;
      variable.varies_by_copy = context_.model.copies.has_value();
      own.declared.reset();
      members_->define({name}, own);
      return own.expr;
    };
    population().spike_count = context_.model[add("spike_count", {Type::Int})].variable();
    const ExprId last_spike = add("last_spike", {Type::Real, context_.time(name_.span)});
    population().last_spike = context_.model[last_spike].variable();
    add_first_value(context_, group_, last_spike, context_.real(-std::numeric_limits<double>::infinity()), name_.span);
  }

  ExprId own_element(const Operand& array) override {
    require_rank(context_, array, static_cast<int>(facts().shape.size()), "the values of a population");
    const model::SiteId site = context_.site(array.span, fmt::format("`{}`", name_.text));
    const auto member = [&](const char* name) { return std::get<Quantity>(own_member(context_, group_, {name})).expr; };
    if (context_.model[array.expr].rank == 1)
      return subscript(context_, fill(context_, array.expr, {&population().size, 1}, site), std::array{member("index")},
                       site);
    return subscript(context_, fill(context_, array.expr, facts().shape, site),
                     std::array{member("row"), member("column")}, site);
  }

  void initialise_replay_array(const char* member) {
    const auto line = lines_.extract(member);
    if (!line) return;
    Scope scope(block_);
    scope.place.stream += fmt::format(".{}", member);
    const Operand target{std::get<Quantity>(own_member(context_, group_, {member})), line.mapped().name};
    const Operand value = evaluate_operand(scope, *line.mapped().value);
    if (model::depends_on_element(context_.model, value.expr))
      throw Reported(context_.error(value.span, "wrong-shape", "`{}` lists the spikes of the whole population", member)
                         .help("use arrays, such as `times = range(n) * 1 ms; indices = range(n)`"));
    const ExprId stored = check_stored_value(context_, target, value);
    scope.add(value.span, model::Assign{target.expr, as_replay_array(context_, target.expr, stored, value.span)});
  }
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

Neurons declare_population(Scope& file, const ast::Name& name, const ast::Population& node) {
  Context& context = file.context;
  const Value& found = look_up(file, node.model, "model");
  const auto* definition = std::get_if<Definition>(&found);
  if (definition != nullptr ? definition->node->kind != ast::Definition::Kind::Neuron
                            : !std::holds_alternative<Replay>(found))
    throw Reported(context.error(node.model.span, "wrong-kind", "a population needs a `neuron`, and `{}` is not one",
                                 node.model.text));
  std::vector<ExprId> shape = check_shape(file, node);
  const auto host = std::make_shared<PopulationHost>(file, name, definition != nullptr ? definition->scope : nullptr,
                                                     node.model.text);
  host->set_shape(std::move(shape));
  if (definition != nullptr)
    host->declare_neuron(*definition, &node);
  else
    host->declare_replay(node);
  return {host->group()};
}

void check_unused_neuron(const Definition& definition) {
  Context& context = definition.scope->context;
  const ast::Name& name = definition.node->name;
  // A cell's shape may need values, or a file, that only a population gives.
  const auto needs_use = [](const ast::Item& item) {
    const auto* binding = item.as<ast::Binding>();
    return item.as<ast::Evaluate>() != nullptr ||
           (binding != nullptr && binding->kind == ast::Binding::Kind::Param && !binding->value);
  };
  if (std::ranges::any_of(definition.node->members, is_cell_item) &&
      std::ranges::any_of(definition.node->members, needs_use))
    return;
  const auto host = std::make_shared<PopulationHost>(*definition.scope, name, definition.scope, name.text);
  const bool has_own_grid = std::ranges::any_of(definition.node->members, [](const ast::Item& item) {
    const auto* binding = item.as<ast::Binding>();
    return binding != nullptr && (binding->label.name.text == "row" || binding->label.name.text == "column");
  });
  host->set_shape(std::vector(has_own_grid ? 1 : 2, context.integer(1)));
  host->declare_neuron(definition, nullptr);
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
