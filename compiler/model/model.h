// The elaborated network and its protocol. Names are resolved, functions are expanded and units remain only to show
// values in.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/model/lasting.h"
#include "compiler/model/statement.h"

namespace nnm::model {

using runtime::Rule;

struct Variable {
  enum class Role : uint8_t {
    Param,
    State,
    Input,     ///< The sum of what continuous connections send. The plan replaces it.
    Internal,  ///< Kept by the compiler for a group: counts, refractory times, coefficients.
    Local,     ///< Lives for one execution of a block, for one element.
  };

  std::string name;
  Span span;
  Role role = Role::State;
  Type type = Type::Real;
  std::optional<GroupId> group;  ///< Absent for globals and locals.
  uint8_t rank = 0;              ///< Of a global. A group's variable has one number for each element.
  UnitId unit{};
  bool is_time = false;                  ///< Times keep 64 bits at any precision.
  std::optional<VariableId> held_until;  ///< While `Step` is at most this, it ignores its equation and all input.
  bool varies_by_element = false;        ///< If not, a group stores it once.
  bool changes_while_running = false;    ///< By an equation, a handler or a connection.
  bool varies_by_copy = false;           ///< If not, the network's copies share it.
};

struct Equation {
  VariableId variable;
  ExprId derivative;  ///< Reads the time as `Time` with an offset of 0.
  Span span;
};

enum class Method : uint8_t { Automatic, Exact, Euler, ExponentialEuler, Rk4, BackwardEuler, CrankNicolson };

/// How the elements of a population fire.
struct Firing {
  Span span;
  Block before_test;                ///< Runs for every element.
  ExprId condition;                 ///< Includes refractoriness.
  Block after_test;                 ///< Runs for every element.
  Block on_spike;                   ///< Runs for each element that fires, and counts its spikes.
  std::optional<ExprId> rate;       ///< Of `spike at rate`, which can count several in one step.
  std::optional<ExprId> surrogate;  ///< In a stepwise model: what gives the number of spikes its gradient.
};

/// Evenly spaced neurons of one population. Its numbers are reads of globals.
struct Selection {
  GroupId population{};
  ExprId start{}, count{}, stride{};
  bool is_contiguous = false;  ///< Whether `stride` is sure to be 1.
};

/// An independent Poisson train for each of some neurons.
struct Background {
  std::string name;
  Selection target;
  VariableId target_variable{};
  ExprId rate{};        ///< For the current neuron.
  VariableId weight{};  ///< A variable of the population.
  SiteId site{};
};

/// The same segments in each cell of a population, with the channels that they all have. Code that is written for one
/// of them may also mention, as `Own`, the variables of its node and of its cell, and `Index` is its cell's.
struct Patch {
  GroupId cells{};
  int64_t segments = 0;  ///< In one cell. The rest read globals, so that no code depends on a cell's shape.
  ExprId length{};       ///< The same number.
  ExprId nodes{};        ///< Ints: the node of each segment, ascending.
  ExprId runs{};         ///< Ints: the segments at which a run of consecutive nodes starts, then where the last ends.
};

/// How the nodes of a cell are coupled. A node is a segment, or a fork; the forks come last, and lie in no run.
struct Cable {
  std::vector<GroupId> patches;  ///< The first holds all the nodes, and the variables below.
  /// Cells are stored in blocks of this many, a power of two, segment by segment, so that each is in a vector lane.
  int64_t block = 1;
  bool is_second_order = false;
  VariableId voltage{}, area{}, capacitance{};
  VariableId axial{};                    ///< The conductance between a node and its parent.
  VariableId parent{};                   ///< Its number.
  VariableId diagonal{}, right{};        ///< The implicit step's equations. They mean nothing between steps.
  std::vector<VariableId> ion_currents;  ///< Densities, summed anew in each step.
  ExprId order{};                        ///< Ints: every node, before its parent.
  ExprId parents{};                      ///< The parent of each node in that order.
};

/// An outward current through a cell's membrane.
struct Current {
  Span span;
  ExprId value{};
  bool is_density = false;
  std::optional<ExprId> node;     ///< Where it flows, if it belongs to the cell as a whole rather than to a patch.
  std::optional<VariableId> ion;  ///< One of `Cable::ion_currents`.
};

struct Population {
  ExprId size;
  std::optional<ExprId> size_of_copies;  ///< How many elements its fields have, if the network has copies.
  VariableId spike_count{};
  VariableId last_spike{};
  std::optional<Firing> firing;
  /// The global arrays that a `Replay` fires from.
  struct Replay {
    VariableId times, indices;
  };
  std::optional<Replay> replay;
  std::vector<Background> backgrounds;
  std::optional<SiteId> asynchronous;  ///< If set, `on_step` runs for one neuron at a time, in an order drawn here.

  std::optional<VariableId> spikes;  ///< In a stepwise model: how many it fired in the latest step.
  Block after_firing;                ///< Runs for every element once that is known.

  std::optional<Cable> cable;
  std::optional<Patch> patch;  ///< If set, the elements are not neurons, and have no counts of spikes.
  std::vector<Current> currents;
  std::vector<VariableId> scheme_states;  ///< Those of Markov schemes, which are stepped implicitly.
  Block derive;  ///< Runs for each element before a run, if anything that it reads has been assigned.
};

/// What a synapse does when the neuron at one of its ends fires.
struct Handler {
  Span span;
  Side event = Side::Pre;
  bool is_arrival = true;        ///< Whether it is `on pre`, which precedes `on post`. In reverse, its event is `Post`.
  std::optional<ExprId> wait;    ///< In steps, besides any delay of a spike from `Pre`. It reads a global.
  bool precedes_firing = false;  ///< In a stepwise model: whether it takes the delayed spikes, not those of this step.
  Block body;
};

/// What each synapse adds to an input, all the time.
struct Flow {
  Span span;
  VariableId input{};
  Side side = Side::Post;
  ExprId value{};
};

struct Connection {
  Selection source, target;
  /// Set if the synapses only add `w` to this variable when a spike arrives, which the runtime does by itself.
  std::optional<VariableId> target_variable;
  Rule rule = Rule::All;
  SiteId rule_site{};
  std::vector<ExprId> rule_arguments;
  bool repeats = false;
  std::optional<ExprId> where;
  bool is_matrix = false;  ///< Whether its variables read as target-by-source matrices.
  VariableId weight{}, delay{};
  std::map<VariableId, ExprId> first_values;  ///< For the current synapse. They read none of its variables.
  std::vector<Handler> handlers;
  std::vector<Flow> flows;
};

/// Elements that share variables, equations and handlers: the neurons of a population, the synapses of a connection,
/// or the segments of a patch.
struct Group {
  std::string name;
  std::string model_name;
  Span span;
  std::vector<VariableId> variables;
  std::vector<Equation> equations;
  Method method = Method::Automatic;
  Span method_span;
  Block on_step;
  std::variant<Population, Connection> kind;

  const Population* population() const { return std::get_if<Population>(&kind); }
  const Connection* connection() const { return std::get_if<Connection>(&kind); }
  const Cable* cable() const {
    return population() != nullptr && population()->cable ? &*population()->cable : nullptr;
  }
  const Patch* patch() const {
    return population() != nullptr && population()->patch ? &*population()->patch : nullptr;
  }
};

/// Networks side by side. The numbers read globals.
struct Copies {
  Span span;
  ExprId most{};
  ExprId active{};  ///< Only this many, the first, are seen by statements and take steps.
};

struct Model {
  Expressions expressions;
  std::deque<Variable> variables;
  std::deque<Group> groups;
  std::deque<Site> sites;

  std::vector<Unit> units{Unit{}};
  Unit time_unit;
  Block settings;                      ///< Gives the globals their values, before any group exists.
  std::vector<VariableId> parameters;  ///< The globals that `--set` overrides.
  Block initialise;                    ///< Gives neurons their first values, and makes synapses.
  Block statements;
  std::deque<Procedure> procedures;
  std::map<VariableId, Lasting> lasting;  ///< What a checkpoint keeps.
  /// Whether gradients pass through its steps, or it has copies. Every handler of a synapse then runs at every step,
  /// and reads the spikes.
  bool is_stepwise = false;
  std::optional<Copies> copies;
  Block after_restore;

  const Expr& operator[](ExprId id) const { return expressions[id]; }
  Variable& operator[](VariableId id) { return variables[static_cast<size_t>(id)]; }
  const Variable& operator[](VariableId id) const { return variables[static_cast<size_t>(id)]; }
  Group& operator[](GroupId id) { return groups[static_cast<size_t>(id)]; }
  const Group& operator[](GroupId id) const { return groups[static_cast<size_t>(id)]; }
  Site& operator[](SiteId id) { return sites[static_cast<size_t>(id)]; }
  const Site& operator[](SiteId id) const { return sites[static_cast<size_t>(id)]; }
  const Unit& operator[](UnitId id) const { return units[static_cast<size_t>(id)]; }

  /// Also lists the variable in its group, if it has one.
  VariableId add(Variable variable);
  SiteId add(Site site);
  /// `Own` for a group's variable, `Read` for any other.
  ExprId value_of(VariableId variable);
  /// The population that a patch is part of; any other group itself.
  GroupId owner_of(GroupId group) const;
  /// `expr`, written for a patch, at one of the current cell's segments there.
  ExprId at(GroupId patch, ExprId expr, ExprId segment);
};

}  // namespace nnm::model
