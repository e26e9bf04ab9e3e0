#include "compiler/kernel/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "compiler/kernel/evaluate.h"
#include "runtime/abi.h"

namespace nnm::kernel {
namespace {

size_t operand_count(Op op) {
  switch (op) {
    case Op::Negate:
    case Op::Abs:
    case Op::Sqrt:
    case Op::Floor:
    case Op::Ceil:
    case Op::RoundEven: return 1;
    case Op::MultiplyAdd:
    case Op::Select: return 3;
    default: return 2;
  }
}

bool fits_slot(Type type) { return type == Type::I64 || type == Type::F64 || type == Type::Pointer; }

}  // namespace

Type Value::type() const { return (*builder)[*this].type; }
bool Value::varying() const { return (*builder)[*this].varying; }

Builder::Builder(std::string name) : kernel_{.name = std::move(name)}, open_blocks_(1) {}

Kernel Builder::finish() {
  require(open_blocks_.size() == 1, "a kernel is finished once, outside its blocks");
  kernel_.body = std::move(prologue_);
  kernel_.body.insert(kernel_.body.end(), open_blocks_[0].begin(), open_blocks_[0].end());
  open_blocks_.clear();
  kernel_.instructions.shrink_to_fit();
  return std::move(kernel_);
}

Value Builder::constant(Type type, double value) {
  require(type != Type::None && type != Type::Pointer, "a constant is a bool or a number");
  return integer(cell_of(type, value), type);
}

Value Builder::integer(int64_t value, Type type) {
  require(type != Type::None, "a constant has a type");
  const Cell bits = type == Type::Bool ? Cell{value != 0} : evaluate(Op::Reinterpret, type, type, {value});
  return add_to(prologue_, make(Op::Constant, type, {}, bits));
}

Value Builder::globals() { return add_to(prologue_, make(Op::Globals, Type::Pointer, {})); }
Value Builder::arguments() { return add_to(prologue_, make(Op::Arguments, Type::Pointer, {})); }

Value Builder::apply(Op op, std::initializer_list<Value> operands) {
  require(op >= Op::Add && (op <= Op::Select || op == Op::Offset), "`apply` takes only arithmetic");
  require(operands.size() == operand_count(op), "wrong number of operands");
  Instruction instruction = make(op, Type::None, operands);
  const Value* first = operands.begin();
  const Type type = (operands.end() - 1)->type();
  if (op == Op::Select) require((first++)->type() == Type::Bool, "a condition is a bool");
  if (op == Op::Offset) require((first++)->type() == Type::Pointer, "an offset is from a pointer");
  require(std::all_of(first, operands.end(), [&](Value value) { return value.type() == type; }),
          "operands must have one type");
  const bool compares = op == Op::Less || op == Op::LessEqual || op == Op::Equal;
  instruction.type = compares ? Type::Bool : op == Op::Offset ? Type::Pointer : type;
  require(evaluator(op, instruction.type, type) != nullptr, "the operation does not take this type");
  return add(std::move(instruction));
}

Value Builder::convert(Value value, Type type) {
  Instruction instruction = make(Op::Convert, type, {{value}});
  if (value.type() == type) return value;
  require(evaluator(Op::Convert, type, value.type()) != nullptr, "only bools and numbers convert");
  return add(std::move(instruction));
}

Value Builder::reinterpret(Value value, Type type) {
  Instruction instruction = make(Op::Reinterpret, type, {{value}});
  if (value.type() == type) return value;
  require(evaluator(Op::Reinterpret, type, value.type()) != nullptr, "reinterpreting keeps the size");
  return add(std::move(instruction));
}

Value Builder::load(Type type, Value pointer, Value index) { return add(access(Op::Load, type, pointer, index)); }

Value Builder::load_stable(Type type, Value pointer, Value index) {
  return add(access(Op::LoadStable, type, pointer, index));
}

void Builder::store(Value pointer, Value index, Value value) {
  const ValueId stored = use(value);
  Instruction instruction = access(Op::Store, value.type(), pointer, index);
  instruction.type = Type::None;
  instruction.varying |= value.varying();
  instruction.operands.push_back(stored);
  add(std::move(instruction));
}

Value Builder::local(Value initial) { return declare(initial, in_lanes_); }

Value Builder::get(Value local) {
  const ValueId id = use_local(local);
  return add({.op = Op::Get, .type = local.type(), .varying = local.varying(), .operands = {id}});
}

void Builder::set(Value local, Value value) {
  require(kernel_[use_local(local)].varying == in_lanes_, "inside lanes, only `append` changes an outer local");
  assign(local, value);
}

void Builder::append(Value pointer, Value count_local, Value value) {
  Instruction instruction{
      .op = Op::Append, .varying = in_lanes_, .operands = {use(pointer), use_local(count_local), use(value)}};
  require(pointer.type() == Type::Pointer && !pointer.varying(), "`append` needs a uniform pointer");
  require(count_local.type() == Type::I64 && !count_local.varying(), "`append` counts in a uniform I64 local");
  require(value.type() != Type::Bool, "memory holds no bools");
  add(std::move(instruction));
}

void Builder::when(Value condition, const Body& body, int64_t flags) {
  const Value branch = add(make(Op::If, Type::None, {{condition}}, flags));
  require(condition.type() == Type::Bool, "a condition is a bool");
  fill_body(branch, body);
}

void Builder::loop(const Body& body) {
  const bool was_in_loop = std::exchange(in_loop_, true);
  fill_body(add({.op = Op::Loop}), body);
  in_loop_ = was_in_loop;
}

void Builder::leave_if(Value condition) {
  add(make(Op::Leave, Type::None, {{condition}}));
  require(condition.type() == Type::Bool, "a condition is a bool");
  require(in_loop_, "there is no loop to leave, or it is outside the lanes");
}

void Builder::count(Value begin, Value end, const std::function<void(Value)>& body) {
  // The lanes still in the loop have all gone round equally often, so they can share the counter.
  const Value counter = declare(begin, kernel_[use(begin)].varying);
  require(is_integer(begin.type()), "a loop counts in integers");
  loop([&] {
    const Value index = get(counter);
    leave_if(end <= index);
    body(index);
    assign(counter, index + 1);
  });
}

void Builder::lanes(Value begin, Value end, const std::function<void(Value)>& body, int64_t flags) {
  require(!in_lanes_, "lanes do not nest");
  Instruction instruction = make(Op::Lanes, Type::I64, {{begin, end}}, flags);
  require(begin.type() == Type::I64 && end.type() == Type::I64, "the bounds of lanes are I64");
  instruction.varying = true;
  const Value index = add(std::move(instruction));
  const bool was_in_loop = std::exchange(in_loop_, false);
  in_lanes_ = true;
  fill_body(index, [&] { body(index); });
  in_lanes_ = false;
  in_loop_ = was_in_loop;
  in_scope_[static_cast<size_t>(index.id)] = false;
}

Value Builder::call(int64_t callable, std::span<const Value> operands, Type result) {
  require(!in_lanes_, "lanes cannot call");
  Instruction instruction = make(Op::Call, result, operands, callable);
  require(std::ranges::all_of(operands, fits_slot, &Value::type) && (result == Type::None || fits_slot(result)),
          "calls pass only I64, F64 and pointers");
  return add(std::move(instruction));
}

void Builder::check(Value condition, int64_t check, std::span<const Value> details) {
  std::vector<Value> operands{condition};
  operands.insert(operands.end(), details.begin(), details.end());
  Instruction instruction = make(Op::Check, Type::None, operands, check);
  require(condition.type() == Type::Bool, "a condition is a bool");
  require(details.size() <= runtime::detail_count &&
              std::ranges::all_of(details, [](Value detail) { return detail.type() == Type::F64; }),
          "the details of a check are up to three F64s");
  add(std::move(instruction));
}

void Builder::require(bool condition, const char* rule) const {
  if (!condition) throw std::logic_error(fmt::format("kernel `{}`: {}", kernel_.name, rule));
}

ValueId Builder::use(Value value) const {
  require(value.builder == this, "a value is unset or belongs to another kernel");
  require(in_scope_[static_cast<size_t>(value.id)], "a value is used outside its block");
  require(value.type() != Type::None, "an operand has no value");
  require((*this)[value].op != Op::Local, "a local is read with `get`");
  return value.id;
}

ValueId Builder::use_local(Value local) const {
  require(local.builder == this && (*this)[local].op == Op::Local, "this is not a local of the kernel");
  require(in_scope_[static_cast<size_t>(local.id)], "a local is used outside its block");
  return local.id;
}

Instruction Builder::make(Op op, Type type, std::span<const Value> operands, int64_t immediate) const {
  Instruction instruction{.op = op, .type = type, .immediate = immediate};
  for (const Value operand : operands) {
    instruction.operands.push_back(use(operand));
    instruction.varying |= operand.varying();
  }
  return instruction;
}

Instruction Builder::access(Op op, Type type, Value pointer, Value index) const {
  Instruction instruction = make(op, type, {{pointer, index}});
  require(pointer.type() == Type::Pointer && is_integer(index.type()), "an access needs a pointer and an integer");
  require(type != Type::None && type != Type::Bool, "memory holds only numbers and pointers");
  return instruction;
}

Value Builder::declare(Value initial, bool varying) {
  const ValueId id = use(initial);
  return add({.op = Op::Local, .type = initial.type(), .varying = varying, .operands = {id}});
}

void Builder::assign(Value local, Value value) {
  add({.op = Op::Set, .varying = local.varying(), .operands = {local.id, use(value)}});
  require(local.type() == value.type(), "a local keeps its type");
}

Value Builder::add(Instruction instruction) {
  require(!open_blocks_.empty(), "the kernel is finished");
  return add_to(open_blocks_.back(), std::move(instruction));
}

Value Builder::add_to(Block& block, Instruction instruction) {
  in_scope_.push_back(true);
  return {this, kernel_.add(std::move(instruction), block)};
}

void Builder::fill_body(Value owner, const Body& body) {
  open_blocks_.emplace_back();
  body();
  for (const ValueId id : open_blocks_.back()) in_scope_[static_cast<size_t>(id)] = false;
  kernel_[owner.id].body = std::move(open_blocks_.back());
  open_blocks_.pop_back();
}

}  // namespace nnm::kernel
