#pragma once
#include <functional>
#include <memory>
#include <span>

#include "compiler/kernel/kernel.h"

namespace nnm::kernel {

class Builder;

/// A value under construction. It may be used until the end of the block that made it; locals carry values further.
struct Value {
  Builder* builder = nullptr;
  ValueId id{};

  Type type() const;
  bool varying() const;
};

/// Writes a kernel, instruction by instruction. Operands of one operation must have one type, and an index is
/// I64 or I32. Misuse throws `std::logic_error`.
class Builder {
 public:
  using Body = std::function<void()>;

  explicit Builder(std::string name);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  Kernel finish();

  const Instruction& operator[](Value value) const { return kernel_[value.id]; }

  /// `value` converted to any type but `Pointer`.
  Value constant(Type type, double value);
  /// Exactly these bits; `integer(0, Type::Pointer)` is null.
  Value integer(int64_t value, Type type = Type::I64);
  Value globals();
  Value arguments();
  /// A pure operation whose type follows from its operands.
  Value apply(Op op, std::initializer_list<Value> operands);
  Value convert(Value value, Type type);
  Value reinterpret(Value value, Type type);

  Value load(Type type, Value pointer, Value index);
  Value load_stable(Type type, Value pointer, Value index);
  void store(Value pointer, Value index, Value value);
  Value local(Value initial);
  Value get(Value local);
  void set(Value local, Value value);
  void append(Value pointer, Value count_local, Value value);

  void when(Value condition, const Body& body, int64_t flags = 0);
  void loop(const Body& body);
  void leave_if(Value condition);
  /// A plain loop over `begin` to `end`, one index after another.
  void count(Value begin, Value end, const std::function<void(Value)>& body);
  void lanes(Value begin, Value end, const std::function<void(Value)>& body, int64_t flags = 0);
  /// Operands are I64, F64 or pointers.
  Value call(int64_t callable, std::span<const Value> operands, Type result = Type::None);
  void check(Value condition, int64_t check, std::span<const Value> details = {});

 private:
  void require(bool condition, const char* rule) const;
  /// Checks that `value` may be used here.
  ValueId use(Value value) const;
  ValueId use_local(Value local) const;
  Instruction make(Op op, Type type, std::span<const Value> operands, int64_t immediate = 0) const;
  Instruction access(Op op, Type type, Value pointer, Value index) const;
  Value declare(Value initial, bool varying);
  void assign(Value local, Value value);
  Value add(Instruction instruction);
  Value add_to(Block& block, Instruction instruction);
  void fill_body(Value owner, const Body& body);

  Kernel kernel_;
  Block prologue_;  ///< What may be used anywhere.
  std::vector<Block> open_blocks_;
  std::vector<bool> in_scope_;
  bool in_lanes_ = false;
  bool in_loop_ = false;
};

/// A value, or a number that takes the type of the value beside it. Integers keep all their bits.
class Term {
 public:
  Term(Value value) : value_(value) {}    // NOLINT(google-explicit-constructor)
  Term(double number) : real_(number) {}  // NOLINT(google-explicit-constructor)
  Term(int64_t number)
      : real_(double(number)), integer_(number), is_integer_(true) {}  // NOLINT(google-explicit-constructor)
  Term(int number) : Term(int64_t{number}) {}                          // NOLINT(google-explicit-constructor)

  bool is_value() const { return value_.builder != nullptr; }
  Value value() const { return value_; }
  /// The value, or the number as a constant of `model`'s type.
  Value like(Value model) const;

 private:
  Value value_;
  double real_ = 0;
  int64_t integer_ = 0;
  bool is_integer_ = false;
};

// At least one of the terms must be a value.
Value operator+(Term a, Term b);
Value operator-(Term a, Term b);
Value operator*(Term a, Term b);
Value operator/(Term a, Term b);
Value operator&(Term a, Term b);
Value operator|(Term a, Term b);
Value operator^(Term a, Term b);
Value operator<<(Term a, Term b);
Value operator>>(Term a, Term b);
Value operator<(Term a, Term b);
Value operator<=(Term a, Term b);
Value operator>(Term a, Term b);
Value operator>=(Term a, Term b);
Value operator-(Value a);
Value operator!(Value a);
Value equal(Term a, Term b);
Value min(Term a, Term b);
Value max(Term a, Term b);
Value multiply_add(Term a, Term b, Term c);
Value select(Value condition, Term if_true, Term if_false);
Value abs(Value a);
Value sqrt(Value a);
Value floor(Value a);
Value ceil(Value a);
Value round_even(Value a);

}  // namespace nnm::kernel
