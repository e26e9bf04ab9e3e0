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

enum class Distribution : uint8_t { Uniform, Normal, Lognormal, Exponential, Gamma, Bernoulli, Poisson, Randint };

/// A mention in the source that can fail at run time or draws random numbers.
struct Site {
  /// How often a draw is made again for one element.
  enum class Renewal : uint8_t { EachExecution, EachStep };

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
  Unit unit;
  bool is_time = false;                  ///< Times keep 64 bits at any precision.
  std::optional<VariableId> held_until;  ///< While `Step` is at most this, it ignores its equation and all input.
  bool varies_by_element = false;        ///< If not, a group stores it once.
  bool changes_while_running = false;    ///< By an equation, a handler or a connection.
};

/// Literal text, then optionally a value.
struct TextPiece {
  std::string text;
  std::optional<ExprId> value;
  Unit unit;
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
struct Report {
  Text name;
  ExprId value;
  Unit unit;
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
  Unit unit;
  ExprId interval;                ///< In steps.
  std::optional<ExprId> indices;  ///< What to number the columns with, if not their positions.
};

struct Statement {
  Span span;
  std::variant<Assign, If, Loop, Break, Continue, Run, Print, Fail, Report, RecordSpikes, RecordValues> node;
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
  Block before_test;            ///< Runs for every element.
  ExprId condition;             ///< Includes refractoriness.
  std::optional<ExprId> again;  ///< If present, the element fires again in the same step while this holds.
  Block after_test;             ///< Runs for every element.
  Block on_spike;               ///< Runs once for each spike.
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
};

/// Evenly spaced neurons of one population.
struct Selection {
  GroupId population{};
  ExprId start{}, count{}, stride{};
};

struct Connection {
  std::optional<Selection> source;  ///< Absent for `background`.
  std::optional<ExprId> rate;       ///< Of `background`, for the current element of the target.
  Selection target;
  VariableId target_variable{};
  Rule rule = Rule::All;
  Span rule_span;
  std::vector<ExprId> rule_arguments;
  bool repeats = false;
  std::optional<ExprId> where;
  bool is_matrix = false;  ///< Whether its variables read as target-by-source matrices.
  VariableId weight{}, delay{};
};

/// Elements that share variables, equations and handlers: the neurons of a population, or the synapses of a connection.
struct Group {
  std::string name;
  std::string model_name;
  Span span;
  std::vector<VariableId> variables;
  Block initialise;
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

  ExprId dt{};
  Span dt_span;
  ExprId seed{};
  Unit time_unit;
  Block settings;                      ///< Gives the globals their values, before any group exists.
  std::vector<VariableId> parameters;  ///< The globals that `--set` overrides.
  std::vector<GroupId> build_order;    ///< Each group after those that its initial values read.
  Block statements;

  const Expr& operator[](ExprId id) const { return expressions[id]; }
  Variable& operator[](VariableId id) { return variables[static_cast<size_t>(id)]; }
  const Variable& operator[](VariableId id) const { return variables[static_cast<size_t>(id)]; }
  Group& operator[](GroupId id) { return groups[static_cast<size_t>(id)]; }
  const Group& operator[](GroupId id) const { return groups[static_cast<size_t>(id)]; }
  Site& operator[](SiteId id) { return sites[static_cast<size_t>(id)]; }
  const Site& operator[](SiteId id) const { return sites[static_cast<size_t>(id)]; }

  /// Also lists the variable in its group, if it has one.
  VariableId add(Variable variable);
  SiteId add(Site site);
  /// `Own` for a group's variable, `Read` for any other.
  ExprId value_of(VariableId variable);
};

}  // namespace nnm::model
