#include "compiler/lower/writer.h"

namespace nnm::lower {

using kernel::Type;
using runtime::Operand;

Value Writer::read(SlotIndex slot, Type type) {
  const Type cell = type == Type::Bool ? Type::I64 : type;
  return as(is_parallel() ? load_stable(cell, globals(), integer(slot)) : load(cell, globals(), integer(slot)), type);
}

void Writer::write(SlotIndex slot, Value value) {
  if (value.type() == Type::Bool) value = convert(value, Type::I64);
  store(globals(), integer(slot), value.type() == Type::F32 ? real(value) : value);
}

Value Writer::step() {
  return phase == Phase::Step ? argument(runtime::step_number, Type::I64) : read(runtime::step_slot, Type::I64);
}

Value Writer::time(double offset) {
  const Value steps = offset == 0 ? real(step()) : real(step()) + offset;
  return steps * read(runtime::dt_numerator_slot, Type::F64) / read(runtime::dt_denominator_slot, Type::F64);
}

Value Writer::service(runtime::Service service, std::initializer_list<Value> operands, Type result) {
  return call(static_cast<int64_t>(service), operands, result);
}

Value Writer::request(runtime::NetworkService service, Values operands, Type result) {
  operands.insert(operands.begin(), integer(static_cast<int64_t>(service)));
  return call(static_cast<int64_t>(runtime::Service::Network), operands, result);
}

Value Writer::call_kernel(runtime::KernelIndex kernel, const Values& operands, Type result) {
  return call(static_cast<int64_t>(runtime::Service::Count) + kernel, operands, result);
}

void Writer::require(Value condition, Span span, std::string kind, std::string message,
                     std::initializer_list<Value> details) {
  auto& checks = linker.program.checks;
  checks.push_back(
      {linker.site(span), std::move(kind), std::move(message), phase == Phase::Setup || phase == Phase::Wiring});
  std::vector<Value> reals;
  for (const Value detail : details) reals.push_back(real(detail));
  check(condition, static_cast<int64_t>(checks.size()) - 1, reals);
}

Values Writer::read_extents(const Operand& array) {
  Values extents;
  for (SlotIndex axis = 0; axis < array.rank; ++axis)
    extents.push_back(read(array.slot + Operand::extents_offset + axis, Type::I64));
  return extents;
}

void Writer::write_extents(const Operand& array, const Values& extents) {
  for (SlotIndex axis = 0; axis < extents.size(); ++axis)
    write(array.slot + Operand::extents_offset + axis, extents[axis]);
}

Value Writer::resize(const Operand& array, const Values& extents, Span span) {
  return make_room(runtime::Service::Allocate, array, extents, span);
}

Value Writer::extend(const Operand& array, const Values& extents, Span span) {
  return make_room(runtime::Service::Extend, array, extents, span);
}

Value Writer::make_room(runtime::Service how, const Operand& array, const Values& extents, Span span) {
  Value count = constant(Type::F64, 1);
  for (const Value extent : extents) count = count * real(extent);
  const SlotIndex capacity = array.slot + Operand::capacity_offset;
  const auto grow = [&] {
    // Half as much again, so that growing by one element at a time seldom allocates.
    const Value room = max(count, min(read(capacity, Type::F64) * 1.5, count + 1e6));
    // A step kernel may read whole vectors, past the last element.
    const Value bytes = (room + static_cast<double>(runtime::alignment)) * static_cast<double>(sizeof(runtime::Slot));
    write(array.slot, service(how, {read(array.slot, Type::Pointer), bytes, site(span)}, Type::Pointer));
    write(capacity, room);
  };
  when(count > read(capacity, Type::F64), grow, kernel::rarely_taken);
  // An array that is refused its room stays as it was.
  write_extents(array, extents);
  return read(array.slot, Type::Pointer);
}

void Writer::exchange(const Operand& a, const Operand& b) {
  for (SlotIndex offset = 0; offset < slot_count(a); ++offset) {
    const Type type = offset == 0 && a.rank > 0 ? Type::Pointer : Type::I64;
    const Value old = read(a.slot + offset, type);
    write(a.slot + offset, read(b.slot + offset, type));
    write(b.slot + offset, old);
  }
}

void Writer::poll_after(int64_t work) {
  constexpr int64_t work_between_polls = 2048;
  const Value left = read(linker.work_before_poll, Type::I64) - work;
  write(linker.work_before_poll, left);
  const auto poll = [&] {
    write(linker.work_before_poll, integer(work_between_polls));
    service(runtime::Service::Poll, {});
  };
  when(left < 0, poll, kernel::rarely_taken);
}

void Writer::release(const Operand& array) {
  const Value nothing = constant(Type::F64, 0);
  write(array.slot,
        service(runtime::Service::Allocate, {read(array.slot, Type::Pointer), nothing, integer(0)}, Type::Pointer));
  write(array.slot + Operand::capacity_offset, nothing);
}

std::string literal(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return escaped;
}

}  // namespace nnm::lower
