// The code that joins groups together: what a step does around the populations' own kernels.
//
// It is written as statements. What statements cannot say, such as a pass over synapses, is an operation, which an
// `Invoke` with `operation_flag` set stands for.
#pragma once
#include <map>
#include <utility>
#include <variant>

#include "compiler/model/model.h"
#include "runtime/abi.h"
#include "runtime/checkpoint/info.h"

namespace nnm::plan {

inline constexpr uint32_t operation_flag = 1U << 31;

/// Locals that are the same for a whole row or pass, with their values.
using Invariants = std::vector<std::pair<model::VariableId, model::ExprId>>;

/// Runs a block on a population, or on one neuron of it.
struct NeuronPass {
  model::GroupId group{};
  std::optional<model::ExprId> neuron;
  model::Block body;
  Invariants invariants;
  bool is_exact = false;  ///< Whether to compute at 64 bits, whatever the precision.
  bool skips_forks = false;
  bool is_for_each_copy = false;  ///< One after another, so that they can all add to a variable that they share.
};

/// Some of a connection's synapses.
struct Domain {
  enum class Kind : uint8_t { All, OfNeuron, Queued };
  Kind kind = Kind::All;
  model::Side side = model::Side::Post;  ///< The end that `neuron` is at.
  model::ExprId neuron{};                ///< For `Queued`, the number of events.
  uint32_t queue = 0;
  std::optional<uint32_t> tap;  ///< If present, each pass is made for each of its spikes in turn, as `neuron`.
};

/// Sums a value over synapses into a variable of the neurons at one end.
struct Scatter {
  model::ExprId value{};  ///< Evaluated after the pass's block.
  model::Side side = model::Side::Post;
  model::VariableId destination{};
  bool replaces = false;                 ///< Whether to start from zero, rather than add.
  std::optional<model::ExprId> segment;  ///< A local, if the destination belongs to a patch.
};

struct SynapsePass {
  /// Stores a value at a place in a global array.
  struct Export {
    model::ExprId value{}, place{};
    model::VariableId array{};
  };

  model::GroupId group{};
  Domain domain;
  model::Block body;
  std::vector<Scatter> scatters;
  std::optional<Export> exported;
  Invariants invariants;
  bool is_exact = false;
  bool is_for_each_copy = false;
};

/// A matrix that the copies share, and a field of each copy at either end of it. One is the product of the others.
struct Product {
  model::GroupId connection{};
  model::VariableId matrix{}, at_sources{}, at_targets{};
  runtime::Factor result{};
  bool replaces = false;  ///< Whether to start from zero, rather than add.

  model::VariableId operator[](runtime::Factor factor) const {
    if (factor == runtime::Factor::Matrix) return matrix;
    return factor == runtime::Factor::Sources ? at_sources : at_targets;
  }
};

/// Runs statements for each spike that a tap shows, with `neuron` set to the one that fired.
struct ForSpikes {
  uint32_t tap = 0;
  model::VariableId neuron{};
  model::Block body;
};

/// Asks the runtime for something. An array among the arguments is passed as its data.
struct Request {
  runtime::NetworkService service{};
  std::optional<model::GroupId> population;  ///< Passed first, if present.
  std::vector<model::ExprId> arguments;
  std::optional<model::VariableId> result;
};

/// Asks for something that takes all the ranks.
struct RankRequest {
  runtime::RankService service{};
  model::GroupId group{};
  std::vector<model::VariableId> variables;  ///< Passed last.
  std::vector<int64_t> numbers;
};

/// Makes a global array a view of a variable of the synapses.
struct Alias {
  model::VariableId array{}, field{};
  std::vector<model::ExprId> extents;
};

/// Adds 1 to the count of steps.
struct Advance {};

/// Puts a variable, part of one, or `Step` on a tape, or takes it off again.
struct Keep {
  enum class Tape : uint8_t { Undo, Outcome };

  model::ExprId target{};
  Tape tape = Tape::Undo;
  std::optional<model::ExprId> buffer;  ///< A global that a part passes through.
  bool restores = false;
  bool is_needed = true;
};

/// Adds each element of `value` to the one of `target` that broadcasting pairs it with, however often that recurs.
struct Accumulate {
  model::ExprId target{}, value{};
};

/// Solves the equations of a cable for another right side. All three are fields of its nodes.
struct SolveCable {
  model::GroupId cells{};
  model::VariableId right{}, solution{}, scratch{};
};

using Operation = std::variant<NeuronPass, SynapsePass, ForSpikes, Request, RankRequest, Alias, Advance, Keep,
                               Accumulate, SolveCable, Product>;

struct Routine {
  enum class Use : uint8_t { Setup, Occasional, EachStep };
  std::string name;
  model::Block body;
  Use use = Use::EachStep;
};

/// How the synapses of a connection that runs generated code are kept.
struct SynapseLayout {
  /// Each rank holds the synapses of its own targets. In the finished plan, only those are the connection's `target`.
  struct Share {
    model::Selection all_targets;
    model::ExprId earlier{};  ///< How many synapses the ranks before this one hold.
  };

  model::Side rows = model::Side::Post;
  bool needs_columns = false;
  bool sends_to_sources = false;
  std::optional<Share> share;
  std::optional<model::VariableId> places;  ///< Each synapse's place in the order that users see.
  std::optional<model::ExprId> key;         ///< What draws depend on, where pairs of neurons recur.
  /// What was chosen and why, by topic. A slow path names the line that forced it.
  struct Choice {
    std::string topic, text;
    std::optional<Span> cause;
  };
  std::vector<Choice> choices;
};

/// Where a checkpoint finds what the plan has rearranged. `runtime::CheckpointInfo` describes the routines.
struct CheckpointPlan {
  struct Lazy {
    model::VariableId updated{};
    std::vector<model::VariableId> fields;
  };
  struct Delayed {
    std::string name;
    model::VariableId rows{}, newest{}, depth{}, begins{};
  };

  std::map<model::VariableId, runtime::Assigned> assigned;
  /// The synapses' variables that are kept in a field of the neurons at one end.
  std::map<model::VariableId, std::pair<model::Side, model::VariableId>> moved;
  std::vector<Lazy> lazy;
  std::map<model::GroupId, model::VariableId> caught_up_at;
  std::vector<Delayed> delayed;
  std::optional<uint32_t> settle, catch_up, resume;
};

struct NetworkPlan {
  struct Tap {
    model::GroupId population{}, connection{};
    model::VariableId lag{};
  };
  struct Queue {
    model::GroupId connection{};
    model::VariableId delays{}, wait{};
    bool counts_repeats = false;  ///< Whether its handler draws, and a synapse may have several events in a step.
  };

  std::deque<Routine> routines;
  std::deque<Operation> operations;
  std::optional<uint32_t> before_step, after_step;
  bool steps_by_itself = false;                    ///< Whether statements take single steps without the scheduler.
  std::map<std::string, uint32_t> before_samples;  ///< By the name of the recording.
  std::map<model::GroupId, SynapseLayout> layouts;
  std::vector<Tap> taps;
  std::vector<Queue> queues;
  CheckpointPlan checkpoint;
  /// The flags to set when a variable is assigned, so that what was derived from it is made again.
  std::map<model::VariableId, std::vector<model::VariableId>> dependents;

  /// Null for a call of a routine, or any other statement.
  const Operation* operation_of(const model::Invoke& invoke) const {
    return (invoke.routine & operation_flag) != 0 ? &operations[invoke.routine & ~operation_flag] : nullptr;
  }
  Operation* operation_of(const model::Invoke& invoke) {
    return const_cast<Operation*>(std::as_const(*this).operation_of(invoke));
  }
  const Operation* operation_of(const model::Statement& statement) const {
    const auto* invoke = std::get_if<model::Invoke>(&statement.node);
    return invoke != nullptr ? operation_of(*invoke) : nullptr;
  }
};

}  // namespace nnm::plan
