#pragma once
#include "runtime/network.h"
#include "runtime/ranks/division.h"

namespace nnm::runtime {

/// The synapses of a connection with tables that end on this rank's neurons. Statements need the whole tables, which
/// every rank keeps. During a run the slots can point here instead, and the same code then does only this rank's work.
class TableShare {
 public:
  /// The connection is one of the division's `separable_connections`.
  TableShare(Machine& machine, const Network& network, uint32_t connection);

  /// Whether a kernel of a step or of a recording may run while the slots point here.
  bool allows(KernelIndex kernel, bool is_of_step) const;

  /// Copies the values of this rank's synapses, and points the slots at them.
  void enter();
  /// Points the slots back.
  void leave() { swap_slots(); }
  /// Once all the ranks have left, gives each what the others have changed.
  void merge();

 private:
  struct Array {
    SlotIndex slot;
    Memory own;
    void* other = own.get();  ///< Whichever of the share and the whole the slot does not point to.
  };

  template <class T>
  T* add_array(SlotIndex slot, int64_t size, size_t element_bytes = sizeof(T));
  void make_rows();
  void make_columns(const int64_t* starts, const int32_t* targets);
  void swap_slots();
  bool is_used_in_step(SlotIndex slot, std::vector<SlotIndex> Division::Use::* how) const;

  Machine& machine_;
  const Division& division_;
  const SynapseTables& tables_;
  int64_t sources_, whole_size_, size_ = 0;
  const int32_t* whole_targets_;
  List<int32_t> rank_of_target_;
  std::vector<Field> fields_;  ///< Those that a step uses. Their arrays are the last.
  std::vector<Array> arrays_;
};

}  // namespace nnm::runtime
