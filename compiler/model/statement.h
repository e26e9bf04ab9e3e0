// The statements of a model's protocol and of its handlers.
#pragma once
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/diagnostics/sources.h"
#include "compiler/model/expression.h"
#include "runtime/vocabulary.h"

namespace nnm::model {

using runtime::ArrayFunction;
using runtime::Reduction;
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
  bool bounded = false;       ///< Whether a draw's last two operands are its lowest and highest values.
  uint64_t stream = 0;        ///< Made from names, so that other parts of the model do not affect it.
  std::vector<double> table;  ///< What `ArrayFunction::Table` gives.
};

/// One end of a synapse.
enum class Side : uint8_t { Pre, Post };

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

/// The target is a `Read`, an `Own`, an `Own` inside `Over`, or subscripts of the first or the last. An `Own` may be
/// inside an `At`.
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
/// Puts an array among the outputs.
struct Write {
  Text name;
  ExprId value;
  UnitId unit{};
};
/// One stands before the statements of a `learn` block, and one after them. The plan replaces both.
struct Learn {
  struct Learned {
    VariableId variable{}, gradient{};
    Span span;
  };
  Span span;
  VariableId loss{};
  std::vector<Learned> variables;
};

/// `save` or `restore`.
struct Checkpoint {
  bool restores = false;
  std::string folder;  ///< Where a relative name starts from.
  Text name;
  std::optional<std::string> known_path;  ///< If it is known before the run.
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
/// Adds to a variable of the neuron at one end of the current synapse. The plan replaces it.
struct Send {
  VariableId variable;
  Side side;
  ExprId value;
  std::optional<ExprId> segment;  ///< For a variable of a patch: which of the cell's segments there.
};
/// Drops the spikes that are on their way to or from a population. The plan replaces it.
struct ClearSpikes {
  GroupId group;
};
/// Runs one of the plan's routines.
struct Invoke {
  uint32_t routine;
};

/// Runs one of `Model::procedures`.
struct Call {
  uint32_t procedure = 0;
  std::vector<ExprId> arguments;     ///< One for each of its parameters, of the same type and rank.
  std::optional<VariableId> result;  ///< Receives the procedure's.
};

struct Statement {
  Span span;
  std::variant<Assign, If, Loop, Break, Continue, Run, Print, Fail, Refuse, Report, RecordSpikes, RecordValues, Each,
               SetClock, Connect, Send, ClearSpikes, Invoke, Call, Write, Checkpoint, Learn>
      node;
};

/// One of the file's procedures, for one combination of kinds of argument.
struct Procedure {
  std::string name;
  Span span;
  Block body;
  std::vector<VariableId> parameters;  ///< Nothing assigns these, so an array can be lent rather than copied.
  std::vector<VariableId> locals;      ///< Each call that is under way has its own, as it has its own parameters.
  std::optional<VariableId> result;
};

}  // namespace nnm::model
