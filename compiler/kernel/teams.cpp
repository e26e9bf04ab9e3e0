#include "compiler/kernel/teams.h"

namespace nnm::kernel {
namespace {

Value call(Builder& out, Intrinsic intrinsic, std::initializer_list<Value> operands, Type result = Type::None) {
  return out.call(static_cast<int64_t>(intrinsic), operands, result);
}

}  // namespace

void spread(Builder& out, Value count, Team team, const std::function<void(Value)>& body) {
  const Value index = call(out, Intrinsic::Spread, {count, out.integer(static_cast<int64_t>(team))}, Type::I64);
  out.when(index >= 0, [&] { body(index); }, is_spread);
}

Total::Total(Fold fold, Value nothing)
    : type_(nothing.type()),
      place_(call(*nothing.builder, Intrinsic::NewTotal,
                  {nothing, nothing.builder->integer(static_cast<int64_t>(fold))}, Type::Pointer)) {}

void Total::add(Value value) const {
  Builder& out = *place_.builder;
  out.store(place_, out.integer(0), out.convert(value, type_));
}

Value Total::take() const { return call(*place_.builder, Intrinsic::TakeTotal, {place_}, type_); }

Value atomically(Value pointer) { return call(*pointer.builder, Intrinsic::Atomically, {pointer}, Type::Pointer); }

Value fetch_add(Value pointer, Value amount) {
  return call(*pointer.builder, Intrinsic::FetchAdd, {pointer, amount}, Type::I64);
}

void meet(Builder& out) { call(out, Intrinsic::Meet, {}); }

void end_after(Value step) { call(*step.builder, Intrinsic::EndAfter, {step}); }

}  // namespace nnm::kernel
