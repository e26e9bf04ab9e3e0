// Connection rules. They say which sources each target has, and know nothing of tiles or storage. Draws are keyed by
// the seed, the connection and the neuron that chooses, so the order and the thread that ask for them do not matter.
#pragma once
#include <functional>
#include <span>

#include "runtime/plan/shapes.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {

/// The synapses that end in one target. Targets and sources are positions in the connection's selections.
struct Column {
  int64_t target = 0;
  std::span<const int64_t> sources;  ///< In no order.
  std::span<const int64_t> places;   ///< For `Pairs`, where users see each; otherwise empty.
};

class Wiring {
 public:
  /// Draws what cannot be drawn target by target. This and `for_each_column` throw if the rule cannot be met.
  Wiring(Machine& machine, const ConnectionShape& shape, int threads);

  /// Visits these targets in order. Several threads may call it at once.
  void for_each_column(Range targets, const std::function<void(const Column&)>& visit) const;

 private:
  void share_total();
  void draw_total();
  void draw_outdegree(int threads);
  void keep_pairs();
  template <class PairAt>
  void sort_by_target(int64_t count, PairAt pair_at);

  Machine& machine_;
  const ConnectionShape& shape_;
  /// If the rule fixes them beforehand: where each target's synapses start, and then their sources and places.
  Buffer<int64_t> starts_;
  Buffer<int32_t> sources_;
  Buffer<int64_t> places_;
};

/// Replaces an upper bound on the synapses with an estimate, by trying `where` on a sample of pairs.
void survey_where(Machine& machine, ConnectionShape& shape);

}  // namespace nnm::runtime
