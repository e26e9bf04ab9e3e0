// Turns the model's expressions into kernel values.
//
// An array expression is never stored unless it has to be. `shape` does what is needed once for the whole array, and
// `element` then gives any one element, so a whole expression becomes a single loop.
#pragma once
#include <map>
#include <memory>
#include <set>

#include "compiler/lower/memo.h"
#include "compiler/lower/traits.h"
#include "compiler/lower/writer.h"

namespace nnm::lower {

/// The variables that the code for one element has assigned, and has yet to store.
struct Registers {
  struct Entry {
    Value value;
    bool is_local = false;  ///< Whether `value` is a kernel's local, as it must be to change in a branch or a loop.
  };
  std::map<model::VariableId, Entry> entries;
  std::optional<Value> passes;  ///< A local that counts the passes of all its loops.
};

struct Element {
  Value index;
  Value key;  ///< What its random numbers depend on.
  std::optional<Value> pre, post;
  Registers* registers = nullptr;
  std::optional<Value> cell, node;  ///< Of a patch's element: the indices of the elements that it lies within.
  /// Where it is known, the first cell of the block that holds the element, and the place of its own cell there.
  std::optional<std::pair<Value, Value>> in_block;
  std::optional<Value> copy;  ///< Which of the network's copies it belongs to, if not the current one.

  /// The index for a variable, which may be of a group that the element lies within.
  Value index_for(const model::Model& model, model::VariableId variable) const;
};

/// What an expression is evaluated for.
struct Frame {
  std::optional<Element> element;
  std::optional<Value> position;  ///< In the array being filled, if that is not a group's.
};

struct Shape {
  Values extents;
  std::optional<Value> data;                ///< Set if the elements lie in memory.
  std::optional<runtime::Operand> storage;  ///< The slots of that memory.
  std::vector<Value> details;               ///< What `element` needs, in an order that depends on the operation.
  std::vector<Value> stretches;             ///< Each holds if a last axis of length 1 is being broadcast.
};

class Evaluator {
 public:
  using Visit = std::function<void(const Values& indices, const Frame& frame)>;

  explicit Evaluator(Writer& writer) : out(writer), model(writer.linker.model), traits_(model) {}

  Value scalar(model::ExprId id, const Frame& frame = {}) { return element(id, frame, {}); }
  Value element(model::ExprId id, const Frame& frame, const Values& indices);
  /// An element of `id` broadcast to the shape `whole`.
  Value broadcast_element(model::ExprId id, const Frame& frame, const Shape& whole, const Values& indices);
  Value variable(model::VariableId id, const Frame& frame);
  /// Where an element lies in a field, which may hold all the copies.
  Value place_in_field(model::VariableId field, Value index, std::optional<Value> copy = std::nullopt);
  void assign(model::VariableId global, Value value);
  /// Keeps a copy of a global number, or of where a global array lies, for the rest of the kernel. From here on only
  /// `assign` may change the number, and nothing may move the array.
  void keep_at_hand(model::VariableId global);
  Shape shape(model::ExprId id, const Frame& frame = {});
  /// Checks that `value` broadcasts to `target`, and notes in `target` how. `subject` is the message if it does not: a
  /// format string for the two lengths.
  void fit(const Shape& value, Shape& target, Span span, const std::string& subject);
  /// The place in the first operand of a `Subscript` that its element `indices` comes from.
  Values source_indices(const model::Expr& subscript, const Frame& frame, const Shape& shape, const Values& indices);

  /// Visits each index of a shape, the last axis in vector lanes where that is possible.
  void for_each(const Shape& shape, const Frame& frame, const Visit& visit);
  /// Visits each element of a population, in vector lanes.
  void for_each_element(model::GroupId population, const std::function<void(const Element&)>& visit, int64_t flags = 0,
                        bool skips_forks = false);
  /// How many elements a group's fields have.
  Value size_of(model::GroupId group) { return leaf({.op = model::Op::Size, .id = static_cast<int64_t>(group)}, {}); }
  /// Visits a patch's elements in the block of cells that starts at `first`, which may end with cells that do not
  /// exist. `forks` chooses between the segments and the nodes that follow them.
  void for_each_in_block(model::GroupId patch, Value first, bool forks,
                         const std::function<void(const Element&)>& visit);
  /// The element of a patch at one of a cell's segments there. `within` is the cell, or any part of it.
  Element patch_element(model::GroupId patch, const Element& within, Value segment);
  /// Evaluates before a loop what should not be done in it.
  void preload(model::ExprId id);
  /// Writes `value`, broadcast to `shape`, into an array.
  Shape store_array(model::ExprId value, const Frame& frame, Shape shape, const runtime::Operand& array);
  /// Puts an array in memory, if it is not there, and reads it from there from now on.
  Shape materialise(model::ExprId id, const Frame& frame = {});
  /// Likewise, but always in memory of its own.
  Shape copy(model::ExprId id, const Frame& frame = {});
  /// Stores a `Concatenate` in the variable that is its first part, by adding the other parts.
  void append(model::ExprId id);
  runtime::Operand temporary(model::Type type, int rank);
  Value element_count(const Values& extents);
  Value flat_index(const Values& extents, const Values& indices);

  // Control flow, within which values are remembered only until its end.
  void when(Value condition, const kernel::Builder::Body& body, int64_t flags = 0);
  void loop(const kernel::Builder::Body& body);
  void count(Value end, const std::function<void(Value)>& body);
  void lanes(Value begin, Value end, const std::function<void(Value)>& body, int64_t flags = 0);

  /// To be called when the current element's variables change, and when anything else does.
  void forget_element();
  void forget_all();
  /// Makes the draws of these expressions new ones. To be called each time that a statement executes.
  void renew_draws(std::span<const model::ExprId> roots);

  Writer& out;
  const model::Model& model;
  bool widens = false;                ///< Whether to compute at 64 bits even from variables that are stored in 32.
  Span blame;                         ///< The statement, for failures with no site of their own.
  std::optional<Value> current_copy;  ///< Set within a loop over the network's copies.
  std::vector<runtime::Operand> temporaries;
  Values loop_passes;  ///< A local for each open loop of the model's, so that each pass draws anew for an element.

 private:
  template <class Result>
  struct Memos {
    Memo<Result> open, closed;
    Memo<Result>& of(const Traits& traits) { return traits.is_open ? open : closed; }
  };

  MemoKey key(model::ExprId id, const Frame& frame, const Values& indices);
  void in_block(const std::function<void()>& body);
  Span span_of(const model::Expr& expr) const { return model[expr.site()].span; }

  Value leaf(const model::Expr& expr, const Frame& frame);
  Value elementwise(model::ExprId id, const Frame& frame, const Values& indices);
  Value guarded(const model::Expr& expr, const std::function<Value(model::ExprId)>& evaluate);
  std::set<model::ExprId> always_needed(model::ExprId branch);
  Value arithmetic(const model::Expr& expr, Values operands);
  Value draw(const model::Expr& expr, const Frame& frame, std::optional<Value> flat, Values operands);

  /// Whether one condition picks between two arrays, so that the other need not be evaluated or fit its shape.
  bool chooses_one_array(const model::Expr& expr);
  Shape make_shape(model::ExprId id, const Frame& frame);
  Shape broadcast_shape(std::span<const model::ExprId> arrays, const Frame& frame);
  Value differs(Value extent, Value whole);
  Shape stored_shape(const runtime::Operand& array);
  Values fetched_extents(const model::Expr& expr);
  Shape fetch(const model::Expr& expr);
  Shape joined_shape(model::ExprId id, const Frame& frame);
  Shape joined_extents(const model::Expr& expr, const Frame& frame);
  void store_parts(const model::Expr& expr, const Frame& frame, const Shape& shape, Value data, size_t first);
  Shape reshaped_shape(const model::Expr& expr, const Frame& frame);
  Value reshaped_element(const model::Expr& expr, const Frame& frame, const Shape& shape, const Values& indices);
  Shape compute(const model::Expr& expr);
  Shape range_shape(const model::Expr& expr, const Frame& frame);
  Value array_element(model::ExprId id, const Frame& frame, const Values& indices);
  Value joined_element(const model::Expr& expr, const Frame& frame, const Shape& shape, const Values& indices);

  Shape subscript_shape(const model::Expr& expr, const Frame& frame);
  void add_slice(const model::Expr& slice, const model::Expr& subscript, Value extent, const Frame& frame,
                 Shape& shape);
  Value checked_index(const model::Expr& subscript, size_t axis, Value index, Value extent);

  Shape reduced_shape(const model::Expr& expr, const Frame& frame);
  Value reduce_to_one(const model::Expr& expr, const Frame& frame);
  Value reduce_in_place(const model::Expr& expr, const Frame& frame, const Values& indices);

  TraitTable traits_;
  Memos<Value> values_;
  Memos<Shape> shapes_;
  std::map<model::VariableId, Value> numbers_at_hand_;  ///< Locals.
  std::map<model::VariableId, Shape> arrays_at_hand_;
  std::set<kernel::ValueId> known_false_;
  std::map<model::SiteId, Value> executions_;
};

/// What the runtime calls the synapses' variable that an `Over` reads.
runtime::SynapseField synapse_field(const model::Model& model, const model::Expr& over);

}  // namespace nnm::lower
