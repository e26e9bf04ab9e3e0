#include "compiler/plan/composer.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"

namespace nnm::plan {

using Role = model::Variable::Role;

void append(Block& block, Block more) { std::ranges::move(more, std::back_inserter(block)); }

ExprId is_selected(model::Model& model, const model::Selection& selection) {
  model::Expressions& pool = model.expressions;
  const ExprId offset = pool.apply(Op::Subtract, {pool.intern({.op = Op::Index, .type = Type::Int}), selection.start});
  const ExprId length = pool.apply(Op::Multiply, {selection.count, selection.stride});
  const ExprId is_inside = pool.apply(
      Op::And, {pool.apply(Op::LessEqual, {pool.integer(0), offset}), pool.apply(Op::Less, {offset, length})});
  if (selection.is_contiguous) return is_inside;
  const ExprId position =
      pool.apply(Op::Divide, {pool.convert(offset, Type::Real), pool.convert(selection.stride, Type::Real)});
  return pool.apply(Op::And, {is_inside, pool.apply(Op::Equal, {position, pool.apply(Op::Floor, {position})})});
}

ExprId extent_of(model::Model& model, ExprId array, int axis) {
  return model.expressions.intern(
      {.op = Op::Extent, .type = Type::Int, .number = static_cast<double>(axis), .operands = {array}});
}

Composer::Composer(model::Model& model, NetworkPlan& plan)
    : model(model), plan(plan), unchecked_(model.add(model::Site{})) {}

ExprId Composer::zero(Type type) {
  if (type == Type::Real) return real(0);
  return type == Type::Int ? integer(0) : boolean(false);
}

ExprId Composer::over(GroupId group, ExprId expr) {
  const uint8_t rank = model[group].patch() != nullptr ? 2 : 1;
  return model.expressions.intern(
      {.op = Op::Over, .type = model[expr].type, .rank = rank, .id = static_cast<int64_t>(group), .operands = {expr}});
}

ExprId Composer::element(ExprId array, std::initializer_list<ExprId> subscripts) {
  model::Expr expr{.op = Op::Subscript,
                   .type = model[array].type,
                   .rank = model[array].rank,
                   .id = static_cast<int64_t>(unchecked_),
                   .operands = {array}};
  for (const ExprId subscript : subscripts) {
    expr.operands.push_back(subscript);
    if (model[subscript].op != Op::Slice) expr.rank += model[subscript].rank - 1;
  }
  return model.expressions.intern(std::move(expr));
}

ExprId Composer::flat_element(ExprId array, ExprId place) {
  const ExprId first = integer(0);
  if (model[array].rank == 1) return element(array, {place});
  return model[array].rank == 2 ? element(array, {first, place}) : element(array, {first, first, place});
}

ExprId Composer::with_operand(ExprId expr, size_t place, ExprId operand) {
  auto operands = model[expr].operands;
  operands[place] = operand;
  return model.expressions.rebuild(expr, {operands.data(), operands.size()});
}

ExprId Composer::slice(ExprId start, ExprId stop, ExprId step) {
  return model.expressions.intern(
      {.op = Op::Slice, .type = Type::Int, .id = static_cast<int64_t>(unchecked_), .operands = {start, stop, step}});
}

ExprId Composer::fill(ExprId value, std::span<const ExprId> extents) {
  model::Expr expr{.op = Op::Fill,
                   .type = model[value].type,
                   .rank = static_cast<uint8_t>(extents.size()),
                   .id = static_cast<int64_t>(unchecked_),
                   .operands = {value}};
  expr.operands.insert(expr.operands.end(), extents.begin(), extents.end());
  return model.expressions.intern(std::move(expr));
}

ExprId Composer::reduce(model::Reduction reduction, ExprId array) {
  const model::SiteId site = model.add(model::Site{.span = span, .reduction = reduction});
  return model.expressions.intern(
      {.op = Op::Reduce, .id = static_cast<int64_t>(site), .number = -1, .operands = {as_real(array)}});
}

ExprId Composer::size_of(GroupId group) {
  return model.expressions.intern({.op = Op::Size, .type = Type::Int, .id = static_cast<int64_t>(group)});
}

ExprId Composer::checked(Op op, ExprId value, std::string subject) {
  const model::SiteId site = model.add(model::Site{span, std::move(subject)});
  return model.expressions.intern(
      {.op = op, .type = Type::Int, .rank = model[value].rank, .id = static_cast<int64_t>(site), .operands = {value}});
}

ExprId Composer::whole(ExprId value, std::string subject) { return checked(Op::Whole, value, std::move(subject)); }

ExprId Composer::steps(ExprId duration, std::string subject) {
  return checked(Op::Steps, duration, std::move(subject));
}

ExprId Composer::global(std::string name, Type type, int rank) {
  return model.value_of(model.add(model::Variable{.name = std::move(name),
                                                  .span = span,
                                                  .role = Role::Internal,
                                                  .type = type,
                                                  .rank = static_cast<uint8_t>(rank),
                                                  .changes_while_running = true}));
}

ExprId Composer::field(GroupId group, std::string name, Type type, bool is_wide) {
  return model.value_of(model.add(model::Variable{.name = std::move(name),
                                                  .span = span,
                                                  .role = Role::Internal,
                                                  .type = type,
                                                  .group = group,
                                                  .is_time = is_wide,
                                                  .varies_by_element = true,
                                                  .changes_while_running = true}));
}

ExprId Composer::local(std::string name, Type type, bool is_wide) {
  return model.value_of(model.add(model::Variable{.name = std::move(name),
                                                  .span = span,
                                                  .role = Role::Local,
                                                  .type = type,
                                                  .is_time = is_wide,
                                                  .varies_by_element = true,
                                                  .changes_while_running = true}));
}

model::Statement Composer::when(ExprId condition, Block body, Block otherwise) const {
  return {span, model::If{condition, std::move(body), std::move(otherwise)}};
}

model::Statement Composer::refuse_unless(ExprId condition, Span where, std::string kind, std::string message) const {
  return when(condition, {}, {{where, model::Refuse{std::move(kind), std::move(message)}}});
}

Block Composer::count(ExprId counter, ExprId end, Block body) {
  Block next{assign(counter, apply(Op::Add, {counter, integer(1)}))};
  return {assign(counter, integer(0)),
          {span, model::Loop{apply(Op::Less, {counter, end}), std::move(body), std::move(next)}}};
}

model::Statement Composer::perform(Operation operation) {
  plan.operations.push_back(std::move(operation));
  return invoke(operation_flag | static_cast<uint32_t>(plan.operations.size() - 1));
}

uint32_t Composer::add_routine(std::string name, Block body, Routine::Use use) {
  plan.routines.push_back({std::move(name), std::move(body), use});
  return static_cast<uint32_t>(plan.routines.size() - 1);
}

void Composer::pass(GroupId population, Block body, Block& out, std::optional<ExprId> neuron, bool is_exact) {
  if (body.empty()) return;
  NeuronPass pass{.group = population, .neuron = neuron, .body = std::move(body), .is_exact = is_exact};
  if (!neuron) hoist_invariants(pass.body, {}, std::nullopt, pass.invariants);
  out.push_back(perform(std::move(pass)));
}

void Composer::hoist_invariants(Block& body, std::span<ExprId*> others, std::optional<Side> row,
                                Invariants& invariants) {
  const std::vector<VariableId> assigned = model::assigned_variables(model, body);
  std::unordered_map<ExprId, bool> known;
  // What can fail stays where it was written.
  const std::function<bool(ExprId)> is_invariant = [&](ExprId id) {
    if (const auto found = known.find(id); found != known.end()) return found->second;
    const model::Expr& expr = model[id];
    bool result = expr.op == Op::Constant || expr.op == Op::Step || expr.op == Op::Time || expr.op == Op::Dt ||
                  expr.op == Op::Size;
    if (expr.op == Op::Pre || expr.op == Op::Post) result = row && expr.op == leaf_of(*row);
    if (expr.op == Op::Read) result = model[expr.variable()].role != Role::Local;
    if (expr.op == Op::Own)
      result = !model[expr.variable()].varies_by_element && !std::ranges::binary_search(assigned, expr.variable());
    if (expr.op == Op::Over) result = true;
    const bool can_fail = expr.op == Op::Whole || expr.op == Op::Steps || expr.op == Op::Draw ||
                          ((expr.op == Op::Modulo || expr.op == Op::FloorDivide) && expr.type == Type::Int);
    if ((model::is_elementwise(expr.op) && !can_fail) ||
        (expr.op == Op::Subscript && model[expr.site()].subject.empty()))
      result = std::ranges::all_of(expr.operands, is_invariant);
    return known[id] = result;
  };
  model::Rewriter hoist(model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& expr = model[id];
    if (expr.op == Op::Over || expr.op == Op::Constant || expr.op == Op::Pre || expr.op == Op::Post) return id;
    if (expr.rank > 0 || !is_invariant(id)) return std::nullopt;
    const ExprId value = local("invariant", expr.type, model::mentions(model, id, {Op::Time, Op::Step}));
    invariants.emplace_back(this->id(value), id);
    return value;
  });
  hoist(body);
  for (ExprId* other : others) *other = hoist(*other);
}

}  // namespace nnm::plan
