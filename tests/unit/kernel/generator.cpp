#include "tests/unit/kernel/generator.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <random>
#include <utility>

#include "tests/unit/kernel/harness.h"

namespace nnm::kernel {
namespace {

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed), builder_("generated") {}

  Generated run() {
    block(3, 0);
    lanes(0);
    block(4, 0);
    return {builder_.finish(), std::move(arrays_)};
  }

 private:
  /// What the code being written may use.
  struct Scope {
    std::vector<Value> values, locals;
    std::optional<Value> index, append_count;
    bool is_padded = false;
    bool in_loop = false;
  };

  int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool one_in(size_t times) { return below(times) == 0; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  Type number_type() { return among({Type::I32, Type::I64, Type::F32, Type::F64}); }
  Type any_type() { return one_in(5) ? Type::Bool : number_type(); }

  Value new_array(Type type, bool has_padding = false) {
    arrays_.push_back({type, has_padding});
    return argument(builder_, Type::Pointer, std::ssize(arrays_));
  }

  Value constant(Type type) {
    using Limits = std::numeric_limits<double>;
    if (!is_float(type)) return builder_.integer(among<int64_t>({0, 1, -1, 2, 7, 33, 64, INT32_MIN, INT64_MIN}), type);
    return builder_.constant(type, among({0.0, -0.0, 1.0, -1.0, 0.25, 2.5, -3.0, 1e30, Limits::infinity()}));
  }

  Value value(Type type) {
    std::vector<Value> candidates;
    std::ranges::copy_if(scope_.values, std::back_inserter(candidates), [&](Value v) { return v.type() == type; });
    if (one_in(8)) return constant(type);
    if (candidates.empty() || one_in(6)) return type == Type::Bool ? comparison() : load(type);
    return candidates[candidates.size() - 1 - below(std::min<size_t>(candidates.size(), 5))];
  }

  Value apply(Op op, Type type) {
    const Value a = value(type), b = value(type);
    return builder_.apply(op, {a, b});
  }

  Value comparison() { return apply(among({Op::Less, Op::LessEqual, Op::Equal}), number_type()); }

  Value small_index() { return value(among({Type::I32, Type::I64})) & 63; }

  Value load(Type type) {
    Value pointer = new_array(type);
    Value index = builder_.integer(below(64));
    if (one_in(5)) {
      index = small_index();
    } else if (scope_.index && !one_in(5)) {
      index = one_in(4) ? index + *scope_.index : *scope_.index;
    }
    if (one_in(12)) pointer = builder_.apply(Op::Offset, {pointer, (value(Type::I64) & 1) * 512});
    if (one_in(12)) pointer = builder_.reinterpret(builder_.reinterpret(pointer, Type::I64) + 512, Type::Pointer);
    return one_in(3) ? builder_.load_stable(type, pointer, index) : builder_.load(type, pointer, index);
  }

  Value conversion(Type type) {
    Value source = value(any_type());
    if (is_float(source.type()) && is_integer(type)) source = min(max(source, -1e9), 1e9);
    return builder_.convert(source, type);
  }

  Value reinterpretation(Type type) {
    const bool is_short = size_in_bytes(type) == 4;
    if (is_float(type)) return builder_.reinterpret(value(is_short ? Type::I32 : Type::I64), type);
    // The bits of a NaN are left open.
    const Value source = value(is_short ? Type::F32 : Type::F64);
    return builder_.reinterpret(select(equal(source, source), source, 0), type);
  }

  Value operation(Type type) {
    if (one_in(8)) return conversion(type);
    if (one_in(8)) return builder_.apply(Op::Select, {value(Type::Bool), value(type), value(type)});
    if (type == Type::Bool) return one_in(2) ? comparison() : apply(among({Op::And, Op::Or, Op::Xor, Op::Equal}), type);
    if (one_in(12)) return reinterpretation(type);
    if (one_in(8)) return builder_.apply(Op::MultiplyAdd, {value(type), value(type), value(type)});
    if (one_in(8)) return builder_.apply(among({Op::Negate, Op::Abs}), {value(type)});
    if (!one_in(3)) return apply(among({Op::Add, Op::Subtract, Op::Multiply, Op::Divide, Op::Min, Op::Max}), type);
    if (is_float(type)) return builder_.apply(among({Op::Sqrt, Op::Floor, Op::Ceil, Op::RoundEven}), {value(type)});
    if (type == Type::I64 && one_in(4)) return apply(Op::MultiplyLow, type);
    return apply(among({Op::And, Op::Or, Op::Xor, Op::ShiftLeft, Op::ShiftRight}), type);
  }

  /// Lanes meet in memory only outside loops, where one instruction orders them.
  bool lanes_may_meet() const { return !scope_.index || !scope_.in_loop; }

  void store(Value stored) {
    if (stored.type() == Type::Bool) stored = builder_.convert(stored, Type::I32);
    if (!scope_.index || (lanes_may_meet() && one_in(5))) {
      const Value index = one_in(2) ? small_index() : builder_.integer(3);
      return builder_.store(new_array(stored.type()), index, stored);
    }
    const bool is_shifted = one_in(5);
    const Value index = is_shifted ? *scope_.index + 5 : *scope_.index;
    const Value pointer = new_array(stored.type(), scope_.is_padded && !is_shifted);
    builder_.store(pointer, index, one_in(3) ? stored + builder_.load(stored.type(), pointer, index) : stored);
  }

  void append() {
    if (!scope_.append_count || !lanes_may_meet() || std::exchange(has_appended_, true)) return;
    const Value item = one_in(2) ? builder_.convert(*scope_.index, Type::I32) : value(number_type());
    builder_.append(new_array(item.type()), *scope_.append_count, item);
  }

  void check() {
    if (!lanes_may_meet() || !one_in(3) || std::exchange(has_checked_, true)) return;
    const Value condition = value(Type::Bool) | !equal(small_index(), 5);
    builder_.check(condition, below(9), std::array{value(Type::F64), builder_.convert(value(Type::I32), Type::F64)});
  }

  void local() {
    if (scope_.locals.empty() || one_in(3)) return scope_.locals.push_back(builder_.local(value(any_type())));
    const Value chosen = scope_.locals[below(scope_.locals.size())];
    scope_.values.push_back(builder_.get(chosen));
    if (chosen.varying() == scope_.index.has_value()) builder_.set(chosen, operation(chosen.type()));
  }

  void loop(int depth) {
    const Value begin = one_in(4) ? value(Type::I64) & 1 : builder_.integer(0);
    builder_.count(begin, one_in(2) ? value(Type::I64) & 3 : builder_.integer(3), [&](Value counter) {
      const Scope outside = scope_;
      scope_.in_loop = true;
      scope_.values.push_back(counter);
      block(5, depth + 1);
      scope_ = outside;
    });
  }

  void lanes(int depth) {
    const Scope outside = scope_;
    scope_.is_padded = one_in(2);
    scope_.in_loop = has_appended_ = has_checked_ = false;
    const Value count = *(scope_.append_count = builder_.local(builder_.integer(0)));
    const Value begin = builder_.integer(scope_.is_padded ? among({0, 0, 0, 64}) : below(4));
    const auto body = [&](Value index) {
      scope_.values.push_back(*(scope_.index = index));
      scope_.locals.push_back(builder_.local(value(any_type())));
      block(among({3, 8, 16}), depth + 1);
    };
    builder_.lanes(begin, argument(builder_, Type::I64, 0), body, scope_.is_padded ? padded : 0);
    scope_ = outside;
    store(builder_.get(count));
  }

  void statement(int depth) {
    const bool may_nest = depth < 4;
    switch (below(14)) {
      case 0: return store(operation(any_type()));
      case 1: return append();
      case 2: return check();
      case 3:
      case 4: return local();
      case 5:
      case 6:
        if (may_nest) builder_.when(value(Type::Bool), [&] { block(4, depth + 1); }, one_in(2) ? rarely_taken : 0);
        return;
      case 7: return may_nest ? loop(depth) : void();
      case 8: return scope_.in_loop ? builder_.leave_if(value(Type::Bool)) : void();
      case 9:
        if (scope_.index) return append();
        if (may_nest && one_in(3)) return lanes(depth);
        return scope_.values.push_back(builder_.call(0, std::array{value(Type::I64), value(Type::F64)}, Type::I64));
      default: scope_.values.push_back(operation(any_type()));
    }
  }

  /// Ends by storing some of what it made, so that a fault shows.
  void block(int length, int depth) {
    const Scope outside = scope_;
    for (int count = 0; count < length; ++count) statement(depth);
    for (size_t made = outside.locals.size(); made < scope_.locals.size(); ++made) {
      store(builder_.get(scope_.locals[made]));
    }
    if (!scope_.locals.empty()) store(builder_.get(scope_.locals[below(scope_.locals.size())]));
    if (scope_.values.size() > outside.values.size()) store(scope_.values.back());
    if (depth > 0) scope_ = outside;
  }

  std::mt19937_64 random_;
  Builder builder_;
  std::vector<Generated::Array> arrays_;
  Scope scope_;
  // With two of either in one `Lanes`, the grouping would decide which comes first.
  bool has_appended_ = false, has_checked_ = false;
};

}  // namespace

Generated generate(uint64_t seed) { return Generator(seed).run(); }

}  // namespace nnm::kernel
