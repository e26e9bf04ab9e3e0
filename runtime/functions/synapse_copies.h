#pragma once
#include <map>

#include "runtime/network.h"

namespace nnm::runtime {

/// Synapses' variables in the order that users see, kept so that a loop over their elements converts them only once.
class SynapseCopies {
 public:
  explicit SynapseCopies(const Machine& machine) : machine_(machine) {}

  /// Doubles, or int64s for `Pre` and `Post`. They last until the next call of `write_back` or `clear`.
  void* view(Network& network, uint32_t connection, SynapseField field);
  /// Notes that the weights in a view have been assigned.
  void change_weights(uint32_t connection, SiteIndex site) { changed_[connection] = site; }
  void drop(uint32_t connection, SynapseField field) { copies_.erase({connection, field}); }
  /// Gives the synapses the weights that were assigned.
  void write_back(Network& network);
  bool empty() const { return copies_.empty(); }
  void clear() { copies_.clear(); }

 private:
  const Machine& machine_;
  std::map<std::pair<uint32_t, SynapseField>, Buffer<double>> copies_;
  std::map<uint32_t, SiteIndex> changed_;
};

}  // namespace nnm::runtime
