// What the compiler tells the runtime about the state that a checkpoint keeps. Every name here is part of the format.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/operand.h"

namespace nnm::runtime {

/// What some values are for. The numbers are those of the format.
enum class Spread : uint8_t {
  Whole,    ///< Nothing in particular: they are one number, array or text.
  Shared,   ///< One value for all the elements of a group.
  Neurons,  ///< Each element of a population.
  Sources,  ///< The synapses of each neuron of a connection's source population.
  Targets,
  Synapses,  ///< Each synapse, in the order that users see.
};

/// How statements assign a variable, which decides how it is stored. The numbers are those of the format.
enum class Assigned : uint8_t { Never, Alike, InPart };

struct StoredVariable {
  enum class Kind : uint8_t {
    Changing,
    Constant,    ///< A parameter that nothing assigns.
    Structural,  ///< A constant that more is built on, such as a delay or the area of a segment.
    Optional,    ///< No part of the network, so that a model or a file may be without it.
  };

  std::string name;
  Operand value;  ///< Unless `spread` is `Whole` or `Shared`, its slot points to a field.
  Spread spread = Spread::Whole;
  uint32_t group = 0;  ///< A population for `Neurons`, and a connection for those after it.
  Kind kind = Kind::Changing;
  Assigned assigned = Assigned::Never;
  std::optional<double> usual;  ///< If present, a file leaves the variable out while this is its value.
};

/// Variables of synapses that are brought up to date together, and only at events.
struct LazyVariables {
  std::vector<uint32_t> variables;
  StoredVariable updated;  ///< The step that their stored values are for.
};

/// A ring of the recent values of an expression, with a row for each step.
struct DelayedValues {
  std::string name;
  Operand rows;
  SlotIndex newest = 0;
  SlotIndex depth = 0;   ///< 0 asks `resume` to fill the ring with the present values.
  SlotIndex begins = 0;  ///< The step of the latest `reset`, at which the ring has no past to save.
};

/// How often the statement that holds a draw has run.
struct DrawCounter {
  uint64_t stream = 0;
  SlotIndex slot = 0;
};

struct CheckpointInfo {
  std::vector<std::string> populations, connections;  ///< Their names, made unique.
  std::vector<StoredVariable> variables;
  std::vector<LazyVariables> lazy;
  std::vector<DelayedValues> delayed;
  std::vector<DrawCounter> counters;

  std::optional<KernelIndex> settle;    ///< Applies the updates that wait for a row, which changes no result.
  std::optional<KernelIndex> catch_up;  ///< Brings `lazy` up to date, which changes later rounding.
  std::optional<KernelIndex> resume;    ///< Makes all else agree with the restored variables.
};

}  // namespace nnm::runtime
