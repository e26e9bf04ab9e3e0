#include "compiler/lower/evaluator.h"

#include <unordered_set>

#include "compiler/model/arriving.h"
#include "compiler/plan/queries.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using model::Op;

MemoKey Evaluator::key(ExprId id, const Frame& frame, const Values& indices) {
  constexpr uint32_t none = UINT32_MAX;
  MemoKey key{static_cast<uint32_t>(id), none, none};
  if (traits_[id].is_open && frame.element) key[1] = static_cast<uint32_t>(frame.element->index.id);
  if (traits_[id].is_open && frame.element && frame.element->pre) key[2] = static_cast<uint32_t>(frame.element->key.id);
  if (traits_[id].is_open && !frame.element && frame.position) key[2] = static_cast<uint32_t>(frame.position->id);
  if (traits_[id].is_open && frame.element && frame.element->copy)
    key[2] = static_cast<uint32_t>(frame.element->copy->id);
  for (const Value index : indices) key.push_back(static_cast<uint32_t>(index.id));
  return key;
}

Value Evaluator::element(ExprId id, const Frame& frame, const Values& indices) {
  Memo<Value>& memo = values_.of(traits_[id]);
  const MemoKey place = key(id, frame, indices);
  if (const Value* known = memo.find(place)) return *known;
  const model::Expr& expr = model[id];
  if (expr.rank > 0)
    if (const Shape whole = shape(id, frame); whole.data) {
      const Value cell = out.load(cell_type(expr.type), *whole.data, flat_index(whole.extents, indices));
      return memo.add(place, out.as(cell, value_type(expr.type)));
    }
  if (model::is_elementwise(expr.op)) return memo.add(place, elementwise(id, frame, indices));
  return memo.add(place, expr.op < Op::Add ? leaf(expr, frame) : array_element(id, frame, indices));
}

Shape Evaluator::shape(ExprId id, const Frame& frame) {
  if (model[id].rank == 0) return {};
  // What is done once for the whole array draws once for it.
  const Frame whole{frame.element};
  Memo<Shape>& memo = shapes_.of(traits_[id]);
  const MemoKey place = key(id, whole, {});
  const Shape* known = memo.find(place);
  return known != nullptr ? *known : memo.add(place, make_shape(id, whole));
}

Value Evaluator::leaf(const model::Expr& expr, const Frame& frame) {
  const Element current = frame.element.value_or(Element{});
  switch (expr.op) {
    case Op::Constant:
      return expr.type == model::Type::Real ? out.constant(Type::F64, expr.number)
                                            : out.integer(expr.id, value_type(expr.type));
    case Op::Read:
    case Op::Own: return model::is_arriving(expr) ? out.constant(Type::F64, 0) : variable(expr.variable(), frame);
    case Op::Index: return current.cell.value_or(current.index);
    case Op::Pre: return current.pre.value_or(Value{});
    case Op::Post: return current.post.value_or(Value{});
    case Op::Copy: return current_copy.value_or(Value{});
    case Op::Step: return out.step();
    case Op::Time: return out.time(expr.number);
    case Op::Dt: return out.read(runtime::dt_slot, Type::F64);
    case Op::Size:
      if (const model::Population* population = model[expr.group()].population()) return scalar(population->size);
      return out.read(out.linker.program.connections[out.linker.index_of(expr.group())].size, Type::I64);
    default: throw std::logic_error("noise outside an equation");
  }
}

Value Evaluator::variable(model::VariableId id, const Frame& frame) {
  const Type type = value_type(model[id].type);
  if (frame.element && frame.element->registers != nullptr) {
    const auto& entries = frame.element->registers->entries;
    if (const auto found = entries.find(id); found != entries.end())
      return found->second.is_local ? out.get(found->second.value) : found->second.value;
  }
  // A local that is read before it is assigned is only being given a first value for a branch to change.
  if (model[id].role == model::Variable::Role::Local) return out.constant(type, 0);
  if (const auto kept = numbers_at_hand_.find(id); kept != numbers_at_hand_.end()) return out.get(kept->second);
  const SlotIndex slot = out.linker.slot_of(id);
  if (!out.linker.is_field(id) || !frame.element) return out.read(slot, type);
  const Value place = place_in_field(id, frame.element->index_for(model, id), frame.element->copy);
  const Value stored = out.load(out.linker.storage_type(id), out.field(slot), place);
  return type == Type::Bool || widens ? out.as(stored, type) : stored;
}

void Evaluator::assign(model::VariableId global, Value value) {
  out.write(out.linker.slot_of(global), value);
  if (const auto kept = numbers_at_hand_.find(global); kept != numbers_at_hand_.end())
    out.set(kept->second, out.as(value, kept->second.type()));
}

void Evaluator::keep_at_hand(model::VariableId global) {
  if (model[global].rank > 0)
    arrays_at_hand_.emplace(global, stored_shape(out.linker.operand_of(global)));
  else
    numbers_at_hand_.emplace(global, out.local(variable(global, {})));
}

void Evaluator::preload(ExprId id) {
  std::vector<ExprId> pending{id};
  std::unordered_set<ExprId> seen{id};
  while (!pending.empty()) {
    const ExprId part = pending.back();
    pending.pop_back();
    const model::Expr& expr = model[part];
    const Traits traits = traits_[part];
    // A choice is made whole, so that a branch which is not taken cannot fail.
    const bool is_choice = expr.rank == 0 && traits.calls && plan::is_choice(expr.op);
    const bool is_done_whole = expr.op < Op::Add || expr.op == Op::Reduce || expr.op == Op::Stack ||
                               expr.op == Op::Concatenate || expr.op == Op::Compute || is_choice ||
                               chooses_one_array(expr) || is_fetched(model, expr);
    if (is_done_whole && !traits.is_open) {
      expr.rank == 0 ? static_cast<void>(scalar(part)) : static_cast<void>(shape(part));
      if (expr.op != Op::Stack) continue;
    }
    for (const ExprId operand : expr.operands)
      if (model[operand].op != Op::Constant && seen.insert(operand).second) pending.push_back(operand);
  }
}

void Evaluator::in_block(const std::function<void()>& body) {
  const auto each_memo = [&](const auto& act) {
    act(values_.open), act(values_.closed), act(shapes_.open), act(shapes_.closed);
  };
  each_memo([](auto& memo) { memo.open_block(); });
  body();
  each_memo([](auto& memo) { memo.close_block(); });
}

void Evaluator::when(Value condition, const kernel::Builder::Body& body, int64_t flags) {
  out.when(condition, [&] { in_block(body); }, flags);
}

void Evaluator::loop(const kernel::Builder::Body& body) {
  out.loop([&] { in_block(body); });
}

void Evaluator::count(Value end, const std::function<void(Value)>& body) {
  out.count(out.integer(0), end, [&](Value index) { in_block([&] { body(index); }); });
}

void Evaluator::lanes(Value begin, Value end, const std::function<void(Value)>& body, int64_t flags) {
  if (model.copies && flags == 0) flags = kernel::worth_tuning;
  out.in_vector_loop = true;
  out.lanes(begin, end, [&](Value index) { in_block([&] { body(index); }); }, flags);
  out.in_vector_loop = false;
}

void Evaluator::forget_element() {
  values_.open.clear();
  shapes_.open.clear();
}

void Evaluator::forget_all() {
  forget_element();
  values_.closed.clear();
  shapes_.closed.clear();
}

void Evaluator::renew_draws(std::span<const ExprId> roots) {
  executions_.clear();
  for (const ExprId id : model.expressions.reachable(roots)) {
    const model::Expr& expr = model[id];
    if (expr.op != Op::Draw || model[expr.site()].renewal != model::Site::Renewal::EachExecution ||
        executions_.contains(expr.site()))
      continue;
    const SlotIndex counter = out.linker.counter_of(expr.site());
    const Value execution = out.read(counter, Type::I64);
    out.write(counter, execution + 1);
    executions_.emplace(expr.site(), execution);
  }
}

}  // namespace nnm::lower
