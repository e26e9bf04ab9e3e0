// A mechanism as NNM sees it: first values, equations, currents and updates, each a formula.
#pragma once
#include "compiler/syntax/nmodl/execution.h"

namespace nnm::nmodl {

/// A variable that lasts from one step to the next.
struct Kept {
  const Variable* variable;
  Formula first = nullptr;       ///< Null for a concentration that starts as the membrane has it.
  Formula derivative = nullptr;  ///< This and the rest are optional.
  Formula next = nullptr;        ///< What it is assigned after each step.
  Formula tied = nullptr;        ///< What it always equals, so that it needs no storage.
  Formula on_event = nullptr;    ///< What an event adds. Where weights are summed, for a weight of 1.
  Formula at_event = nullptr;    ///< If events read it: its value after those before them in the same step.
};

/// An argument of `NET_RECEIVE`: the weight, or else something that each connection remembers.
struct EventArgument {
  const Declaration* declaration;
  Formula leaf, first, next;
};

struct Channel {
  const Mechanism& mechanism;
  Variables variables;
  std::vector<Kept> kept;
  std::vector<std::pair<Current, Formula>> currents;
  std::vector<std::pair<std::string, Formula>> readable;  ///< `ASSIGNED` variables that need not be kept.
  bool is_implicit = false;

  std::vector<EventArgument> arguments;
  Formula event_time = nullptr;
  /// Whether events only add multiples of their weights. They then need no code of their own.
  bool sums_weights = false;
};

Channel make_channel(const Mechanism& mechanism, Formulas& formulas);

/// As the text of an NNM file.
std::string print(const Channel& channel);

}  // namespace nnm::nmodl
