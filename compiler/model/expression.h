// Expressions of the elaborated model: a graph in which equal expressions have equal ids. Values are in SI units.
#pragma once
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace nnm::model {

enum class ExprId : uint32_t {};
enum class VariableId : uint32_t {};
enum class GroupId : uint32_t {};
enum class SiteId : uint32_t {};

enum class Type : uint8_t { Bool, Int, Real };

enum class Op : uint8_t {
  // Leaves.
  Constant,  ///< `number` if real, otherwise `id`.
  Read,      ///< The whole of variable `id`, which belongs to no group: a global, or a local of a block.
  Own,       ///< Variable `id` of the current element.
  Index,     ///< The current element's place in its group.
  Pre,       ///< The current synapse's source, as an index into its population.
  Post,
  Copy,  ///< Which of the network's copies the current element belongs to.
  Step,  ///< The count of steps. During a step it is already that of the step's end.
  Time,  ///< The time `number` steps after `Step`.
  Dt,
  Size,   ///< The number of elements in group `id`.
  Noise,  ///< Unit white noise, from site `id`. Only in equations; `solve` replaces it.
  // Element by element. Operands have one type, and arrays broadcast.
  Add,
  Subtract,
  Multiply,
  Divide,
  Negate,
  MultiplyAdd,  ///< a * b + c, rounded once.
  Power,
  FloorDivide,  ///< Site `id` takes the blame for a whole-number division by zero.
  Modulo,       ///< Likewise.
  Min,
  Max,
  Abs,
  Sign,
  Floor,
  Ceil,
  Round,
  Sqrt,
  Exp,
  Expm1,
  Exprel,     ///< (exp(x) - 1) / x.
  Bernoulli,  ///< x / (exp(x) - 1), from the operands x and exp(x), so that the exponential can be shared.
  Log,
  Log1p,
  Log2,
  Log10,
  Sin,
  Cos,
  Tan,
  Atan2,
  Tanh,
  Erf,
  Surrogate,  ///< The first operand's value, with the second's gradient.
  Less,
  LessEqual,
  Equal,
  And,  ///< The second operand cannot fail where the first decides the result.
  Or,
  Not,
  Select,   ///< Condition, value if true, value if false. The branch not taken cannot fail.
  Convert,  ///< Widens: bool to int or real, int to real.
  Whole,    ///< A real as an int. Fails at site `id` unless it is within 1e-9 of one.
  Steps,    ///< A duration as the nearest count of steps. Fails at site `id` if it is negative.
  Draw,     ///< A random number. Site `id` gives its distribution; the operands are the parameters, then any bounds.
  // Arrays.
  Over,   ///< The operand at each element of group `id`. A patch's are cell by segment. See also `copies.h`.
  At,     ///< The first operand, written for patch `id`, at the current cell's segment there that the second numbers.
  Stack,  ///< The operands along a new first axis. Site `id`, here and below, takes the blame for bad shapes.
  Subscript,  ///< An array, then an int or a `Slice` for each leading axis. The ints may be arrays.
  Slice,      ///< Start, stop and step as in NumPy; `open_end` stands for a missing start or stop.
  Range,      ///< Start, stop and step.
  Fill,       ///< The first operand broadcast to the extents that follow.
  Extent,     ///< The length of the operand's axis `number`.
  Reduce,     ///< The operand reduced along axis `number`, or over all axes if that is -1. The site says how.
  Concatenate,
  Reshape,     ///< The first operand with the extents that follow. The site's subject is the message if they differ in
               ///< size.
  SpikeTimes,  ///< The spikes recorded so far from group `id`.
  SpikeIndices,
  Transpose,  ///< The operand with its axes in reverse order.
  Compute,    ///< The `ArrayFunction` that `number` stands for. The site's subject is its name, or the file to load.
  // The plan replaces these.
  SynapseSum,  ///< For each neuron on side `number` of connection `id`, the operand summed over its synapses.
  Past,        ///< An array, an index into it and a number of steps: that element as it was so long ago.
};

inline constexpr int64_t open_end = INT64_MIN;

std::string_view name(Op op);
bool is_elementwise(Op op);

struct Expr {
  Op op = Op::Constant;
  Type type = Type::Real;
  uint8_t rank = 0;  ///< The number of axes.
  int64_t id = 0;
  double number = 0;
  boost::container::small_vector<ExprId, 3> operands;

  VariableId variable() const { return static_cast<VariableId>(id); }
  GroupId group() const { return static_cast<GroupId>(id); }
  SiteId site() const { return static_cast<SiteId>(id); }
};

/// Owns expressions. References to them stay valid, and an operand's id is always below its user's.
class Expressions {
 public:
  const Expr& operator[](ExprId id) const { return nodes_[static_cast<size_t>(id)]; }
  size_t size() const { return nodes_.size(); }

  /// Finds or adds exactly this expression.
  ExprId intern(Expr expr);
  ExprId real(double value);
  ExprId integer(int64_t value);
  ExprId boolean(bool value);
  /// An elementwise operation, with its type and rank inferred. Folds only what changes no result: arithmetic on
  /// constants, `x * 1`, `x + 0`, a `Select` on a constant.
  ExprId apply(Op op, std::initializer_list<ExprId> operands);
  ExprId convert(ExprId value, Type type);
  /// `original` with other operands, folded as `apply` does.
  ExprId rebuild(ExprId original, std::span<const ExprId> operands);

  /// The value of a `Constant` of any type.
  std::optional<double> constant(ExprId id) const;
  /// Every expression that the roots reach, each once, operands first.
  std::vector<ExprId> reachable(std::span<const ExprId> roots) const;
  bool contains(ExprId root, const std::function<bool(const Expr&)>& test) const;
  /// Rewrites from the leaves up: `change` gets each expression once, with its operands already rewritten.
  ExprId rewrite(ExprId root, const std::function<ExprId(ExprId)>& change);

 private:
  std::deque<Expr> nodes_;
  std::unordered_multimap<size_t, ExprId> by_hash_;
};

}  // namespace nnm::model
