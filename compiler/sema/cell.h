// Neurons with compartments.
#pragma once
#include <set>

#include "compiler/morphology/tree.h"
#include "compiler/sema/quantities.h"

namespace nnm::sema {

using Segments = std::vector<int64_t>;  ///< Ascending.

/// Somewhere in a cell, and perhaps a channel or an ion there.
struct Location {
  std::string name;
  std::optional<Segments> segments;  ///< Absent if only a channel is named.
  std::optional<int64_t> point;      ///< The one segment that it stands for in a path.
  std::optional<size_t> branch;      ///< What `name(0.5)` is a point on.
  /// The segment of the current synapse, if each has been put on one of `segments`.
  std::optional<model::ExprId> drawn;
  std::string part;
  std::string receiver;     ///< The channel that a connection ends at, whose members `post` has too.
  bool is_family = false;   ///< Whether it is all the compartments that are declared as `name[i]`.
  bool is_sampler = false;  ///< Whether it is the `sample` of `sample(412)`.

  bool operator==(const Location&) const = default;
};

/// One channel of one `insert`.
struct Inserted {
  std::string name;
  Span span;
  model::GroupId group{};  ///< A patch, or the cells themselves for a channel at one point.
  Segments segments;
  Scope* members = nullptr;
  bool is_at_point = false;
  bool has_place = false;
};

struct CellFacts {
  model::GroupId cells{}, nodes{};
  morphology::Tree tree;
  std::map<int64_t, morphology::Point> samples;
  std::map<std::string, Location> places;
  int64_t home = 0;  ///< The segment whose voltage is the neuron's `v`.
  Scope* place_names = nullptr;
  Scope* local = nullptr;  ///< What is known at a node: `v`, `distance`, and ions under names such as "ca.inside".
  std::vector<Inserted> channels;
  std::map<Segments, model::GroupId> patches;
  std::map<int64_t, Quantity> injected;
  std::map<int64_t, model::ExprId> numbers;
  std::map<Segments, model::ExprId> tables;
  /// Each gives concentrations the first values that a channel has for them.
  std::vector<std::function<void()>> first_concentrations;
  std::vector<std::function<void()>> deferred;
};

/// An item of a neuron, with the names that it sees once loops are unrolled.
struct CellItem {
  Scope* scope;
  const ast::Item* item;
};

// cells.cpp
bool is_cell_item(const ast::Item& item);
/// Gives a population its compartments and channels, if its neuron has any.
void declare_cell(Scope& members, const ast::Definition& neuron);
/// Checks the channels' code, once the neuron's own has been checked.
void finish_cell(Context& context, model::GroupId cells);
/// Pins the voltage of a point, `At` it, from the end of each spike's block until the step `until`.
void hold_voltage(Context& context, model::GroupId cells, model::ExprId voltage, model::ExprId until, Span span);
/// A name for the next channel of this name, which no other in the cell has.
std::string numbered_name(const CellFacts& cell, const std::string& name);
/// A whole number that generated code reads as data, so that cells of other shapes get the same code.
model::ExprId cell_number(Context& context, CellFacts& cell, int64_t value);
model::ExprId cell_table(Context& context, CellFacts& cell, const Segments& values);
model::ExprId data_table(Context& context, std::vector<double> values, model::Type type, Span span);

// cell_shape.cpp
/// Sets the tree, the samples and the places.
void shape_cell(CellFacts& cell, std::span<const CellItem> items, Span neuron);
/// The value, in SI units, of what a cell's shape depends on. It may read the parameters that all the cells share.
double fixed_value(Context& context, const Operand& value, const Need& need);
/// The argument of `dend(0.5)`, or with no branch that of `sample(412)`.
morphology::Point read_point(Scope& scope, const CellFacts& cell, std::optional<size_t> branch, const ast::Call& call,
                             Span span);
/// `expr` with each parameter of the cells replaced by its first value.
model::ExprId with_fixed_members(Context& context, model::ExprId expr, std::optional<Span> reliant);

// membrane.cpp
inline constexpr double default_capacitance = 0.01, default_resistivity = 1;
Measure current_density();
/// Makes the nodes' variables, and the names in `CellFacts::local`. The channels are those that the items insert.
void declare_membrane(Context& context, CellFacts& cell, std::span<const CellItem> items,
                      std::span<const Definition> channels, model::Cable& cable);
/// Lets a scope read the local `distance` and `diameter`, as `local` has them.
void define_geometry(Scope& scope, Scope& local);

// channels.cpp
/// Whether it has a meaning of its own in a channel.
bool is_channel_item(const ast::Item& item);
void insert_channel(CellFacts& cell, Scope& scope, const ast::Argument& use, Definition definition, Inserted inserted);

// markov.cpp
struct Transition {
  size_t from = 0, to = 0;
  model::ExprId rate{};
};
/// The occupancies that the rates leave unchanged, or nothing if the transitions allow more than one answer.
std::optional<std::vector<model::ExprId>> steady_state(Context& context, size_t states,
                                                       std::span<const Transition> transitions);

// locations.cpp
CellFacts* cell_of(Context& context, model::GroupId group);
/// A cell-by-segment array of what is written for a patch, at some positions among the patch's segments.
model::ExprId in_segments(Context& context, CellFacts& cell, model::GroupId patch, model::ExprId expr,
                          const Segments& positions, Span span);
Neurons located(Neurons neurons, Location location);
/// The segments of `in a, b where condition`.
Segments select_segments(Scope& scope, CellFacts& cell, const ast::Placement& placement);
const Location& require_location(Context& context, const Value& value, Span span);
/// `dend(0.5)` or `sample(412)`.
Neurons point_on(Scope& scope, const Neurons& neurons, const ast::Call& call, Span span);
bool is_family_of_compartments(const Value& value);
/// `branch[3]`.
Neurons member_of_family(Scope& scope, const Neurons& neurons, const ast::Index& index);
/// A member that depends on the location, for each of the neurons. Gives nothing for a member of the cell as a whole.
std::optional<Value> member_at(Context& context, const Neurons& neurons, const ast::Name& name);
/// The same for one cell, as an `At` if it is a patch's. In a region, its segment means nothing until one is drawn.
std::optional<Quantity> receiver_at(Context& context, const Neurons& neurons, const ast::Name& name);
/// Where the synapses lie that end at a location, with no channel named. It has a `point` if that is one segment.
Location synapse_location(Context& context, const Neurons& neurons, Span span);
/// A segment, drawn by area.
model::ExprId draw_segment(Scope& scope, CellFacts& cell, const Segments& segments, Span span);
/// The input that is injected at a point, as a gap junction's current is.
Quantity injected_current(Context& context, const Neurons& neurons);
Builtin area_builtin();

}  // namespace nnm::sema
