#pragma once
#include "compiler/device/footprint.h"
#include "compiler/kernel/teams.h"

namespace nnm::device {

using kernel::Team;
using kernel::Value;

/// Writes what the threads of a team do together, and has them meet before one could disturb another.
class TeamCode {
 public:
  TeamCode(kernel::Builder& out, const runtime::DeviceProgram& program);

  Value call(runtime::Primitive primitive, std::initializer_list<Value> operands,
             kernel::Type result = kernel::Type::None);
  Value launch_value(runtime::LaunchSlot slot, kernel::Type type);

  /// How many of the smaller teams the present one has, and which of them this thread is in.
  Value count_of(Team part);
  Value rank_of(Team part);
  Value thread_in_grid() { return block_ * geometry_.block_threads + thread_; }

  /// Writes `body` for one of those teams.
  void within(Team part, const kernel::Builder::Body& body);
  /// Comes before code that touches this memory.
  void prepare_for(const Footprint& footprint);
  void meet_if_pending();
  void meet();
  /// Gives every thread the fold of all their values.
  Value fold(kernel::Fold how, Value value, Value nothing);

  Team team = Team::Grid;
  Footprint pending;  ///< What the team may have touched since it last met.

 private:
  int64_t threads_of(Team part) const;
  Value fold_in_warp(kernel::Fold how, Value value);
  Value fold_stored(kernel::Fold how, Value first, Value count, Value nothing);

  kernel::Builder& out_;
  runtime::Geometry geometry_;
  runtime::SlotIndex launch_;
  Value thread_, block_, blocks_;
};

Value combine(kernel::Fold how, Value a, Value b);

}  // namespace nnm::device
