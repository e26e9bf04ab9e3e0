#pragma once
#include <functional>
#include <vector>

#include "runtime/plan/tiling.h"
#include "runtime/storage/block.h"
#include "runtime/storage/tables.h"

namespace nnm::runtime {

struct PairBatch;

inline constexpr int64_t longest_delay_steps = 1'000'000;

/// The synapses of a connection, with their weights and delays.
class Connection {
 public:
  /// Makes a block for each of the target population's tiles, or else tables if the program asks for them. The
  /// blocks of other ranks' tiles stay empty.
  Connection(Machine& machine, const ConnectionShape& shape, const Tiling::Population& target);

  const ConnectionInfo& info() const { return *shape_.info; }
  const ConnectionShape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  const Block& block(size_t tile) const { return blocks_[tile]; }
  const Tables& tables() const { return tables_.value(); }
  /// Whether each rank holds only some of the synapses. All of them must then read and write together.
  bool is_divided() const { return machine_.ranks() != nullptr && !tables_; }
  /// Visits this rank's synapses in no particular order.
  void for_each(const SynapseVisitor& visit) const;

  /// Whether each synapse has a delay of its own in the blocks.
  bool stores_delays() const { return info().delay.kernel || machine_.options().plain; }
  /// In steps.
  int64_t shortest_delay() const { return shortest_delay_; }
  int64_t longest_delay() const { return longest_delay_; }

  /// Throws unless the shared weight, if there is one, is finite.
  void check_shared_weight() const;

  /// `values` has an element for each synapse, in the order that users see. Only stored values can be written.
  void read(SynapseField field, double* values) const;
  void write(SynapseField field, const double* values, SiteIndex site);

 private:
  /// Fills in the results of a batch.
  using Values = std::function<void(PairBatch&)>;

  void make_blocks(const Tiling::Population& target);
  void spread(double* values) const;
  Values values_of(const SynapseValue& value) const;
  void store_weights(const Values& values, SiteIndex site);
  void store_delays(const Values& values, SiteIndex site);
  uint32_t delay_steps(double delay, SiteIndex site) const;
  [[noreturn]] void refuse_delay(double delay, SiteIndex site) const;
  [[noreturn]] void refuse_weight(double weight, SiteIndex site) const;

  Machine& machine_;
  ConnectionShape shape_;
  int threads_;
  std::vector<Block> blocks_;
  std::optional<Tables> tables_;
  int64_t size_ = 0, shortest_delay_ = 0, longest_delay_ = 0;
};

}  // namespace nnm::runtime
