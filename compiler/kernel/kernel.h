// The kernel form: small, typed, structured SSA, written for one lane.
//
// A value is uniform, or varying if it depends on the index of a `Lanes` loop. Every operation has one result, to the
// bit, in the interpreter and at every vector width; no pass changes it. Only the grouping of lanes is left open: it
// decides the order between different `Store`s, `Append`s and `Check`s of one `Lanes` loop in different lanes.
#pragma once
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nnm::kernel {

enum class ValueId : uint32_t {};

enum class Type : uint8_t { None, Bool, I32, I64, F32, F64, Pointer };

enum class Op : uint8_t {
  // Pure. Integers are signed and wrap.
  Constant,  ///< The bits in `immediate`: an I32 extended by its sign, an F32 or bool by zeros.
  Globals,   ///< The pointers that the kernel was called with.
  Arguments,
  Closure,
  Add,
  Subtract,
  Multiply,
  Divide,  ///< Of integers, truncates; by 0 it gives 0, and by -1 it wraps.
  Negate,
  MultiplyAdd,
  MultiplyLow,  ///< The 64-bit product of the low 32 bits of two I64s, taken as unsigned.
  Min,          ///< `a < b ? a : b`.
  Max,          ///< `a > b ? a : b`.
  Abs,
  Sqrt,
  Floor,
  Ceil,
  RoundEven,
  And,  ///< Of bools, or the bits of integers.
  Or,
  Xor,
  ShiftLeft,   ///< Both take the count modulo the number of bits.
  ShiftRight,  ///< Fills with zeros.
  Less,        ///< All three are false if either side is NaN.
  LessEqual,
  Equal,
  Select,
  Convert,      ///< Between any two of bool, integers and floats. A float must fit the integer, and is truncated.
  Reinterpret,  ///< The same bits as another type of that size.
  Offset,       ///< A pointer plus a number of bytes.
  LoadStable,   ///< A `Load` of what never changes during the call and can always be read, so that it may move.
  // Memory. Inactive lanes touch nothing.
  Load,    ///< (pointer, index), in elements of the type loaded.
  Store,   ///< (pointer, index, value). Lanes store in ascending order.
  Local,   ///< Declares a mutable variable, which inside `Lanes` has a value for each lane.
  Get,     ///< (local).
  Set,     ///< (local, value).
  Append,  ///< (pointer, uniform I64 local, value): each active lane in turn stores at the local and adds 1 to it.
  // Control.
  If,     ///< (condition): runs `body` for the lanes where it holds, and skips it if there are none.
  Loop,   ///< Repeats `body` until every lane has left it.
  Leave,  ///< (condition): the lanes where it holds leave the innermost `Loop`.
  Lanes,  ///< (begin, end): runs `body` for each index, in any grouping, and is that index. Does not nest.
  Call,   ///< Calls callable `immediate` with uniform operands, outside `Lanes`. Its failure ends the kernel.
  Check,  ///< (condition, up to three F64s): fails check `immediate` with the first active lane where it is false.
};

constexpr bool is_pure(Op op) { return op <= Op::LoadStable; }
constexpr bool has_body(Op op) { return op == Op::If || op == Op::Loop || op == Op::Lanes; }
constexpr bool is_float(Type type) { return type == Type::F32 || type == Type::F64; }
constexpr bool is_integer(Type type) { return type == Type::I32 || type == Type::I64; }
/// Of any type that memory can hold, which is all but `Bool`.
constexpr int size_in_bytes(Type type) { return type == Type::I32 || type == Type::F32 ? 4 : 8; }

/// Flags of `If` and `Lanes`, in `immediate`.
inline constexpr int64_t rarely_taken = 1;
/// `begin` is a multiple of `runtime::alignment`, and every array accessed at exactly this index is aligned and padded
/// to such a multiple, with padding that means nothing. Those accesses then need no mask for the last vector.
inline constexpr int64_t padded = 1;
/// A flag of `Lanes`, in place of `padded`: the loop does so much work that its speed matters more than the time to
/// compile it. No result depends on it.
inline constexpr int64_t worth_tuning = 2;

using Block = std::vector<ValueId>;

struct Instruction {
  Op op = Op::Constant;
  Type type = Type::None;
  bool varying = false;
  int64_t immediate = 0;
  boost::container::small_vector<ValueId, 3> operands;
  Block body;

  bool is_rare_branch() const { return op == Op::If && immediate == rarely_taken; }
  bool operator==(const Instruction&) const = default;
};

size_t hash_value(const Instruction& instruction);

/// A function with the signature `runtime::Entry`.
struct Kernel {
  std::string name;
  std::vector<Instruction> instructions;
  Block body;

  const Instruction& operator[](ValueId id) const { return instructions[static_cast<size_t>(id)]; }
  Instruction& operator[](ValueId id) { return instructions[static_cast<size_t>(id)]; }
  /// Puts a new instruction at the end of `block`, which is not yet within an instruction, as those may move.
  ValueId add(Instruction instruction, Block& block);
  /// The slot that an instruction loads or stores, if that is a fixed one of the globals.
  std::optional<uint32_t> slot_of(const Instruction& access) const;
};

/// Calls `visit(id)` for each instruction of `block` and of the blocks within it, in order.
template <class Visit>
void walk(const Kernel& kernel, const Block& block, Visit&& visit) {
  for (const ValueId id : block) {
    visit(id);
    walk(kernel, kernel[id].body, visit);
  }
}

/// Likewise, but not within a `rarely_taken` branch.
template <class Visit>
void walk_usual(const Kernel& kernel, const Block& block, Visit&& visit) {
  for (const ValueId id : block) {
    visit(id);
    if (!kernel[id].is_rare_branch()) walk_usual(kernel, kernel[id].body, visit);
  }
}

/// Holds a `T` for each instruction of a kernel.
template <class T>
class ValueMap {
 public:
  explicit ValueMap(const Kernel& kernel, T initial = {}) : items_(kernel.instructions.size(), initial) {}
  decltype(auto) operator[](ValueId id) { return items_[static_cast<size_t>(id)]; }
  decltype(auto) operator[](ValueId id) const { return items_[static_cast<size_t>(id)]; }

 private:
  std::vector<T> items_;
};

/// Text for `nnmc emit --stage kernel`.
std::string print(const Kernel& kernel);

}  // namespace nnm::kernel
