// The elaborated network and its protocol. Names are resolved, functions are expanded and units remain only to show
// values in.
#pragma once
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/diagnostics/sources.h"
#include "compiler/model/expression.h"
#include "runtime/vocabulary.h"

namespace nnm::model {

using runtime::Reduction;
using runtime::Rule;
using runtime::Unit;

/// An index into `Model::units`. The first is that of a plain number.
enum class UnitId : uint32_t {};

enum class Distribution : uint8_t { Uniform, Normal, Lognormal, Exponential, Gamma, Bernoulli, Poisson, Randint };

/// A mention in the source that can fail at run time or draws random numbers.
struct Site {
  /// How often a draw is made again for one element.
  enum class Renewal : uint8_t { Never, EachStep, EachExecution };

  Span span;
  std::string subject;  ///< What a failure's message calls it: "an index".
  Reduction reduction = Reduction::Sum;
  Distribution distribution = Distribution::Normal;
  Renewal renewal = Renewal::EachStep;
  bool bounded = false;  ///< Whether a draw's last two operands are its lowest and highest values.
  uint64_t stream = 0;   ///< Made from names, so that other parts of the model do not affect it.
};

struct Variable {
  enum class Role : uint8_t {
    Param,
    State,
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
};

/// Literal text, then optionally a value.
struct TextPiece {
  std::string text;
  std::optional<ExprId> value;
  UnitId unit{};
  std::string format;
};
using Text = std::vector<TextPiece>;

struct Statement;
using Block = std::vector<Statement>;

/// The target is a `Read`, an `Own`, an `Own` inside `Over`, or subscripts of the first or the last.
struct Assign {
  ExprId target;
  ExprId value;
};
struct If {
  ExprId condition;
  Block if_true, if_false;
};
/// Repeats while `condition` holds. `next` runs after each pass, also one that `Continue` cut short.
struct Loop {
  ExprId condition;
  Block body, next;
};
struct Break {};
struct Continue {};
struct Run {
  ExprId steps;
  std::optional<ExprId> until;
};
struct Print {
  Text text;
};
/// Ends the run, as a failed `assert` does.
struct Fail {
  Text text;
};
/// Ends the run because of a value in the model. Unlike `Fail`, it may stand in code for one element.
struct Refuse {
  std::string kind, message;
};
struct Report {
  Text name;
  ExprId value;
  UnitId unit{};
};
struct RecordSpikes {
  std::string name;
  GroupId group;
  std::optional<ExprId> indices;  ///< Absent for the whole population.
};
struct RecordValues {
  std::string name;
  std::string column;
  ExprId value;
  UnitId unit{};
  ExprId interval;                ///< In steps.
  std::optional<ExprId> indices;  ///< What to number the columns with, if not their positions.
};
/// Runs a block, written for one element, on each element of a group or on those listed.
struct Each {
  GroupId group;
  std::optional<ExprId> indices;
  Block body;
};
/// Fixes the step and the seed.
struct SetClock {
  ExprId dt, seed;
};
/// Makes a connection's synapses.
struct Connect {
  GroupId group;
};

struct Statement {
  Span span;
  std::variant<Assign, If, Loop, Break, Continue, Run, Print, Fail, Refuse, Report, RecordSpikes, RecordValues, Each,
               SetClock, Connect>
      node;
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
  Block before_test;     ///< Runs for every element.
  ExprId condition;      ///< Includes refractoriness.
  Block after_test;      ///< Runs for every element.
  Block on_spike;        ///< Runs for each element that fires, and counts its spikes.
  bool repeats = false;  ///< Whether that can count more than one.
};

/// Evenly spaced neurons of one population. Its numbers are reads of globals.
struct Selection {
  GroupId population{};
  ExprId start{}, count{}, stride{};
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

struct Population {
  ExprId size;
  VariableId spike_count{};
  VariableId last_spike{};
  std::optional<Firing> firing;
  /// The global arrays that a `Replay` fires from.
  struct Replay {
    VariableId times, indices;
  };
  std::optional<Replay> replay;
  std::vector<Background> backgrounds;
};

struct Connection {
  Selection source, target;
  VariableId target_variable{};
  Rule rule = Rule::All;
  SiteId rule_site{};
  std::vector<ExprId> rule_arguments;
  bool repeats = false;
  std::optional<ExprId> where;
  bool is_matrix = false;  ///< Whether its variables read as target-by-source matrices.
  VariableId weight{}, delay{};
  ExprId first_weight{}, first_delay{};  ///< For the current synapse.
};

/// Elements that share variables, equations and handlers: the neurons of a population, or the synapses of a connection.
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
};

}  // namespace nnm::model
