// What kernels for a GPU say beyond the kernel form. Such a kernel is still written for one thread of control, and a
// team of threads runs it: all do what is uniform, and they share out the `Lanes`. compiler/device gives the meaning.
#pragma once
#include "compiler/kernel/builder.h"

namespace nnm::kernel {

enum class Team : uint8_t { Thread, Warp, Block, Grid };
enum class Fold : uint8_t { Sum, Min, Max };  ///< The last two keep a NaN.

/// These are calls, whose numbers no callable has.
enum class Intrinsic : int8_t { Spread = -8, NewTotal, TakeTotal, Atomically, FetchAdd, Meet, EndAfter };

/// The flag of the `If` that follows `Intrinsic::Spread`, and holds its body.
inline constexpr int64_t is_spread = 2;

constexpr bool is_call_of(const Instruction& instruction, Intrinsic intrinsic) {
  return instruction.op == Op::Call && instruction.immediate == static_cast<int64_t>(intrinsic);
}

/// A loop whose passes do not depend on each other, so that smaller teams can share them out. A global that a pass
/// writes before reading it is that pass's own, and one that it sets to a constant is set for all.
void spread(Builder& out, Value count, Team team, const std::function<void(Value)>& body);

/// Gathers values from lanes, in an order that depends only on the size of the team.
class Total {
 public:
  /// `nothing` is the total of no values, an I64 or an F64.
  Total(Fold fold, Value nothing);
  void add(Value value) const;
  Value take() const;

 private:
  Type type_;
  Value place_;
};

/// A pointer through which a store of a real adds it, whatever other threads add there.
Value atomically(Value pointer);
/// For a team of one: adds to an int64 likewise, and gives what was there.
Value fetch_add(Value pointer, Value amount);
/// Waits for the whole team.
void meet(Builder& out);
/// Makes this step the last of the launch.
void end_after(Value step);

}  // namespace nnm::kernel
