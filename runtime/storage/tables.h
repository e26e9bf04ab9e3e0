#pragma once
#include "runtime/plan/shapes.h"
#include "runtime/storage/synapse.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {

/// The arrays that `SynapseTables` describes.
class Tables {
 public:
  /// Makes the synapses and their fields, and points the slots at them.
  Tables(Machine& machine, const ConnectionShape& shape, int threads);

  int64_t size() const { return size_; }
  void for_each(const SynapseVisitor& visit) const;

  /// Calls `visit(synapse, target)` for the synapses of a neuron, by target. The connection must have a queue.
  template <class Visit>
  void for_each_from(int32_t source, Visit visit) const {
    if (!by_source_.starts) return for_each_of_all_from(source, visit);
    for (int64_t entry = by_source_.starts[source]; entry < by_source_.starts[source + 1]; ++entry) {
      visit(info_.rows_are_sources ? static_cast<int32_t>(entry) : column_synapses_[entry], by_source_.others[entry]);
    }
  }

 private:
  struct Index {
    Buffer<int64_t> starts;
    Buffer<int32_t> others;
  };

  template <class Visit>
  void for_each_of_all_from(int32_t source, Visit visit) const {
    const Range position = source_.positions_in({source, int64_t{source} + 1});
    if (position.size() == 0) return;
    for (int64_t target = 0; target < target_.count; ++target) {
      visit(number_among_all(position.begin, target), target_.neuron(target));
    }
  }
  int32_t number_among_all(int64_t source, int64_t target) const {
    return static_cast<int32_t>(info_.rows_are_sources ? source * target_.count + target
                                                       : target * source_.count + source);
  }

  void connect_all();
  void sort_by_source(Machine& machine, const ConnectionShape& shape, int threads);
  void sort_by_target(const Machine& machine, const ConnectionInfo& connection);
  void publish(Machine& machine);

  const SynapseTables& info_;
  Selection source_, target_;
  int64_t size_ = 0;
  Index by_source_, by_target_;
  Buffer<int32_t> column_synapses_;
  Buffer<int64_t> places_;
  std::vector<Memory> fields_;
};

/// Which arrays a connection's tables keep.
struct TableParts {
  bool by_source = false, by_target = false, column_synapses = false;

  bool needs_wiring() const { return by_source || by_target; }
};

TableParts table_parts(const Program& program, const ConnectionInfo& connection);

}  // namespace nnm::runtime
