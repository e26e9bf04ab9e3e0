// Every thread runs the uniform code, and keeps the globals that it changes in locals. So the threads of a team agree
// on each branch without asking each other, and need meet only over arrays.
#include "compiler/device/threads.h"

#include <utility>

#include "compiler/device/team_code.h"
#include "compiler/kernel/drop_unused.h"

namespace nnm::device {
namespace {

using namespace kernel;  // NOLINT(google-build-using-namespace)
using runtime::Primitive;

class ThreadWriter {
 public:
  ThreadWriter(const Kernel& source, const MemoryUse& memory, const runtime::DeviceProgram& program)
      : source_(source), memory_(memory), launch_(program.launch), out_(source.name), threads_(out_, program) {}

  Kernel write() {
    for (const runtime::SlotIndex slot : memory_.written_slots())
      slots_[slot] = out_.local(out_.load(Type::I64, out_.globals(), out_.integer(slot)));
    element_ = out_.integer(0);
    containing_failures([&] {
      out_.loop([&] {
        copy(source_.body);
        out_.leave_if(out_.constant(Type::Bool, 1));
      });
    });
    threads_.meet();
    out_.when(equal(threads_.thread_in_grid(), 0), [&] {
      for (const auto& [slot, local] : slots_) out_.store(out_.globals(), out_.integer(slot), out_.get(local));
    });
    return drop_unused(out_.finish());
  }

 private:
  void copy(const Block& block) {
    for (const ValueId id : block) values_[id] = copy(id, source_[id]);
  }

  Value copy(ValueId id, const Instruction& old) {
    const auto operand = [&](size_t position) { return values_[old.operands[position]]; };
    switch (old.op) {
      case Op::Constant: return out_.integer(old.immediate, old.type);
      case Op::Globals: return out_.globals();
      case Op::Convert: return out_.convert(operand(0), old.type);
      case Op::Reinterpret: return out_.reinterpret(operand(0), old.type);
      case Op::LoadStable:
      case Op::Load:
        if (const auto slot = memory_.slot_of(old)) return read(*slot, old.type);
        touch(id);
        return out_.load(old.type, operand(0), operand(1));
      case Op::Store: store(id, operand(0), operand(1), operand(2)); return {};
      case Op::Local: return out_.local(operand(0));
      case Op::Get: return out_.get(operand(0));
      case Op::Set: out_.set(operand(0), operand(1)); return {};
      case Op::If: old.immediate == is_spread ? write_spread(id) : write_branch(id); return {};
      case Op::Loop: write_loop(id, [&] { out_.loop([&] { write_pass(id); }); }); return {};
      case Op::Leave:
        at_exit_.add(threads_.pending);
        out_.leave_if(operand(0));
        return {};
      case Op::Lanes: share_out(id, id, operand(0), operand(1), Team::Thread); return {};
      case Op::Call: return write_intrinsic(id, old);
      case Op::Check: write_check(id, old); return {};
      default:
        if (old.operands.size() == 1) return out_.apply(old.op, {operand(0)});
        if (old.operands.size() == 2) return out_.apply(old.op, {operand(0), operand(1)});
        return out_.apply(old.op, {operand(0), operand(1), operand(2)});
    }
  }

  Value read(runtime::SlotIndex slot, Type type) {
    const auto local = slots_.find(slot);
    return local != slots_.end() ? out_.reinterpret(out_.get(local->second), type)
                                 : out_.load(type, out_.globals(), out_.integer(slot));
  }

  bool is_alone() const { return threads_.team == Team::Thread; }
  Footprint footprint(ValueId id) const { return is_alone() ? Footprint{} : memory_.footprint(id); }

  void touch(ValueId id) {
    const Footprint touched = footprint(id);
    threads_.prepare_for(touched);
    threads_.pending.add(touched);
  }

  void store(ValueId id, Value pointer, Value index, Value value) {
    const Instruction& root = memory_.root_of(source_[id].operands[0]);
    if (const auto slot = memory_.slot_of(source_[id])) {
      if (is_in_lanes_) throw std::logic_error("lanes assign a global");
      return out_.set(slots_.at(*slot), out_.reinterpret(value, Type::I64));
    }
    if (is_call_of(root, Intrinsic::NewTotal))
      return out_.set(pointer, combine(fold_of(root), out_.get(pointer), value));
    touch(id);
    const auto write = [&] {
      if (!is_call_of(root, Intrinsic::Atomically)) return out_.store(pointer, index, value);
      const Value place =
          out_.apply(Op::Offset, {pointer, out_.convert(index, Type::I64) * size_in_bytes(value.type())});
      threads_.call(value.type() == Type::F32 ? Primitive::AddFloat : Primitive::AddDouble,
                    {place, out_.convert(value, Type::F64)});
    };
    is_alone() ? write() : out_.when(equal(threads_.rank_of(Team::Thread), 0), write);
  }

  Fold fold_of(const Instruction& total) const { return static_cast<Fold>(source_[total.operands[1]].immediate); }

  Value write_intrinsic(ValueId id, const Instruction& call) {
    const Value first = call.operands.empty() ? Value{} : values_[call.operands[0]];
    switch (static_cast<Intrinsic>(call.immediate)) {
      case Intrinsic::Spread: spread_ = id; return first;
      case Intrinsic::NewTotal: return out_.local(first);
      case Intrinsic::TakeTotal: {
        const Instruction& total = source_[call.operands[0]];
        return threads_.fold(fold_of(total), out_.get(first), values_[total.operands[0]]);
      }
      case Intrinsic::Atomically: return first;
      case Intrinsic::FetchAdd:
        return threads_.call(Primitive::AddInteger, {first, values_[call.operands[1]]}, Type::I64);
      case Intrinsic::Meet: threads_.meet(); break;
      case Intrinsic::EndAfter: end_launch(first); break;
    }
    return {};
  }

  void write_branch(ValueId id) {
    const Instruction& branch = source_[id];
    // Meeting before a branch serves the code after it too.
    if (!branch.is_rare_branch()) threads_.prepare_for(footprint(id));
    const Footprint if_skipped = threads_.pending;
    out_.when(values_[branch.operands[0]], [&] { copy(branch.body); }, branch.immediate);
    threads_.pending.add(if_skipped);
  }

  /// Around a loop that the whole team runs. Unless its passes cannot disturb each other, the team meets after each.
  void write_loop(ValueId id, const Builder::Body& loop) {
    const Footprint touched = footprint(id);
    const bool must_meet = touched.conflicts_with(touched);
    must_meet ? threads_.meet_if_pending() : touch(id);
    Footprint outer_exit = std::exchange(at_exit_, threads_.pending);
    const bool outer_must_meet = std::exchange(must_meet_, must_meet);
    const int64_t earlier_checks = checks_;
    loop();
    threads_.pending.add(std::exchange(at_exit_, std::move(outer_exit)));
    must_meet_ = outer_must_meet;
    if (checks_ > earlier_checks) out_.leave_if(out_.get(has_failed_));
  }

  void write_pass(ValueId loop) {
    copy(source_[loop].body);
    // The partial totals are no part of a footprint.
    if (must_meet_ || threads_.pending.uses.contains(launch_ + runtime::launch_partials)) threads_.meet_if_pending();
  }

  void write_spread(ValueId id) {
    const ValueId call = spread_;
    const Value count = values_[source_[call].operands[0]];
    const SlotEffects effects = memory_.effects_on_slots(source_[id].body);
    const auto team = static_cast<Team>(source_[source_[call].operands[1]].immediate);
    share_out(id, call, out_.integer(0), count, effects.carries ? Team::Grid : team);
    if (effects.carries) return;
    // These are flags that say what is out of date, so it does no harm if no pass had set one.
    for (const auto& [slot, constant] : effects.constants) {
      const Value value = out_.integer(source_[constant].immediate);
      out_.set(slots_.at(slot), select(count > 0, value, out_.get(slots_.at(slot))));
    }
  }

  /// Runs the body of `id` for each `index` in a range, in teams of this size if the present one is larger.
  void share_out(ValueId id, ValueId index, Value begin, Value end, Team part) {
    if (part >= threads_.team) {
      const auto pass = [&](Value each) {
        values_[index] = each;
        write_pass(id);
      };
      return write_loop(id, [&] { out_.count(begin, end, pass); });
    }
    touch(id);
    const Value next = out_.local(begin + threads_.rank_of(part)), stride = threads_.count_of(part);
    const Value outer_element = element_;
    is_in_lanes_ = source_[id].op == Op::Lanes;
    const auto pass = [&] {
      element_ = values_[index] = out_.get(next);
      out_.leave_if(element_ >= end);
      const Footprint outer_exit = at_exit_;
      copy(source_[id].body);
      at_exit_ = outer_exit;
      out_.set(next, values_[index] + stride);
    };
    threads_.within(part, [&] { containing_failures([&] { out_.loop(pass); }); });
    is_in_lanes_ = false;
    element_ = outer_element;
  }

  /// A team that fails leaves this loop only, so that it is there when a larger team meets.
  void containing_failures(const Builder::Body& loop) {
    const Value outer = std::exchange(has_failed_, out_.local(out_.constant(Type::Bool, 0)));
    const int64_t outer_checks = checks_;
    loop();
    has_failed_ = outer;
    checks_ = outer_checks;
  }

  Value signal(size_t offset) {
    return out_.apply(Op::Offset, {threads_.launch_value(runtime::launch_signals, Type::Pointer),
                                   out_.integer(static_cast<int64_t>(offset))});
  }

  void end_launch(Value step) {
    threads_.call(Primitive::Lower, {signal(offsetof(runtime::Signals, last_step)), step});
  }

  void write_check(ValueId id, const Instruction& check) {
    using runtime::Fault;
    const auto fail = [&] {
      const Value fault = out_.apply(Op::Offset, {threads_.launch_value(runtime::launch_faults, Type::Pointer),
                                                  threads_.thread_in_grid() * int64_t{sizeof(Fault)}});
      const auto word = [&](size_t offset) { return out_.integer(static_cast<int64_t>(offset / sizeof(int64_t))); };
      out_.when(equal(out_.load(Type::I64, fault, word(offsetof(Fault, status))), 0), [&] {
        out_.store(fault, word(offsetof(Fault, status)), out_.integer(check.immediate + 1));
        out_.store(fault, word(offsetof(Fault, place_in_code)), out_.integer(static_cast<int64_t>(id)));
        out_.store(fault, word(offsetof(Fault, element)), element_);
        for (size_t detail = 0; detail + 1 < check.operands.size(); ++detail)
          out_.store(fault, word(offsetof(Fault, details) + detail * sizeof(double)),
                     values_[check.operands[detail + 1]]);
      });
      threads_.call(Primitive::AddInteger, {signal(offsetof(runtime::Signals, has_failed)), out_.integer(1)},
                    Type::I64);
      end_launch(read(launch_ + runtime::launch_step, Type::I64));
      out_.set(has_failed_, out_.constant(Type::Bool, 1));
      out_.leave_if(out_.constant(Type::Bool, 1));
    };
    out_.when(!values_[check.operands[0]], fail, rarely_taken);
    ++checks_;
  }

  const Kernel& source_;
  const MemoryUse& memory_;
  runtime::SlotIndex launch_;
  Builder out_;
  TeamCode threads_;
  ValueMap<Value> values_{source_};
  std::map<runtime::SlotIndex, Value> slots_;
  ValueId spread_{};  ///< The latest call of `Intrinsic::Spread`.
  Value element_, has_failed_;
  int64_t checks_ = 0;  ///< How many can set `has_failed_` so far.
  bool is_in_lanes_ = false;
  // Of the innermost loop that the whole team runs.
  Footprint at_exit_;
  bool must_meet_ = false;
};

}  // namespace

Kernel write_for_each_thread(const Kernel& kernel, runtime::DeviceProgram& program) {
  const MemoryUse memory(kernel);
  program.arrays = memory.arrays();
  program.written_slots.assign(memory.written_slots().begin(), memory.written_slots().end());
  return ThreadWriter(kernel, memory, program).write();
}

}  // namespace nnm::device
