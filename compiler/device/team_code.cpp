#include "compiler/device/team_code.h"

#include <bit>
#include <utility>

namespace nnm::device {

using kernel::Fold;
using kernel::Op;
using kernel::Type;
using runtime::Primitive;

namespace {

Value quotient(Value whole, int64_t power_of_two) {
  return whole >> std::countr_zero(static_cast<uint64_t>(power_of_two));
}

}  // namespace

TeamCode::TeamCode(kernel::Builder& out, const runtime::DeviceProgram& program)
    : out_(out),
      geometry_(program.geometry),
      launch_(program.launch),
      thread_(call(Primitive::ThreadInBlock, {}, Type::I64)),
      block_(call(Primitive::BlockInGrid, {}, Type::I64)),
      blocks_(launch_value(runtime::launch_blocks, Type::I64)) {}

Value TeamCode::call(Primitive primitive, std::initializer_list<Value> operands, Type result) {
  return out_.call(static_cast<int64_t>(primitive), operands, result);
}

Value TeamCode::launch_value(runtime::LaunchSlot slot, Type type) {
  return out_.load(type, out_.globals(), out_.integer(launch_ + slot));
}

int64_t TeamCode::threads_of(Team part) const {
  if (part == Team::Thread) return 1;
  return part == Team::Warp ? geometry_.warp_threads : geometry_.block_threads;
}

Value TeamCode::count_of(Team part) {
  const Value in_block = out_.integer(threads_of(team) / threads_of(part));
  return team == Team::Grid ? blocks_ * in_block : in_block;
}

Value TeamCode::rank_of(Team part) {
  if (team != Team::Grid) return quotient(thread_ & (threads_of(team) - 1), threads_of(part));
  if (part == Team::Block) return block_;
  // Neighbouring warps are in different blocks, so that a short loop is shared among all the processors.
  const Value warp = quotient(thread_, geometry_.warp_threads) * blocks_ + block_;
  return part == Team::Warp ? warp : warp * geometry_.warp_threads + (thread_ & (geometry_.warp_threads - 1));
}

void TeamCode::within(Team part, const kernel::Builder::Body& body) {
  const Team whole = std::exchange(team, part);
  Footprint outside = std::exchange(pending, {});
  body();
  team = whole;
  pending = std::move(outside);
}

void TeamCode::prepare_for(const Footprint& footprint) {
  if (pending.conflicts_with(footprint)) meet();
}

void TeamCode::meet_if_pending() {
  if (!pending.uses.empty()) meet();
}

void TeamCode::meet() {
  pending = {};
  if (team == Team::Grid) {
    const Value arrivals = out_.apply(Op::Offset, {launch_value(runtime::launch_signals, Type::Pointer),
                                                   out_.integer(offsetof(runtime::Signals, arrivals))});
    call(Primitive::MeetGrid, {arrivals, blocks_});
  } else if (team != Team::Thread) {
    call(team == Team::Block ? Primitive::MeetBlock : Primitive::MeetWarp, {});
  }
}

Value combine(Fold how, Value a, Value b) {
  if (how == Fold::Sum) return a + b;
  return select((how == Fold::Min ? b < a : b > a) | !equal(b, b), b, a);
}

Value TeamCode::fold_in_warp(Fold how, Value value) {
  for (int64_t bit = 1; bit < geometry_.warp_threads; bit *= 2) {
    const Value other = out_.reinterpret(
        call(Primitive::Exchange, {out_.reinterpret(value, Type::I64), out_.integer(bit)}, Type::I64), value.type());
    // Both must get the same bits, even from 0 and -0.
    const Value is_first = equal(thread_ & bit, 0);
    value =
        how == Fold::Sum ? value + other : combine(how, select(is_first, value, other), select(is_first, other, value));
  }
  return value;
}

/// Each warp does this for itself.
Value TeamCode::fold_stored(Fold how, Value first, Value count, Value nothing) {
  const Value partials = launch_value(runtime::launch_partials, Type::Pointer);
  const Value total = out_.local(nothing), place = out_.local(thread_ & (geometry_.warp_threads - 1));
  out_.loop([&] {
    out_.leave_if(out_.get(place) >= count);
    out_.set(total, combine(how, out_.get(total), out_.load(nothing.type(), partials, first + out_.get(place))));
    out_.set(place, out_.get(place) + geometry_.warp_threads);
  });
  return fold_in_warp(how, out_.get(total));
}

Value TeamCode::fold(Fold how, Value value, Value nothing) {
  if (team == Team::Thread) return value;
  value = fold_in_warp(how, value);
  if (team == Team::Warp) return value;
  const auto share = [&](Team among, Value place) {
    out_.when(equal(thread_ & (threads_of(among) - 1), 0),
              [&] { out_.store(launch_value(runtime::launch_partials, Type::Pointer), place, value); });
  };
  const int64_t warps = geometry_.block_threads / geometry_.warp_threads;
  const Value first = blocks_ + block_ * warps;
  call(Primitive::MeetBlock, {});
  share(Team::Warp, first + quotient(thread_, geometry_.warp_threads));
  call(Primitive::MeetBlock, {});
  value = fold_stored(how, first, out_.integer(warps), nothing);
  if (team == Team::Block) return value;

  const ArrayName partials = launch_ + runtime::launch_partials;
  if (pending.uses.contains(partials)) meet();
  share(Team::Block, block_);
  meet();
  pending.uses[partials] = reads;
  return fold_stored(how, out_.integer(0), blocks_, nothing);
}

}  // namespace nnm::device
